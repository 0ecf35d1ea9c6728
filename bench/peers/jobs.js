// Jobs a second, end to end: enqueued in batches, handed to a handler, and acked in the database.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { Worker } from "../../examples/node/worker.js";
import { countOf, inParallel, quietGraphile, secondsFor } from "./common.js";

const BATCH = 1000;
const handler = new EventEmitter();
let unhandled = 0;

/** @param {any} payload */
function handle(payload) {
  assert(payload.body);
  if (--unhandled === 0) handler.emit("finished");
}

/**
 * @typedef {object} Library
 * @property {(payloads: Record<string, unknown>[]) => Promise<unknown>} enqueue
 * @property {() => Promise<() => Promise<unknown>>} start Starts working, and returns how to stop.
 * @property {string} unfinished The rows of the jobs that are not yet acked.
 * @property {string} [table] To vacuum and analyze before the work starts, outside the timed part.
 */

/** @type {(setting: import("./common.js").Setting, library: Library) => import("./common.js").Trial} */
function timed({ client, payload }, { enqueue, start, unfinished, table }) {
  return async (count) => {
    const enqueuing = await secondsFor(async () => {
      for (let left = count; left > 0; left -= BATCH) await enqueue(Array(Math.min(left, BATCH)).fill(payload));
    });
    assert.equal(await countOf(client, unfinished), count, "enqueued jobs");
    if (table) await client.query(`VACUUM ANALYZE ${table}`);
    unhandled = count;
    const finished = once(handler, "finished");
    const started = start();
    const working = await secondsFor(async () => {
      await Promise.all([started, finished]);
      while ((await countOf(client, `(SELECT FROM ${unfinished} LIMIT 1) AS one`)) > 0);
    });
    const stop = await started;
    await stop();
    assert.equal(unhandled, 0, "jobs handled twice");
    return count / (enqueuing + working);
  };
}

/** @type {Record<string, import("./common.js").System>} */
export const systems = {
  async capstan(setting) {
    const text = "SELECT FROM capstan.queue_enqueue_batch('q', ARRAY(SELECT jsonb_array_elements($1)))";
    return timed(setting, {
      enqueue: (payloads) => setting.client.query({ name: "enqueue", text }, [JSON.stringify(payloads)]),
      async start() {
        const options = { database: { connectionString: setting.url }, queue: "q", concurrency: BATCH };
        const worker = new Worker(options, (job) => handle(job.payload));
        worker.start();
        return () => worker.stop();
      },
      unfinished: "capstan.jobs",
    });
  },

  // Its local queue and batched completion are off by default, and make it many times faster.
  async "graphile-worker"(setting) {
    const { graphile, logger } = await quietGraphile();
    const worker = {
      connectionString: setting.url,
      concurrentJobs: 24,
      maxPoolSize: 25,
      localQueue: { size: BATCH },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    };
    const utils = await graphile.makeWorkerUtils({ connectionString: setting.url, logger });
    await utils.migrate();
    return timed(setting, {
      enqueue: (payloads) => utils.addJobs(payloads.map((payload) => ({ identifier: "job", payload }))),
      async start() {
        const runner = await graphile.run({ preset: { worker }, logger, taskList: { job: handle }, crontab: "#" });
        return () => runner.stop();
      },
      unfinished: "graphile_worker._private_jobs",
      table: "graphile_worker._private_jobs",
    });
  },

  // work() sleeps for half a second between fetches, so a loop of fetch() and complete() is faster.
  async "pg-boss"(setting) {
    const { default: PgBoss } = await import("pg-boss");
    const boss = new PgBoss({ connectionString: setting.url, supervise: false, schedule: false });
    await boss.start();
    await boss.createQueue("q");
    async function work() {
      for (let jobs; (jobs = await boss.fetch("q", { batchSize: BATCH, priority: false })).length > 0;) {
        for (const job of jobs) handle(job.data);
        const ids = jobs.map((job) => job.id);
        await boss.complete("q", ids);
      }
    }
    return timed(setting, {
      enqueue: (payloads) => boss.insert(payloads.map((data) => ({ name: "q", data }))),
      async start() {
        await inParallel(4, work);
        return () => boss.clearStorage();
      },
      unfinished: "pgboss.job WHERE state < 'completed'",
      table: "pgboss.job",
    });
  },
};
