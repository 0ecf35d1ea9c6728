import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, newPage } from "./support/pages.js";
import { newScene } from "./support/scene.js";
import { newDashboard, newDatabase } from "./support/site.js";

const db = await newScene();
const { link } = await newDashboard(db);

const SCREENS = {
  "": [
    "exports is stuck: 1 job waiting",
    "no worker is taking it",
    "mail has failures: 1 failed for good",
    "Throughput",
  ],
  queues: ["exports", "stuck"],
  "queue?name=mail": ["Succeeded by name", "welcome", "100 in 1 minute", "user.*", "1 hour"],
  "queue?name=feed": ["Consumer groups", "search"],
  "queue?name=exports": ["Why no jobs run", "Start one"],
  "jobs?queue=mail&state=all": ['{"n": 1}', "Error: no such host", "waiting"],
  "jobs?queue=mail&state=failures": ["no such host", "welcome"],
  "job?id=1": ["at first (mail.js:1)", "at second (mail.js:2)", "launch"],
  "job?id=2": ['"sent"'],
  "job?id=3": ["25%", "mailer-1"],
  "job?id=6": ["It waits for 1 job to succeed", "#3"],
  batches: ["launch", "2 of 5"],
  "batch?name=launch": ["2 of 5", "Retry the failed"],
  workflows: ["order-1", "Waits for a message on “approval”"],
  "workflow?id=order-1&step=0": [
    "Waiting for a message on “approval”",
    "Step's output",
    "declined",
    "Child: ship",
    "first line",
    "gift",
    "reserved",
  ],
  schedules: ["At 02:30", "count_view"],
  "schedule?name=nightly": ["Next ticks", "pending"],
  workers: ["shop 4.12.0", "3 jobs in mail"],
};

for (const [colorScheme, width] of [
  ["light", 1400],
  ["dark", 375],
]) {
  test(`every screen shows its data, is accessible and fits: ${colorScheme}, ${width} pixels wide`, async (t) => {
    const page = await newPage(t, link, { colorScheme, viewport: { width, height: 900 } });
    for (const [path, texts] of Object.entries(SCREENS)) {
      await page.goto(`./${path}`);
      for (const text of texts) await page.getByRole("main").getByText(text).first().waitFor();
      await assertAccessible(page);
      assert.ok(await page.evaluate(`document.documentElement.scrollWidth <= ${width}`), `${path} is too wide`);
    }
  });
}

test("the charts count what happened, over each range", async (t) => {
  const page = await newPage(t, link);
  for (const range of ["Day", "Week", "Hour"]) {
    await page.follow(range);
    await page.shows(`The last ${range.toLowerCase()}`);
    await page
      .getByRole("region", { name: "Failures", exact: true })
      .getByText(/^Dead or failed\s*1$/)
      .waitFor();
  }
  assert.match(page.url(), /range=hour/);
});

test("an empty database says what to do on each screen", async (t) => {
  const page = await newPage(t, (await newDashboard(await newDatabase())).link);
  const hints = {
    queues: "queue_enqueue",
    jobs: "No jobs yet",
    batches: "batch_create",
    workflows: "workflow_start",
    schedules: "handler_create",
    workers: "No workers",
  };
  for (const [path, hint] of Object.entries({
    ...hints,
    "job?id=7": "A job that succeeds is deleted",
    "job?id=x": "no job x",
  })) {
    await page.goto(path);
    await page.shows(hint);
  }
});

test("times are in the viewer's zone", async (t) => {
  const page = await newPage(t, link, { timezoneId: "Asia/Kolkata" });
  await page.goto("schedule?name=nightly");
  await page.getByRole("region", { name: "Next ticks" }).getByText("23:00:00").first().waitFor();
});

test("the theme follows the system until it is switched, and is remembered", async (t) => {
  const page = await newPage(t, link, { colorScheme: "dark" });
  const ground = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const dark = await ground();
  await page.press("Light theme");
  await page.reload();
  await page.getByRole("button", { name: "Dark theme" }).waitFor();
  assert.notEqual(await ground(), dark);
});

test("the keyboard alone reaches a screen, a dialog, and the way back", async (t) => {
  const page = await newPage(t, link);
  const focused = () => page.evaluate("document.activeElement.textContent");
  async function tabTo(text) {
    for (let tabs = 0; (await focused()) !== text; tabs++) {
      assert.ok(tabs < 40, `Tab never reaches ${text}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  }
  await page.shows("Throughput");
  await tabTo("Queues");
  await page.shows("The counts are taken");
  await tabTo("Enqueue");
  await page.dialog.waitFor();
  await assertAccessible(page);
  await page.keyboard.press("Escape");
  await page.dialog.waitFor({ state: "detached" });
  assert.equal(await focused(), "Enqueue");
});

test("names, payloads and errors stay text, and ids and numbers keep every digit", async (t) => {
  const own = await newDatabase();
  const name = `<img src=x>/../%2F?&#"'`;
  const [id, amount] = ["9007199254740993", "12345678901234567890.123456789012345678901"];
  await own.run("SELECT setval(oid, $1, false) FROM pg_class WHERE relkind = 'S' AND relname ~ '^entry'", id);
  await own.run(
    "SELECT capstan.queue_enqueue($1, jsonb_build_object('amount', $2::numeric, 'html', $1::text), name => $1)",
    name,
    amount,
  );
  await own.run("SELECT capstan.queue_fail(lease, $1) FROM capstan.queue_claim($1, $1)", name);
  const page = await newPage(t, (await newDashboard(own)).link);
  await page.goto("queues");
  await page.follow(name);
  await page.press("Enqueue");
  await page.type({ payload: `{"amount": ${amount}}` });
  await page.confirm("Enqueue", "enqueued");
  assert.deepEqual(await own.column("SELECT payload ->> 'amount' FROM capstan.jobs"), [amount, amount]);
  await page.goto(`jobs?${new URLSearchParams({ queue: name, state: "dead", payload: `amount = ${amount}` })}`);
  await page.follow(`#${id}`);
  await page.getByRole("group", { name: "Payload as JSON" }).getByText(amount).waitFor();
  await page.getByRole("group", { name: "Error of attempt 1" }).getByText(name).waitFor();
  assert.equal(await page.locator("main img").count(), 0);
  await page.press("Retry");
  await page.shows("1 job retried");
});

test("a large payload is cut on the screen and whole in the download", async (t) => {
  const id = await db.value("SELECT capstan.queue_enqueue('large', jsonb_build_array(repeat('x', 10000000)))");
  const page = await newPage(t, link);
  await page.goto(`job?id=${id}`);
  await page.shows("The start of 10.0 MB");
  assert.ok((await page.content()).length < 100_000);
  const [download] = await Promise.all([page.waitForEvent("download"), page.follow("Download")]);
  const text = Buffer.concat(await (await download.createReadStream()).toArray()).toString();
  assert.equal(JSON.parse(text)[0].length, 10_000_000);
});
