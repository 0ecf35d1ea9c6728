import assert from "node:assert/strict";
import { test } from "node:test";
import { assertAccessible, newPage } from "./support/pages.js";
import { eventually, newDashboard, newDatabase } from "./support/site.js";

const db = await newDatabase();
const dashboard = await newDashboard(db);

const fill = (queue, count) =>
  db.column(
    `SELECT capstan.queue_enqueue($1, jsonb_build_object('user', jsonb_build_object('id', n)), delay => $3,
                                  name => CASE n % 2 WHEN 0 THEN 'even' ELSE 'odd' END, partition_key => 't' || n % 3)
     FROM generate_series(1, $2) AS n`,
    ...[queue, count, queue.startsWith("later") ? "1 hour" : null],
  );
const kill = (queue) =>
  db.run("SELECT capstan.queue_fail(lease, name || ' went wrong') FROM capstan.queue_claim($1, 'w', 1000)", queue);
const count = (queue, condition = "true") =>
  db.value(`SELECT count(*)::int FROM capstan.jobs WHERE queue = $1 AND ${condition}`, queue);
const links = (page) => page.locator("td.lead a").allInnerTexts();
const listed = (page, ids) => eventually(async () => String(await links(page)) === String(ids.map((id) => `#${id}`)));

async function open(t, path) {
  const page = await newPage(t, dashboard.link);
  await page.goto(path);
  return page;
}

test("search and paging live in the URL, and Back undoes them", async (t) => {
  const ids = await fill("search", 60);
  const page = await open(t, "jobs?queue=search");
  const search = async (fields) => (await page.type(fields, page), page.press("Search"));
  await listed(page, ids.slice(0, 50));
  await page.follow("Next");
  await listed(page, ids.slice(50));
  await search({ name: "even", partition_key: "t0" });
  const sixths = ids.filter((_, index) => index % 6 === 5);
  await listed(page, sixths);
  await search({ payload: "user.id = 12" });
  await page.reload();
  await listed(page, [ids[11]]);
  await page.goBack();
  await listed(page, sixths);
  assert.equal(await page.getByLabel("Payload", { exact: true }).inputValue(), "");
  await search({ payload: "{oops" });
  await page.shows("not understood");
  await search({ id: ` #${ids[7]}` });
  await page.shows(`even #${ids[7]}`);
});

test("rows change in place, and move only when the reader asks", async (t) => {
  const ids = await fill("steady", 3);
  const page = await open(t, "jobs?queue=steady");
  await listed(page, ids);
  const place = await page.row(`#${ids[2]}`).boundingBox();
  await db.run("SELECT capstan.queue_cancel($1), capstan.queue_update($2, max_attempts => 77)", ids[0], ids[2]);
  const urgent = await db.value("SELECT capstan.queue_enqueue('steady', '{}', priority => 9)");
  await Promise.all([page.shows("0 / 77"), page.shows("Show 1 new row")]);
  assert.deepEqual(
    await links(page),
    ids.map((id) => `#${id}`),
  );
  assert.deepEqual(await page.row(`#${ids[2]}`).boundingBox(), place);
  await assertAccessible(page);
  await page.press("Show 1 new row");
  await listed(page, [urgent, ids[1], ids[2]]);
});

test("one job is reprioritised, run now, cancelled, retried and deleted, and each is logged", async (t) => {
  const [id] = await fill("later-one", 1);
  const page = await open(t, `job?id=${id}`);
  await page.press("Set priority");
  await page.type({ priority: "high" });
  await page.press("Set priority", page.dialog);
  await page.shows("must be a whole number");
  await page.type({ priority: "7" });
  await page.confirm("Set priority", "1 job reprioritised");
  await page.press("Run now");
  await page.shows("1 job made due");
  assert.equal(await count("later-one", "priority = 7 AND run_at <= now()"), 1);
  await page.press("Cancel");
  assert.equal(await count("later-one", "cancelled"), 0);
  await page.confirm("Cancel 1 job", "1 job cancelled");
  await page.press("Retry");
  await page.shows("1 job retried");
  assert.equal(await count("later-one", "state = 'pending'"), 1);
  await kill("later-one");
  await page.press("Delete");
  await page.confirm("Delete 1 job", "1 job deleted");
  assert.equal(await count("later-one"), 0);
  const log = await eventually(() => dashboard.log().length >= 5 && dashboard.log());
  assert.deepEqual(
    log.map((it) => it.action),
    ["queue_update", "queue_update", "queue_cancel", "queue_redrive", "queue_purge"],
  );
  assert.ok(log.every((it) => it.user && JSON.stringify(it.arguments).includes(id)));
});

