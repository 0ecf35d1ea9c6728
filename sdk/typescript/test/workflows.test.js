import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { CancelledError, NotFoundError, PermanentError } from "pg-capstan";
import { eventually, gate, setUp, suspended } from "./support.js";

async function serve(t, body) {
  const scene = setUp(t);
  const flow = scene.app.workflow({ name: "flow", queue: scene.queue }, body);
  await scene.app.worker().start();
  return { ...scene, flow };
}

test("branches of several steps, in any timing, replay in the order in which they first ran", async (t) => {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) % 8;
  const traces = new Map();
  const { flow } = await serve(t, async (ctx) => {
    const trace = [];
    async function branch(name) {
      for (const n of [1, 2, 3]) trace.push(await ctx.step(`${name}${n}`, () => sleep(random(), `${name}${n}`)));
      return name;
    }
    const branches = ["a", "b", "c"].map(branch);
    trace.push(await Promise.race(branches));
    await Promise.all(branches);
    traces.set(ctx.id, [...(traces.get(ctx.id) ?? []), trace]);
    await ctx.receive("go");
  });
  const handles = await Promise.all(Array.from({ length: 20 }, () => flow.start()));
  await Promise.all(
    handles.map((handle) =>
      suspended(handle)
        .then(() => handle.send("go"))
        .then(() => handle.result()),
    ),
  );
  for (const [first, ...replays] of traces.values()) assert.deepEqual(replays, [first]);
  assert(new Set([...traces.values()].map(([first]) => first.join())).size > 1, "the timings differed");
});

test("of two receives that race, the loser leaves its message", async (t) => {
  const { app, queue } = setUp(t);
  const flow = app.workflow({ name: "flow", queue }, async (ctx) => {
    const winner = await Promise.race([ctx.receive("a"), ctx.receive("b")]);
    await ctx.receive("go");
    return [winner, await ctx.receive("b", { timeout: 0 })];
  });
  const handle = await flow.start();
  for (const topic of ["a", "b"]) await handle.send(topic, topic);
  await app.worker().start();
  await suspended(handle);
  await handle.send("go");
  assert.deepEqual(await handle.result(), ["a", "b"]);
});

test("receives in Promise.all are all answered", async (t) => {
  const { flow } = await serve(t, (ctx) =>
    Promise.all([ctx.receive("a"), ctx.sleep(1), ctx.receive("a")]).then(([a, , b]) => a + b),
  );
  const handle = await flow.start();
  for (const n of [1, 2]) await suspended(handle).then(() => handle.send("a", n));
  assert.equal(await handle.result(), 3);
});

test("a receive that has lost can race again, and a sleep that has lost keeps its deadline", async (t) => {
  const { app, flow } = await serve(t, async (ctx) => {
    const [approval, deadline] = [ctx.receive("approval"), ctx.sleep("1 hour")];
    let reminders = 0;
    while ((await Promise.race([approval, deadline, ctx.receive("tick")])) === "tick") {
      await ctx.setEvent(`reminder ${++reminders}`, true);
    }
    return [reminders, await approval];
  });
  const handle = await flow.start();
  for (const n of [1, 2]) {
    await handle.send("tick", "tick");
    await handle.event(`reminder ${n}`);
    await suspended(handle);
  }
  const [{ waiting_for }] = await app.select("workflows", { where: { workflow_id: handle.id } });
  assert.deepEqual(
    waiting_for.filter((wait) => JSON.stringify(wait).includes("sleep")).map((wait) => wait.step_id),
    [1],
  );
  await handle.send("approval", "yes");
  assert.deepEqual(await handle.result(), [2, "yes"]);
});

test("ctx.race abandons a receive that loses to a function of the workflow's own", async (t) => {
  const { flow } = await serve(t, async (ctx) => {
    await ctx.race([ctx.receive("a"), (async () => await ctx.step("quick", () => 1))()]);
    await ctx.receive("go");
    return ctx.receive("a", { timeout: 0 });
  });
  const handle = await flow.start();
  await suspended(handle);
  for (const topic of ["a", "go"]) await handle.send(topic, topic);
  assert.equal(await handle.result(), "a");
});

test("a wait can win against a running step, which is aborted when the workflow ends", async (t) => {
  const stopped = gate();
  const { flow } = await serve(t, (ctx) =>
    Promise.race([ctx.step("endless", ({ signal }) => once(signal, "abort").then(stopped.open)), ctx.receive("stop")]),
  );
  const handle = await flow.start();
  await eventually(async () => (await handle.status()) === "running");
  await handle.send("stop", "enough");
  assert.equal(await handle.result(), "enough");
  await stopped;
});

