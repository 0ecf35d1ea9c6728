// Reads lines of JSON, [link, path, text], and prints the milliseconds from opening that page to the text being drawn.
import { createInterface } from "node:readline";
import { launchBrowser } from "../test/dashboard/support/browser.js";

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, locale: "en-GB" });
const opened = new Set();

for await (const line of createInterface(process.stdin)) {
  const [link, path, text] = JSON.parse(line);
  if (!opened.has(link)) await page.request.get(link);
  opened.add(link);
  await page.goto(new URL(path, link).href, { waitUntil: "commit" });
  const isDrawn = `document.querySelector("main")?.textContent.includes(${JSON.stringify(text)})`;
  const milliseconds = await page.evaluate(`new Promise((resolve, reject) => {
    const look = () => {
      if (${isDrawn} && !document.querySelector(".loading")) setTimeout(() => resolve(performance.now()));
      else if (document.querySelector("[role=alert]") || performance.now() > 30000) reject(new Error(document.body.innerText));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  })`);
  await page.goto("about:blank");
  console.log(milliseconds);
}
await browser.close();
