import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { context, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import pg from "pg";
import { JsonText } from "pg-capstan";
import { eventually, gate, setUp } from "./support.js";

test("concurrency bounds the handlers of all queues, and a busy queue starves no other", async (t) => {
  const { app, queue } = setUp(t);
  let [running, most] = [0, 0];
  const busy = app.task({ name: "busy", queue }, async () => {
    most = Math.max(most, ++running);
    await busy.enqueue();
    running--;
  });
  const rare = app.task({ name: "rare", queue: `${queue} too` }, () => "ran");
  const flow = app.workflow({ name: "flow", queue }, () => "ran");
  await busy.enqueueMany(Array(20).fill(null));
  await app.worker({ concurrency: 3 }).start();
  await eventually(() => most > 0);
  assert.equal(await (await rare.enqueue()).result(), "ran");
  assert.equal(await (await flow.start()).result(), "ran");
  assert.equal(most, 3);
});

test("a job with no name goes to the task that is named like its queue", async (t) => {
  const { app, queue } = setUp(t);
  app.task({ name: queue, queue }, (n) => n + 1);
  await app.worker().start();
  assert.equal(await app.jobHandle(await app.sql.queue_enqueue({ queue, payload: 1 })).result(), 2);
});

test("a handler that ignores its timeout keeps its slot, and its transaction and result are dropped", async (t) => {
  const { app, queue } = setUp(t);
  const [late, refused] = [gate(), gate()];
  const task = app.task({ name: "task", queue, timeout: 500, maxAttempts: 1 }, async (_, job) => {
    await job
      .transaction((connection) => late.then(() => app.enqueue("x", 1, { queue, connection })).catch(refused.open))
      .catch(() => {});
    return late.then(() => "too late");
  });
  const worker = app.worker();
  await worker.start();
  const job = await task.enqueue();
  await eventually(async () => (await app.sql.sweep_expired()) && (await job.status()) === "dead");
  assert.equal(worker.running, 1);
  late.open();
  await refused;
  await eventually(() => worker.running === 0);
  assert.deepEqual(
    (await app.select("jobs", { where: { queue } })).map((it) => it.state),
    ["dead"],
  );
});

test("a result that the server refuses fails only its own job", async (t) => {
  const { app, queue } = setUp(t);
  const task = app.task({ name: "task", queue }, (length) => "x".repeat(length));
  const [small, huge] = await task.enqueueMany([1, 17 * 2 ** 20]);
  await app.worker().start();
  assert.equal(await small.result(), "x");
  await assert.rejects(huge.result(), /is dead: EncodingError/);
});

test("more handlers than connections can each use a transaction and another connection", async (t) => {
  const pool = new pg.Pool({ max: 3 });
  const { app, queue } = setUp(t, { database: pool });
  t.after(() => pool.end());
  const task = app.task({ name: "task", queue }, (n, job) =>
    job.transaction(async () => (await pool.query("SELECT $1::int AS n", [n])).rows[0].n),
  );
  const jobs = await task.enqueueMany([1, 2, 3, 4, 5, 6]);
  await app.worker().start();
  assert.deepEqual(await Promise.all(jobs.map((job) => job.result())), [1, 2, 3, 4, 5, 6]);
});

test("a worker that was given up for dead stops its handlers and registers again", async (t) => {
  const { app, queue } = setUp(t);
  const task = app.task({ name: "task", queue }, (_, job) => job.attempt > 1 || once(job.signal, "abort"));
  const worker = app.worker({ timeout: "1 second" });
  await worker.start();
  const [job, name] = [await task.enqueue(), worker.name];
  await eventually(() => worker.running === 1);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
  await app.sql.sweep_expired();
  assert.equal(await job.result(), true);
  await eventually(() => worker.name !== name && worker.isHealthy);
});

test("middleware surrounds enqueues and runs, and a run's span is the child of its enqueue's", async (t) => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  t.after(() => [trace, context].forEach((api) => api.disable()));
  const { app, queue } = setUp(t);
  const seen = [];
  app.use({
    enqueue: (call, next) => ((call.metadata.user = "ann"), next()),
    run: (call, next) => next().finally(() => seen.push(`${call.kind} for ${call.metadata.user}`)),
  });
  const task = app.task({ name: "task", queue, maxAttempts: 1 }, () => Promise.reject(new Error("boom")));
  const flow = app.workflow({ name: "flow", queue }, (ctx) => ctx.enqueue(task));
  await app.worker().start();
  await assert.rejects(app.jobHandle(await (await flow.start()).result()).result(), /boom/);
  await nextTurn();
  assert.deepEqual(seen.sort(), ["job for ann", "workflow for ann"]);
  const spans = ["enqueue flow", "run flow", "enqueue task", "run task"].map((name) =>
    exporter.getFinishedSpans().find((span) => span.name === name),
  );
  spans
    .slice(1)
    .forEach((span, index) => assert.equal(span.parentSpanContext.spanId, spans[index].spanContext().spanId));
  assert.equal(spans[3].status.message, "boom");
});

test("a payload or an input that is too deep to read costs an attempt, and not the process", async (t) => {
  const { app, queue, logs } = setUp(t);
  app.task({ name: "task", queue }, () => {});
  app.workflow({ name: "flow", queue }, () => {});
  const deep = new JsonText(`${"[".repeat(9000)}"$capstan"${"]".repeat(9000)}`);
  await app.sql.queue_enqueue({ queue, name: "task", payload: deep });
  await app.sql.workflow_start({ queue, name: "flow", input: deep });
  await app.worker().start();
  await eventually(() =>
    ["task", "workflow"].every((kind) => logs.some((it) => it[kind] && /RangeError/.test(it.error))),
  );
});
