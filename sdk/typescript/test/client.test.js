import assert from "node:assert/strict";
import { test } from "node:test";
import pg from "pg";
import * as capstan from "pg-capstan";
import * as v from "valibot";
import { z } from "zod";
import { eventually, gate, setUp } from "./support.js";

test("a schema of Zod or Valibot checks the payload at both ends, and is applied once", async (t) => {
  const { app, queue } = setUp(t);
  const schemas = {
    zod: z.object({ n: z.string().transform(Number) }),
    valibot: v.object({ n: v.pipe(v.string(), v.transform(Number)) }),
  };
  const tasks = Object.entries(schemas).map(([name, schema]) => app.task({ name, queue, schema }, ({ n }) => n + 1));
  await app.worker().start();
  for (const task of tasks) {
    assert.equal(await (await task.enqueue({ n: "1" })).result(), 2);
    await assert.rejects(task.enqueue({ n: 1 }), { name: "ValidationError", message: /^payload\.n: / });
    await assert.rejects(task.enqueueMany([{ n: "1" }, {}]), { message: /^payloads\[1\]\.n: / });
    await assert.rejects((await app.enqueue(task.name, {}, { queue })).result(), /is dead: ValidationError/);
  }
});

test("a call's options override the task's, and reach the job", async (t) => {
  const { app, queue } = setUp(t);
  const task = app.task({ name: "task", queue, priority: 1, maxAttempts: 7, metadata: { a: 1 } }, () => {});
  const runAt = new Date("2100-01-02T03:04:05.678Z");
  const options = { priority: 2, maxAttempts: undefined, runAt, timeout: 1500, orderKey: "o", metadata: { b: 2 } };
  const job = await (await task.enqueue(undefined, options)).describe();
  assert.deepEqual(
    [job.priority, job.max_attempts, job.run_at, job.timeout, job.order_key, job.metadata, job.payload],
    [2, 7, runAt, 1500, "o", { a: 1, b: 2 }, null],
  );
  const many = await task.enqueueMany([1, 2], { partitionKey: 'a"{,}\\', dedupKeys: ["NULL", null] });
  const rows = await app.select("jobs", { where: { id: many.map((it) => it.id) }, orderBy: "id" });
  assert.deepEqual(
    rows.map((it) => [it.payload, it.partition_key, it.dedup_key]),
    [
      [1, 'a"{,}\\', "NULL"],
      [2, 'a"{,}\\', null],
    ],
  );
});

test("bad input is refused by name", async (t) => {
  const { app } = setUp(t);
  app.task("task", () => {});
  assert.throws(() => app.task("task", () => {}), /"task" is defined twice/);
  assert.throws(() => new capstan.Capstan({ connectionString: "x" }), /no option "connectionString"/);
  assert.throws(() => app.worker({ concurrency: 0 }), /concurrency must be/);
  await assert.rejects(app.enqueue("task", 1, { attempts: 3 }), /no option "attempts"/);
  await assert.rejects(app.enqueue("task", 1, { delay: "30" }), /delay must be/);
  await assert.rejects(app.enqueue("task", 1, { dedupKey: "\ud800" }), /cannot store dedup_key/);
  await assert.rejects(app.enqueue("task", 1, { connection: {} }), /connection must come from/);
  await assert.rejects(app.select("jobs", { orderBy: "id; --" }), /no column/);
  await assert.rejects(app.workflowHandle("nobody").result(), capstan.NotFoundError);
});

test("concurrent calls share a commit, and one that is refused troubles no other", async (t) => {
  const { app, queue } = setUp(t);
  const pool = new pg.Pool();
  t.after(() => pool.end());
  const enqueue = (dedupKey) => app.enqueue("task", dedupKey, { queue, dedupKey });
  const keys = Array.from({ length: 50 }, (_, n) => `key ${n}`);
  const nextTransaction = async () => Number((await pool.query("SELECT txid_current() AS id")).rows[0].id);
  const before = await nextTransaction();
  const jobs = await Promise.all(keys.map(enqueue));
  assert((await nextTransaction()) - before < 25);
  assert.deepEqual(await Promise.all(jobs.map(async (job) => (await job.describe()).payload)), keys);
  const [first, second, third] = await Promise.allSettled(["new", keys[0], "newer"].map(enqueue));
  assert(first.value && third.value && second.reason instanceof capstan.KeyHeldError);
});

