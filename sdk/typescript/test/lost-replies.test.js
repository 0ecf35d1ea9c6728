// A proxy in front of the test's server lets a statement commit, and then breaks the connection in place of the reply.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { ConnectionError, OutcomeUnknownError } from "pg-capstan";
import { setUp } from "./support.js";

async function behindProxy(t) {
  const doomed = new Set();
  const proxy = createServer((client) => {
    const server = connect(process.env.PGPORT, process.env.PGHOST);
    let swallows = false;
    client.on("data", (data) => {
      for (const name of doomed) if (data.includes(`capstan.${name}(`)) swallows = doomed.delete(name);
      server.write(data);
    });
    server.on("data", (data) => (swallows ? client.destroy() : client.write(data)));
    for (const socket of [client, server]) {
      socket.on("error", () => {}).on("close", () => [client, server].forEach((it) => it.destroy()));
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const scene = setUp(t, { database: { host: "127.0.0.1", port: proxy.address().port } });
  t.after(() => proxy.close());
  t.after(() => assert.deepEqual([...doomed], [], "each reply was lost"));
  return { ...scene, proxy, loseReplyOf: (...names) => names.forEach((name) => doomed.add(name)) };
}

test("an enqueue is repeated only if its key makes that harmless", async (t) => {
  const { app, queue, loseReplyOf } = await behindProxy(t);
  loseReplyOf("queue_enqueue");
  await assert.rejects(app.enqueue("task", 1, { queue }), OutcomeUnknownError);
  loseReplyOf("queue_enqueue");
  await app.enqueue("task", 2, { queue, dedupKey: "key", onConflict: "keep", dedupFor: "1 hour" });
  assert.deepEqual(
    (await app.select("jobs", { where: { queue }, orderBy: "id" })).map((job) => job.payload),
    [1, 2],
  );
});

test("a workflow starts, steps and receives once, though every reply is lost once", async (t) => {
  const { app, queue, loseReplyOf } = await behindProxy(t);
  let runs = 0;
  const flow = app.workflow({ name: "flow", queue }, async (ctx) => [
    await ctx.step("count", () => ++runs),
    await ctx.receive("go"),
  ]);
  loseReplyOf(
    "workflow_start",
    "workflow_send",
    "workflow_claim",
    "workflow_record_step",
    "workflow_recv",
    "workflow_complete",
  );
  const handle = await flow.start(undefined, { ifExists: "error" });
  await handle.send("go", "now");
  await app.worker().start();
  assert.deepEqual(await handle.result({ timeout: "1 minute" }), [1, "now"]);
  assert.equal((await app.select("workflows", { where: { queue } })).length, 1);
  assert.equal((await app.select("workflow_messages", { where: { workflow_id: handle.id } })).length, 1);
});

test("the job of a lost claim runs without waiting for its lease, and spends no attempt", async (t) => {
  const { app, queue, loseReplyOf } = await behindProxy(t);
  const job = await app.task({ name: "task", queue }, (_, { attempt }) => attempt).enqueue();
  loseReplyOf("queue_claim");
  await app.worker().start();
  assert.equal(await job.result({ timeout: "1 minute" }), 1);
});

test("a server that has never answered is reported at once", async (t) => {
  const refusing = createServer((socket) => socket.destroy());
  await once(refusing.listen(0, "127.0.0.1"), "listening");
  t.after(() => refusing.close());
  const { app } = setUp(t, { database: { host: "127.0.0.1", port: refusing.address().port }, retryFor: "1 hour" });
  await assert.rejects(app.enqueue("task"), ConnectionError);
});

test("a server that shuts down as the login completes ends no process", async (t) => {
  const message = (type, body) =>
    Buffer.concat([Buffer.from(`${type}\0\0\0`), Buffer.of(body.length + 4), Buffer.from(body)]);
  const reply = Buffer.concat([message("R", "\0\0\0\0"), message("Z", "I"), message("E", "SFATAL\0C57P01\0Mbye\0\0")]);
  const leaving = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(reply)));
  await once(leaving.listen(0, "127.0.0.1"), "listening");
  t.after(() => leaving.close());
  const { app } = setUp(t, { database: { host: "127.0.0.1", port: leaving.address().port }, retryFor: 0 });
  await assert.rejects(app.workflowHandle("any").status(), ConnectionError);
});
