// Milliseconds from sending one enqueue until an idle worker has the job: the median of a trial.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { countOf, quietGraphile } from "./common.js";

// Long enough for the worker to finish the job and go back to sleep.
const PAUSE_MS = 4;
const worker = new EventEmitter();
const received = () => worker.emit("received", performance.now());

/** @type {(send: () => Promise<unknown>, left: () => Promise<number>) => import("./common.js").Trial} */
function timed(send, left) {
  return async (count) => {
    const delays = [];
    while (delays.length < count) {
      const arrival = once(worker, "received");
      const start = performance.now();
      const [[end]] = await Promise.all([arrival, send()]);
      delays.push(end - start);
      await sleep(PAUSE_MS);
    }
    await sleep(50);
    assert.equal(await left(), 0, "unfinished jobs");
    return delays.sort((a, b) => a - b)[count >> 1];
  };
}

/** @param {string} url */
async function claimForever(url) {
  const client = new pg.Client(url);
  await client.connect();
  const claim = { name: "claim", text: "SELECT lease, payload FROM capstan.queue_claim('q', 'w', wait => '30 s')" };
  for (;;) {
    for (const job of (await client.query(claim)).rows) {
      received();
      await client.query({ name: "ack", text: "SELECT capstan.queue_ack($1)" }, [job.lease]);
    }
  }
}

// One worker and no batching is its quickest setting for a lone job.
/** @param {string} url */
async function runGraphile(url) {
  const { graphile, logger } = await quietGraphile();
  const taskList = { job: () => void received() };
  return graphile.run({ connectionString: url, concurrency: 1, logger, taskList, crontab: "#" });
}

/** @type {Record<string, import("./common.js").System>} */
export const systems = {
  async capstan({ url, client, payload }) {
    claimForever(url);
    const enqueue = { name: "enqueue", text: "SELECT capstan.queue_enqueue('q', $1)" };
    return timed(
      () => client.query(enqueue, [payload]),
      () => countOf(client, "capstan.jobs"),
    );
  },

  // A prepared statement is quicker than the library's own way to add a job.
  async "graphile-worker"({ url, client, payload }) {
    await runGraphile(url);
    await client.query("SET plan_cache_mode = force_generic_plan");
    const enqueue = { name: "enqueue", text: "SELECT id FROM graphile_worker.add_job('job', $1)" };
    return timed(
      () => client.query(enqueue, [payload]),
      () => countOf(client, "graphile_worker.jobs"),
    );
  },

  async "graphile-worker's addJob"({ url, client, payload }) {
    const runner = await runGraphile(url);
    return timed(
      () => runner.addJob("job", payload),
      () => countOf(client, "graphile_worker.jobs"),
    );
  },

  // One INSERT that wakes another session, which claims nothing and gets no payload.
  async "INSERT and NOTIFY"({ url, client, payload }) {
    const listener = new pg.Client(url);
    await listener.connect();
    await listener.on("notification", received).query("LISTEN work");
    await client.query("CREATE TABLE work (payload jsonb)");
    const text = "WITH added AS (INSERT INTO work VALUES ($1)) SELECT pg_notify('work', '')";
    return timed(
      () => client.query({ name: "enqueue", text }, [payload]),
      async () => 0,
    );
  },

  // With the same pauses, so that it too has to wake a sleeping processor.
  async "SELECT 1"({ client }) {
    return timed(
      () => client.query({ name: "one", text: "SELECT 1" }).then(received),
      async () => 0,
    );
  },
};
