// The app that test/clients/README.md describes. Usage: node app.mjs worker|client
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import * as capstan from "pg-capstan";

const { CancelledError, PermanentError, StepError, TimeoutError, WorkflowError } = capstan;
const app = new capstan.Capstan();
const own = new pg.Pool({ max: 2, allowExitOnIdle: true }).on("error", () => {});

async function note(key, text) {
  await own.query("INSERT INTO trace VALUES ($1, $2, 'typescript')", [key, text]);
  return (await own.query("SELECT FROM trace WHERE key = $1 AND note = $2", [key, text])).rowCount;
}

async function gate(key) {
  // A test may crash the server as soon as it sees the note.
  await note(key, "at the gate").catch(() => {});
  const isOpen = () =>
    own.query("SELECT FROM gate WHERE key = $1", [key]).then(
      (it) => it.rowCount,
      () => false,
    );
  while (!(await isOpen())) await sleep(20);
  return "passed";
}

async function enter(client, key, entry) {
  await client.query("INSERT INTO ledger VALUES ($1, $2, 'typescript')", [key, entry]);
  return entry;
}

const book = (ctx, entry) => ctx.transaction(entry, (client) => enter(client, ctx.id, entry));
const stopped = (signal) => signal.aborted || once(signal, "abort");
const values = () => ({ date: new Date("2030-01-02T03:04:05.678Z"), big: 2n ** 53n + 1n, bytes: Buffer.of(0, 255) });
const raise = (error) => Promise.reject(error);
const hasNumber = (value) =>
  typeof value?.n === "number" ? { value } : { issues: [{ message: "no number", path: ["n"] }] };

const ERRORS = {
  error: () => new Error("boom"),
  permanent: () => new PermanentError("boom"),
  retry_after: () => new capstan.RetryAfter("1 hour"),
  snooze: () => new capstan.Snooze("1 hour"),
  rate_limited: () => new capstan.RateLimited("1 hour"),
  garbled: () => new PermanentError(`a\0b\ud800${"x".repeat(100_000)}`),
};

/** What `recover` makes of an error of this class. */
const catching = (Class, recover) => (error) => (error instanceof Class ? recover(error) : raise(error));

const double = app.task({ name: "double", schema: { "~standard": { validate: hasNumber } } }, ({ n }) => n * 2);
app.task("echo", ({ value }) => value);
app.task("values", values);
app.task("unstorable", () => ({ ratio: NaN }));
app.task("steer", async ({ key, how }, job) => ((await note(key, "ran")) > 1 ? job.attempt : raise(ERRORS[how]())));
app.task("booked", ({ key, fail }, job) =>
  job.transaction(async (client) => {
    await enter(client, key, "job");
    if (fail) throw ERRORS.permanent();
  }),
);
app.task("gated", ({ key }) => gate(key));
app.task("stoppable", async ({ key }, { progress, signal }) => {
  await progress({ done: 1 });
  await note(key, "started");
  await stopped(signal);
  await note(key, signal.reason.reason);
  throw signal.reason;
});

const doubling = app.workflow("doubling", async (ctx, { n }) => {
  await book(ctx, "double");
  return n * 2;
});

app.workflow("arithmetic", async (ctx, { n }) => {
  const incremented = await ctx.step("increment", () => n + 1);
  await book(ctx, "first");
  const doubled = await (await ctx.start(doubling, { n: incremented })).result();
  await book(ctx, "second");
  await ctx.sleep(10);
  const bonus = await ctx.receive("bonus");
  await book(ctx, "third");
  return doubled + bonus;
});

app.workflow("tour", async (ctx, { peer }) => {
  const output = await ctx.step("values", values);
  await ctx.setEvent("stage", "touring");
  await ctx.write("log", "a");
  await ctx.closeStream("log");
  await ctx.send(peer, "greeting", "hello");
  await ctx.patch("new");
  await ctx.enqueue(double, { n: 1 });
  return [output, await ctx.event(peer, "stage"), await ctx.receive("go")];
});

app.workflow("held", async (ctx) => {
  try {
    return [await book(ctx, "before"), await ctx.step("gate", () => gate(ctx.id)), await book(ctx, "after")];
  } finally {
    await ctx.step("finally", () => note(ctx.id, "finally"));
  }
});

