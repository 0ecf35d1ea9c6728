import assert from "node:assert/strict";
import axe from "axe-core";
import { launchBrowser } from "./browser.js";
import { atEnd, PATIENCE } from "./site.js";

let browser;

/** A tab that has opened the link. Its test fails on a script error, a breach of the policy or a request elsewhere. */
export async function newPage(test, link, options = {}) {
  if (!browser) {
    browser = await launchBrowser();
    atEnd(() => browser.close());
  }
  const baseURL = new URL(".", link).href;
  const context = await browser.newContext({
    baseURL,
    locale: "en-GB",
    viewport: { width: 1400, height: 900 },
    ...options,
  });
  context.setDefaultTimeout(Number(process.env.CAPSTAN_PAGE_PATIENCE ?? PATIENCE));
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(baseURL) || faults.push(request.url()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(link);

  const dialog = page.getByRole("dialog");
  const exactly = (name) => ({ name, exact: true });
  return Object.assign(page, {
    dialog,
    shows: (text) => page.getByText(text).first().waitFor(),
    press: (name, within = page) => within.getByRole("button", exactly(name)).click(),
    follow: (name, within = page.getByRole("main")) => within.getByRole("link", exactly(name)).click(),
    row: (text) => page.getByRole("row").filter({ hasText: text }),
    buttons: () => page.getByRole("main").getByRole("button").allInnerTexts(),
    async type(fields, within = dialog) {
      for (const [name, text] of Object.entries(fields)) await within.locator(`[name="${name}"]`).fill(text);
    },
    /** Presses a dialog's button, and waits for what is then reported. */
    async confirm(name, outcome) {
      await page.press(name, dialog);
      await page.locator(".toast").getByText(outcome).waitFor();
    },
  });
}

export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`);
  assert.deepEqual(found, [], `${page.url()}\n${found.join("\n")}`);
}