test("an action on the selected leaves the others", async (t) => {
  const ids = await fill("selected", 4);
  const page = await open(t, "jobs?queue=selected");
  for (const id of [ids[0], ids[2]]) await page.getByLabel(`Select ${id}`).check();
  await page.press("Cancel");
  await page.confirm("Cancel 2 jobs", "2 jobs cancelled");
  await listed(page, [ids[1], ids[3]]);
  await page.follow("Dead");
  await listed(page, [ids[2], ids[0]]);
  await page.getByLabel("Select this page").check();
  await page.press("Retry");
  await page.shows("2 jobs retried");
  assert.equal(await count("selected", "state = 'pending'"), 4);
});

test("an action on all that match counts first, and spares what came after the count", async (t) => {
  await fill("later-all", 2400);
  const page = await open(t, "jobs?queue=later-all&name=even");
  await page.press("Reprioritise all");
  await page.type({ priority: "5" });
  await page.confirm("Reprioritise 1,200 jobs", "1,200 jobs reprioritised");
  await page.press("Run all now");
  await page.confirm("Run 1,200 jobs", "1,200 jobs made due");
  assert.equal(await count("later-all", "priority = 5 AND run_at <= now() AND name = 'even'"), 1200);
  await page.press("Cancel all");
  await page.shows("This will touch 1,200 jobs");
  await fill("later-all", 2);
  await page.confirm("Cancel 1,200 jobs", "1,200 jobs cancelled");
  await page.follow("Dead");
  await page.press("Delete all");
  await page.confirm("Delete 1,200 jobs", "1,200 jobs deleted");
  assert.deepEqual([await count("later-all"), await count("later-all", "name = 'even'")], [1202, 1]);
});

test("a long action shows its progress, and can be stopped", async (t) => {
  await fill("long", 3500);
  const page = await open(t, "jobs?queue=long");
  await page.press("Cancel all");
  await page.shows("This will touch 3,500 jobs");
  const steps = [];
  await page.route("**/actions/queue_cancel_all", (route) => steps.push(route));
  await page.press("Cancel 3,500 jobs");
  await (await eventually(() => steps[0])).continue();
  await page.shows("1,000 of 3,500 jobs cancelled");
  await eventually(() => steps[1]);
  await page.press("Stop");
  await steps[1].continue();
  await page.shows("Stopped after 2,000 jobs cancelled");
  assert.equal(await count("long", "state = 'pending'"), 1500);
});

test("failures are grouped by cause, searched by error, and retried by cause or all at once", async (t) => {
  await fill("failing", 5);
  await kill("failing");
  const page = await open(t, "jobs?queue=failing&state=dead&error=even+went");
  await eventually(async () => (await links(page)).length === 2);
  await page.follow("Clear");
  await page.follow("Failures by cause");
  await page.press("Retry", page.row("odd went wrong"));
  await page.confirm("Retry 3 jobs", "3 jobs retried");
  await page.follow("even went wrong");
  await page.press("Retry all");
  await page.confirm("Retry 2 jobs", "2 jobs retried");
  assert.equal(await count("failing", "state = 'pending'"), 5);
});

test("a batch's failed jobs are retried in all its queues, and the batch is cancelled", async (t) => {
  await db.run("SELECT capstan.batch_create('import')");
  await db.run(
    "SELECT capstan.queue_enqueue(queue, '{}', name => 'row', batch => 'import') FROM unnest('{b1,b2,b3}'::text[]) AS queue",
  );
  await kill("b1");
  await kill("b2");
  const page = await open(t, "batches");
  await page.follow("import");
  await page.press("Retry the failed");
  await page.confirm("Retry 2 jobs", "2 jobs retried");
  await page.shows("0 of 3");
  await page.press("Cancel");
  await page.shows("Cancel 3 jobs?");
  await page.confirm("Cancel batch", "Batch cancelled");
  assert.equal(await db.value("SELECT cancelled::int FROM capstan.batches"), 3);
});