test("hundreds of callers wait for results on a pool of one, with a few connections beside it", async (t) => {
  const pool = new pg.Pool({ max: 1, application_name: "crowd" });
  const { app, queue } = setUp(t, { database: pool });
  t.after(() => pool.end());
  const go = gate();
  const task = app.task({ name: "task", queue }, (n) => go.then(() => n));
  const numbers = Array.from({ length: 300 }, (_, n) => n);
  const results = Promise.all((await task.enqueueMany(numbers)).map((job) => job.result()));
  const worker = app.worker({ concurrency: 300 });
  await worker.start();
  await eventually(() => worker.running === 300);
  const { rowCount } = await pool.query("SELECT FROM pg_stat_activity WHERE application_name = 'crowd'");
  go.open();
  assert.deepEqual(await results, numbers);
  assert(rowCount <= 10, `${rowCount} connections`);
});

test("a wait ends at its timeout, its signal, or the client's close", async (t) => {
  const { app, queue } = setUp(t);
  const job = await app.enqueue("task", null, { queue });
  await assert.rejects(job.result({ timeout: 30 }), capstan.TimeoutError);
  await assert.rejects(job.result({ signal: AbortSignal.timeout(30) }), { name: "TimeoutError" });
  const waiting = assert.rejects(job.result(), /has been closed/);
  await app.close();
  await waiting;
});

test("a batch runs its finishing job, a dependent waits, and a topic reaches its queue", async (t) => {
  const { app, queue } = setUp(t);
  const ran = [];
  const finished = gate();
  const part = app.task({ name: "part", queue }, (n) => void ran.push(n));
  const finish = app.task({ name: "finish", queue }, (_, job) => finished.open(job.metadata.batch));
  app.queue(queue, { topics: [`${queue}.created`] });
  const batch = await app.createBatch(queue, { onFinish: { task: finish } });
  const parts = await part.enqueueMany([1, 2], { batch: batch.name });
  const dependent = await part.enqueue(3, { dependsOn: parts, priority: 9 });
  await batch.seal();
  await app.worker({ concurrency: 1 }).start();
  // The background worker would do this sweep.
  await eventually(() => app.sql.sweep_expired().then(async () => (await batch.describe()).finished_at));
  assert.equal((await finished).succeeded, 2);
  assert.equal((await batch.describe()).total, "2");
  await dependent.result();
  const [published] = await app.publish(`${queue}.created`, 4, { name: "part" });
  await published.job.result();
  // A claim passes over a job that the sweep is marking.
  assert.deepEqual([ran.slice(0, 2).sort(), ran.slice(2)], [[1, 2], [3, 4]]);
});

test("a debounced job or workflow gets the last value", async (t) => {
  const { app, queue } = setUp(t);
  const options = { key: "key", period: "1 hour" };
  const task = app.task({ name: "task", queue }, () => {});
  const [first, second] = [await task.debounce(1, options), await task.debounce(2, options)];
  assert.deepEqual([second.id, (await first.describe()).payload], [first.id, 2]);
  const flow = app.workflow({ name: "flow", queue: `${queue} too` }, () => {});
  const [one, other] = [await flow.debounce(1, options), await flow.debounce(2, options)];
  assert.equal(one.id, other.id);
  assert.equal((await app.select("workflows", { where: { workflow_id: one.id } }))[0].input, 2);
});

test("a worker applies the declared settings, schedules and version", async (t) => {
  const { app, queue } = setUp(t, { app: "shop", appVersion: "v1" });
  const task = app.task({ name: "task", queue, priority: 3 }, () => {});
  const flow = app.workflow({ name: "flow", queue }, () => {});
  app.queue(queue, { concurrency: 4, leaseDuration: "1 minute" });
  app.schedule({ name: queue, cron: "0 0 1 1 *", run: task, payload: new Date(0) });
  await app.worker().start();
  const [settings] = await app.select("queues", { where: { queue } });
  assert.deepEqual([settings.concurrency, settings.lease_duration], [4, 60_000]);
  await app.jobHandle((await app.sql.schedule_trigger({ schedule: queue })).job_id).result();
  await (await flow.start()).result();
  assert.equal((await app.select("workflows", { where: { queue } }))[0].app_version, "v1");
});

test("the typed layer passes JSON as it is, whatever type parsers the application has set", async (t) => {
  const { app, queue } = setUp(t, { database: { types: { getTypeParser: () => () => "spoilt" } } });
  const id = await app.sql.queue_enqueue({ queue, payload: new capstan.JsonText('{"$capstan": 9007199254740993}') });
  const [job] = await app.sql.queue_claim({ queue, worker: "me" });
  assert.deepEqual([job.id, job.payload, job.metadata], [id, { $capstan: 2n ** 53n + 1n }, null]);
  assert(job.lease_expires_at > job.enqueued_at);
  assert.equal(await app.sql.queue_ack({ lease: job.lease }), true);
  await assert.rejects(app.sql.queue_ack({ lease: job.lease, raise_if_lost: true }), capstan.LeaseLostError);
});
