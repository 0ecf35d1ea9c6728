import assert from "node:assert/strict";
import { test } from "node:test";
import { Capstan, createLogger, ReplayMismatchError, TimeoutError } from "pg-capstan";
import { Harness, historyOf, replay } from "pg-capstan/testing";

const DAY = 86_400_000;

async function open(t, define) {
  const app = new Capstan({ logger: createLogger({ level: "error" }) });
  const defined = define(app);
  const harness = await Harness.open(app);
  t.after(() => harness.close().then(() => app.close()));
  return { app, harness, ...defined };
}

function trial(app) {
  const remind = app.task("remind", () => {});
  const flow = app.workflow("trial", async (ctx, user) => {
    await ctx.step("begin", () => new Date(0));
    await ctx.sleep("27 days");
    await ctx.enqueue(remind, user, { delay: "1 day" });
    return Promise.race([ctx.receive("paid"), ctx.sleep("3 days").then(() => "expired")]);
  });
  return { remind, flow };
}

test("thirty days pass at once, and each thing happens at its time", async (t) => {
  const { harness, flow, remind } = await open(t, trial);
  const [start, handle] = [await harness.now(), await flow.start("ann")];
  await harness.advance("26 days");
  assert.deepEqual(await harness.enqueued(), []);
  await harness.advance("36 hours");
  const [job] = await harness.enqueued(remind);
  assert.deepEqual([job.payload, Math.round((job.runAt - start) / DAY)], ["ann", 28]);
  assert.equal(await harness.result(handle), "expired");
  assert.equal(Math.round(((await harness.now()) - start) / DAY), 30);
  await remind.enqueue("left for the next test");
});

test("each test starts empty, at the real time", async (t) => {
  const { harness } = await open(t, trial);
  assert.deepEqual([await harness.enqueued(), await harness.started()], [[], []]);
  assert(Math.abs((await harness.now()) - Date.now()) < DAY);
});

test("backoffs and schedules are skipped through, and a hopeless wait is reported", async (t) => {
  let ticks = 0;
  const failUntil = (last, attempt) => (attempt < last ? Promise.reject(new Error("boom")) : attempt);
  const { harness, task, flow, stuck } = await open(t, (app) => {
    app.schedule({ name: "daily", cron: "@daily", run: app.task("tick", () => void ticks++) });
    return {
      task: app.task({ name: "flaky", backoffBase: "10 minutes" }, (_, job) => failUntil(3, job.attempt)),
      flow: app.workflow("flaky", (ctx) => ctx.step("try", ({ attempt }) => failUntil(8, attempt), { maxAttempts: 8 })),
      stuck: app.workflow("stuck", (ctx) => ctx.receive("never")),
    };
  });
  await harness.advance("3 days");
  assert.equal(ticks, 3);
  assert.equal(await harness.result(await task.enqueue()), 3);
  assert.equal(await harness.result(await flow.start()), 8);
  await assert.rejects(harness.result(await stuck.start()), TimeoutError);
});

test("a stored history replays against the same code, and not against code that has other steps", async (t) => {
  const { app, harness, flow } = await open(t, trial);
  const handle = await flow.start("ann");
  await harness.result(handle);
  const history = JSON.parse(JSON.stringify(await historyOf(app, handle.id)));
  await replay(flow, history);
  await replay(flow, { ...history, steps: history.steps.slice(0, 1) });
  const changes = [(ctx) => ctx.step("renamed", assert.fail), (ctx) => ctx.step("begin", assert.fail)];
  for (const changed of changes) {
    await assert.rejects(replay(new Capstan().workflow("trial", changed), history), ReplayMismatchError);
  }
});

test("a database that is not for tests is left alone", async (t) => {
  const app = new Capstan({ database: { database: process.env.OTHER_DATABASE } });
  t.after(() => app.close());
  const job = await app.enqueue("precious");
  await assert.rejects(Harness.open(app), /would empty/);
  assert.equal((await job.describe()).state, "pending");
});
