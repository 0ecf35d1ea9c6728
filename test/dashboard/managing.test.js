import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, newPage } from "./support/pages.js";
import { newScene } from "./support/scene.js";
import { eventually, newDashboard } from "./support/site.js";

const db = await newScene();
const dashboard = await newDashboard(db);

async function open(t, path) {
  const page = await newPage(t, dashboard.link, { timezoneId: "UTC" });
  await page.goto(path);
  return page;
}

const statusOf = (id) => db.value("SELECT status FROM capstan.workflows WHERE workflow_id = $1", id);
const begin = (id) => db.value("SELECT lease FROM capstan.workflow_begin('long', 'runner', workflow_id => $1)", id);

test("a queue is paused, says so, and is resumed", async (t) => {
  const page = await open(t, "queue?name=exports");
  await page.press("Pause");
  await page.shows("Resume it to go on");
  assert.equal(await db.value("SELECT paused FROM capstan.queues WHERE queue = 'exports'"), true);
  await page.press("Resume");
  await page.shows("no worker is taking it");
});

test("configuring sends only what was edited, and resets what was emptied", async (t) => {
  await db.run("SELECT capstan.queue_configure('tuned', concurrency => 4)");
  const page = await open(t, "queue?name=tuned");
  await page.press("Configure");
  await assertAccessible(page);
  await db.run("SELECT capstan.queue_configure('tuned', max_attempts => 9)");
  await page.type({ concurrency: "", lease_duration: "soon" });
  await page.press("Save", page.dialog);
  await page.dialog.getByText("invalid input syntax for type interval").waitFor();
  await page.type({ lease_duration: "90s" });
  await page.getByLabel("Fair").check();
  await page.confirm("Save", "Settings saved");
  const settings =
    "SELECT (concurrency, lease_duration, max_attempts, fair)::text FROM capstan.queues WHERE queue = 'tuned'";
  assert.equal(await db.value(settings), "(,00:01:30,9,t)");
});

test("a tenant gets a tier and a pause", async (t) => {
  const page = await open(t, "queue?name=feed");
  await page.press("Add a tier");
  await page.type({ partition_key: "globex", weight: "3" });
  await page.confirm("Save", "Tier saved");
  await page.press("Pause", page.row("globex"));
  await page.row("globex").getByText("paused").waitFor();
  await page.press("Edit", page.row("globex"));
  await page.type({ concurrency: "2" });
  await page.press("Save", page.dialog);
  await eventually(() =>
    db.value("SELECT weight = 3 AND concurrency = 2 FROM capstan.partitions WHERE partition_key = 'globex'"),
  );
});

test("a job is enqueued on a new queue, without its payload reaching the log, and purged", async (t) => {
  const page = await open(t, "queues");
  await page.press("Enqueue");
  await page.type({ queue: "fresh", name: "greet", payload: "{to: 1}" });
  await page.press("Enqueue", page.dialog);
  await page.shows("must be JSON");
  await page.type({ payload: '{"password": "hunter2"}' });
  await page.confirm("Enqueue", "enqueued");
  await page.follow("fresh");
  await page.press("Purge");
  await page.press("Pending jobs");
  await page.confirm("Delete 1 job", "1 job deleted");
  assert.equal(await db.value("SELECT count(*)::int FROM capstan.jobs WHERE queue = 'fresh'"), 0);
  const entry = await eventually(() => dashboard.log().find((it) => it.action === "queue_enqueue"));
  assert.doesNotMatch(JSON.stringify(entry), /hunter2/);
});

test("workflows are searched by attribute, input and id", async (t) => {
  const page = await open(t, "workflows?attributes=plan%3Dpro&input=total:940");
  await page.shows("order-1");
  assert.equal(await page.locator("tbody tr").count(), 1);
  await page.type({ id: "ship-1" }, page);
  await page.press("Search");
  await page.shows("Waiting for a worker of default");
});

test("a workflow gets a message, and is cancelled with its child, resumed and forked", async (t) => {
  const page = await open(t, "workflow?id=order-1");
  await page.press("Send a message");
  await page.type({ message: '{"approved": true}' });
  await page.confirm("Send", "Message sent");
  await page.getByRole("region", { name: "Messages" }).getByRole("button", { name: "approval" }).click();
  await page.dialog.getByText('"approved"').waitFor();
  await page.press("Close");
  await page.press("Cancel");
  await page.getByLabel("Also cancel its 1 active child").check();
  await page.confirm("Cancel workflow", "2 workflows cancelled");
  await page.press("Resume");
  await page.shows("1 workflow resumed");
  assert.deepEqual([await statusOf("order-1"), await statusOf("ship-1")], ["enqueued", "cancelled"]);
  await page.getByRole("link", { name: "charge" }).click();
  await page.press("Fork from here");
  await page.type({ new_id: "order-1b" });
  await page.confirm("Fork", "Forked");
  await page.shows("Forked from");
  assert.deepEqual(await db.column("SELECT step_name FROM capstan.workflow_steps WHERE workflow_id = 'order-1b'"), [
    "reserve",
  ]);
});