test("a graceful cancel that the server gives to a race's loser is raised at the next step", async (t) => {
  const [inStep, goOn, caught] = [gate(), gate(), []];
  const { flow } = await serve(t, async (ctx) => {
    await ctx.step("gate", () => (inStep.open(), goOn));
    // The sleep is asked only after it has lost, and is the first wait to hear of the cancel.
    await Promise.race([ctx.setEvent("quick", 1), ctx.sleep("1 hour")]);
    await ctx.setEvent("later", 2);
    await ctx.step("next", () => "ran").catch((error) => caught.push(error));
    await ctx.receive("go");
  });
  const handle = await flow.start();
  await inStep;
  await handle.cancel({ graceful: true });
  goOn.open();
  await suspended(handle);
  await handle.send("go");
  await assert.rejects(handle.result(), { status: "cancelled" });
  assert.deepEqual(
    caught.map((error) => error instanceof CancelledError),
    [true, true],
  );
});

test("a short sleep needs no replay, and parallel steps and children share their commits", async (t) => {
  let runs = 0;
  const numbers = Array.from({ length: 1500 }, (_, n) => n);
  const { flow } = await serve(t, async (ctx) => {
    runs++;
    await ctx.sleep(50);
    await Promise.all(numbers.slice(0, 50).map((n) => ctx.start("other", n, { queue: "unserved" })));
    return Promise.all(numbers.map((n) => ctx.step("step", () => n)));
  });
  assert.deepEqual([await flow.run(), runs], [numbers, 1]);
});

test("a step's record says when it began", async (t) => {
  const { app, flow } = await serve(t, (ctx) => ctx.step("slow", () => sleep(50, ctx.id)));
  const [step] = await app.select("workflow_steps", { where: { workflow_id: await flow.run() } });
  assert(step.finished_at - step.started_at >= 45);
});

test("a cancel reaches a running step", async (t) => {
  const [inStep, stopped] = [gate(), gate()];
  const { flow } = await serve(t, (ctx) =>
    ctx.step(
      "endless",
      ({ signal }) => (inStep.open(), once(signal, "abort").then(() => stopped.open(signal.reason.reason))),
    ),
  );
  const handle = await flow.start();
  await inStep;
  assert.equal(await handle.cancel(), true);
  assert.equal(await stopped, "cancelled");
  await assert.rejects(handle.result(), { name: "WorkflowError", status: "cancelled" });
  await assert.rejects(handle.event("never set"), NotFoundError);
});

test("a transactional step's failed tries leave nothing, and a deadlock or a lost connection spends none", async (t) => {
  const faults = [
    (client) => client.query("DO $$ BEGIN RAISE deadlock_detected; END $$"),
    (client) => client.query("SELECT pg_terminate_backend(pg_backend_pid())"),
    () => new Promise(() => {}),
    () => {},
  ];
  const { app, flow, queue } = await serve(t, (ctx) =>
    ctx.transaction(
      "write",
      async (connection, { attempt }) => {
        await app.enqueue("row", attempt, { queue, connection });
        await faults.shift()(connection);
      },
      { maxAttempts: 2, backoff: 1, timeout: "2 seconds" },
    ),
  );
  await flow.run();
  assert.deepEqual(
    (await app.select("jobs", { where: { queue } })).map((job) => job.payload),
    [2],
  );
});

test("a first run sees what a replay will, and a step that fails unobserved ends no process", async (t) => {
  const { flow } = await serve(t, async (ctx) => {
    const failing = ctx.step("fail", () => Promise.reject(new PermanentError("boom")));
    const value = await ctx.step("value", () => ({ long: undefined, bb: 1, a: new Uint8Array(1) }));
    await ctx.sleep(5);
    const nan = await ctx.step("nan", () => NaN).catch((error) => error.stored.name);
    return [Object.keys(value), Buffer.isBuffer(value.a), nan, await failing.catch((error) => error.name)];
  });
  assert.deepEqual(await flow.run(), [["a", "bb"], true, "EncodingError", "StepError"]);
});

test("a call on the context from inside a step is refused", async (t) => {
  const { flow } = await serve(t, (ctx) =>
    ctx.step("outer", () => sleep(1).then(() => ctx.step("inner", () => 1)), { maxAttempts: 1 }),
  );
  await assert.rejects(flow.run(), /"inner" is called inside a step/);
});

test("an output that cannot be stored fails its own workflow only", async (t) => {
  const { flow } = await serve(t, (ctx, length) => ctx.step("text", () => "x".repeat(length)));
  const [small, huge] = await Promise.allSettled([flow.run(1), flow.run(17 * 2 ** 20)]);
  assert.deepEqual([small.value, huge.reason.status], ["x", "failed"]);
});

test("a child that is started with a topic sends its outcome there", async (t) => {
  const { flow } = await serve(t, async (ctx, isChild) => {
    if (isChild) return new Date(0);
    await ctx.start("flow", true, { parentTopic: "done" });
    return (await ctx.receive("done")).output;
  });
  assert.deepEqual(await flow.run(), new Date(0));
});