app.workflow("flaky", async (ctx, { failures, attempts, backoff }) => {
  async function flaky() {
    const tries = await note(ctx.id, "try");
    return tries > failures ? tries : raise(new Error(`failure ${tries}`));
  }
  const outcome = await ctx
    .step("flaky", flaky, { maxAttempts: attempts, backoff: backoff * 1000 })
    .catch(catching(StepError, (error) => error.stored.message));
  await ctx.receive("go");
  return outcome;
});

app.workflow("garbled", (ctx) =>
  ctx.step("garbled", () => raise(ERRORS.garbled())).catch(catching(StepError, () => "caught")),
);

app.workflow("slow_step", (ctx) =>
  ctx
    .step("slow", ({ signal }) => stopped(signal), { maxAttempts: 1, timeout: 100 })
    .catch(catching(StepError, (error) => error.stored.name)),
);

app.workflow("failing", (ctx) => ctx.step("fail", () => raise(ERRORS.permanent())));

app.workflow("family", async (ctx, { mode, children }) => {
  const started = await Promise.all(
    children.map(({ name, input, id, queue }) => ctx.start(name, input, { id, queue })),
  );
  if (mode === "all_settled") return (await ctx.allSettled(started)).map((child) => child.status);
  return ctx[mode](started).catch(catching(WorkflowError, (error) => ({ failed: error.stored.message })));
});

app.workflow("racing", async (ctx, { seconds }) => {
  const winner = await Promise.race([ctx.receive("a"), ctx.sleep(seconds * 1000).then(() => "slept")]);
  await ctx.receive("go");
  return [winner, await ctx.receive("a")];
});

app.workflow("impatient", (ctx) =>
  ctx.receive("never", { timeout: 50 }).catch(catching(TimeoutError, () => "timed out")),
);

app.workflow("careful", async (ctx) => {
  try {
    await ctx.step("gate", () => gate(ctx.id));
    await book(ctx, "work");
    await ctx.receive("never");
  } catch (error) {
    if (error instanceof CancelledError) {
      await book(ctx, "undo");
      await ctx.receive("go");
    }
    throw error;
  }
});

app.workflow("streaming", async (ctx) => {
  async function talk({ write }) {
    await write("words", "a");
    await write("words", "b");
    if ((await note(ctx.id, "try")) === 1) throw ERRORS.error();
  }
  await ctx.step("talk", talk, { backoff: 10 });
});

app.workflow("counting", async (ctx, { n }) => {
  await ctx.step("count", () => note(ctx.id, "round"));
  return n > 0 ? ctx.continueAsNew({ n: n - 1 }) : "done";
});

app.workflow("patched", async (ctx) => [await ctx.patch("new"), await ctx.receive("go")]);

const OPERATIONS = {
  enqueue: async ({ name, payload }) => (await app.enqueue(name, payload)).id,
  job_result: ({ id }) => app.jobHandle(id).result(),
  start: async ({ name, input, id }) => (await app.start(name, input, { id })).id,
  workflow_result: ({ id }) => app.workflowHandle(id).result(),
  send: async ({ id, topic, message }) => void (await app.workflowHandle(id).send(topic, message)),
  async read_stream({ id, key, offset }) {
    const entries = [];
    for await (const entry of app.workflowHandle(id).stream(key, { offset })) {
      entries.push([entry.offset, entry.value, entry.replacesFrom]);
    }
    return entries;
  },
};

if (process.argv[2] === "worker") {
  const { WORKER_TIMEOUT = 30, DRAIN_TIMEOUT = 25, QUEUE } = process.env;
  const queues = QUEUE && [QUEUE];
  await app.worker({ queues, timeout: WORKER_TIMEOUT * 1000, drainTimeout: DRAIN_TIMEOUT * 1000 }).serve();
} else {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const answer = await OPERATIONS[request.op](request).then(
      (value) => ({ value: value ?? null }),
      (error) => ({ error: error.name }),
    );
    console.log(JSON.stringify(answer));
  }
}
process.exit();