test("a long history is shown a page at a time, and is rewound from its last failure", async (t) => {
  const lease = await begin("long-1");
  const step = "capstan.workflow_record_step($1, n, 'step-' || n, error => CASE n WHEN 600 THEN jsonb '\"boom\"' END)";
  await db.run(`SELECT ${step} FROM generate_series(0, 999) AS n`, lease);
  await db.run("SELECT capstan.workflow_complete($1)", lease);
  const page = await open(t, "workflow?id=long-1");
  await page.shows("1,000 steps");
  assert.equal(await page.locator(".timeline > li").count(), 100);
  await page.follow("Latest");
  await page.shows("step-999");
  await page.follow("Last failure");
  await page.press("Rewind to here");
  await page.shows("discards 400 recorded steps");
  await page.confirm("Rewind", "Rewound to step 600");
  await page.shows("600 steps");
});

test("a stream's entries appear as they are written", async (t) => {
  const lease = await begin("writer");
  const page = await open(t, "workflow?id=writer");
  await page.shows("No steps recorded");
  for (const step of [0, 1]) {
    await db.run("SELECT capstan.workflow_write_stream($1, $2, 'log', $3)", lease, step, `"line ${step}"`);
    await page.getByRole("list", { name: "Entries of log" }).getByText(`line ${step}`).waitFor();
  }
});

test("all workflows that match are cancelled and resumed", async (t) => {
  await db.run("SELECT capstan.workflow_start(name, queue => 'many') FROM unnest('{a,a,b}'::text[]) AS name");
  const page = await open(t, "workflows?status=active&queue=many&name=a");
  await page.press("Cancel all");
  await page.confirm("Cancel 2 workflows", "2 workflows cancelled");
  await page.follow("Cancelled");
  await page.press("Resume all");
  await page.confirm("Resume 2 workflows", "2 workflows resumed");
  assert.equal(
    await db.value("SELECT count(*)::int FROM capstan.workflows WHERE queue = 'many' AND status = 'enqueued'"),
    3,
  );
});

test("a schedule is created, edited, run, backfilled, paused and deleted", async (t) => {
  const column = (name) => db.value(`SELECT ${name} FROM capstan.schedules WHERE schedule = 'digest'`);
  const page = await open(t, "schedules");
  await page.press("New schedule");
  await page.type({ schedule: "digest", queue: "digests", cron: "0 25 * * *" });
  await page.dialog.getByText(/hour/).waitFor();
  await page.type({ cron: "0 9 1 1 *" });
  await page.shows("At 09:00, on day 1 of the month, only in January");
  await page.confirm("Create", "Schedule created");
  await page.press("Edit");
  await page.type({ cron: "0 8 1 1 *" });
  await page.confirm("Save", "Schedule saved");
  assert.equal(await column("cron"), "0 8 1 1 *");
  await page.press("Run now");
  await page.row("pending").waitFor();
  await page.press("Backfill");
  await page.type({ since: "2020-01-01T08:00", until: "2023-01-01T08:00" });
  await page.shows("That is 3 ticks");
  await page.confirm("Backfill", "3 runs started");
  await page.press("Pause");
  await page.shows("digest paused");
  assert.equal(await column("paused"), true);
  await page.press("Delete");
  await page.confirm("Delete schedule", "Schedule deleted");
  assert.equal(await column("cron"), undefined);
});

test("a schedule of SQL is created, and its run succeeds", async (t) => {
  const page = await open(t, "schedules");
  await page.press("New schedule");
  await page.getByLabel("Each tick starts").selectOption("SQL");
  await page.type({ schedule: "tidy", cron: "@yearly", sql: "SELECT 1" });
  await page.confirm("Create", "Schedule created");
  await page.press("Run now");
  await page.row("succeeded").waitFor();
});

test("a worker's leases are counted, and recovered", async (t) => {
  const page = await open(t, "workers");
  await page.press("Recover", page.row("mailer-1"));
  await page.shows("This ends 3 leases");
  await page.confirm("Recover", "3 leases ended");
  await page.row("mailer-1").getByText("Nothing").waitFor();
});
