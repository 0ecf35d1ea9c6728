// Jobs a second, end to end: enqueued, handed to a handler, and acked in the database.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { countOf, inParallel, openCapstan, quietGraphile, secondsFor } from "./common.js";

/** @typedef {import("./common.js").Setting} Setting */

const handler = new EventEmitter();
let unhandled = 0;

/** @param {any} payload */
function handle(payload) {
  assert(payload.body);
  if (--unhandled === 0) handler.emit("finished");
}

/**
 * @typedef {object} Library
 * @property {(payload: Setting["payload"]) => Promise<unknown>} [enqueue]
 * @property {(payloads: Setting["payload"][]) => Promise<unknown>} enqueueMany
 * @property {() => Promise<() => Promise<unknown>>} start Starts working, and returns how to stop.
 * @property {string | (() => Promise<number>)} unfinished The jobs that are not yet acked: their rows, or their number.
 * @property {string} [table] To vacuum and analyze before the work starts, outside the timed part.
 */

/** @type {(setting: Setting, library: Library) => import("./common.js").Trial} */
function timed({ client, payload, concurrency, batch, drainOnly }, { enqueue, enqueueMany, start, unfinished, table }) {
  /** @param {number} limit */
  const countUnfinished = (limit) =>
    typeof unfinished === "string"
      ? countOf(client, `(SELECT FROM ${unfinished} LIMIT ${limit}) AS jobs`)
      : unfinished();

  /** @param {number} left */
  async function enqueueAll(left) {
    if (batch === 1 && enqueue) {
      return inParallel(concurrency, async () => {
        while (left-- > 0) await enqueue(payload);
      });
    }
    for (; left > 0; left -= batch) await enqueueMany(Array(Math.min(left, batch)).fill(payload));
  }

  return async (count) => {
    const enqueuing = await secondsFor(() => enqueueAll(count));
    assert.equal(await countUnfinished(count + 1), count, "enqueued jobs");
    if (table) await client.query(`VACUUM ANALYZE ${table}`);
    unhandled = count;
    const finished = once(handler, "finished");
    const started = start();
    const working = await secondsFor(async () => {
      await Promise.all([started, finished]);
      while ((await countUnfinished(1)) > 0);
    });
    const stop = await started;
    await stop();
    assert.equal(unhandled, 0, "jobs handled twice");
    return count / ((drainOnly ? 0 : enqueuing) + working);
  };
}

/**
 * It keeps no finished jobs and few events, which is quicker than its defaults.
 * @type {(setting: Setting, connection: any, backend?: any, table?: string) => Promise<import("./common.js").Trial>}
 */
async function bullmq(setting, connection, backend, table) {
  const { Queue, Worker } = await import("bullmq");
  const options = { connection, defaultJobOptions: { removeOnComplete: true }, streams: { events: { maxLen: 100 } } };
  const queue = new Queue("q", options, backend);
  await queue.waitUntilReady();
  return timed(setting, {
    enqueue: (data) => queue.add("job", data),
    enqueueMany: (payloads) => queue.addBulk(payloads.map((data) => ({ name: "job", data }))),
    async start() {
      // On PostgreSQL each handler needs a connection, and more than its pool has would only wait.
      const concurrency = backend ? connection.max : setting.concurrency;
      const worker = new Worker("q", async (job) => handle(job.data), { connection, concurrency }, backend);
      return () => worker.close();
    },
    unfinished: () => queue.getJobCountByTypes("waiting", "active"),
    table,
  });
}

/** @type {Record<string, import("./common.js").System>} */
export const systems = {
  async capstan(setting) {
    const app = openCapstan(setting.url);
    const task = app.task("job", handle);
    return timed(setting, {
      enqueue: (payload) => task.enqueue(payload),
      enqueueMany: (payloads) => task.enqueueMany(payloads),
      async start() {
        const worker = app.worker({ concurrency: setting.concurrency });
        await worker.start();
        return () => worker.stop();
      },
      unfinished: "capstan.jobs",
      // Beside Redis, which has no such chore, it gets no help either.
      table: setting.redis ? undefined : "capstan.entry",
    });
  },

  "BullMQ on Redis": (setting) =>
    bullmq(setting, { host: process.env.REDIS_HOST, port: setting.redis, password: process.env.REDIS_PASSWORD }),

  async "BullMQ on PostgreSQL"(setting) {
    const { createPostgresBackend } = await import("bullmq");
    const connection = { connectionString: setting.url, migrate: true, max: 10 };
    return bullmq(setting, connection, createPostgresBackend, "bullmq.job");
  },

  // Its local queue and batched completion are off by default, and make it many times faster.
  async "graphile-worker"(setting) {
    const { graphile, logger } = await quietGraphile();
    const worker = {
      connectionString: setting.url,
      concurrentJobs: 24,
      maxPoolSize: 25,
      localQueue: { size: setting.concurrency },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    };
    const utils = await graphile.makeWorkerUtils({ connectionString: setting.url, logger });
    await utils.migrate();
    return timed(setting, {
      enqueueMany: (payloads) => utils.addJobs(payloads.map((payload) => ({ identifier: "job", payload }))),
      async start() {
        const runner = await graphile.run({ preset: { worker }, logger, taskList: { job: handle }, crontab: "#" });
        return () => runner.stop();
      },
      unfinished: "graphile_worker._private_jobs",
      table: "graphile_worker._private_jobs",
    });
  },

  // work() sleeps between fetches, so a loop of fetch() and complete() is faster.
  async "pg-boss"(setting) {
    const { PgBoss } = await import("pg-boss");
    const boss = new PgBoss({ connectionString: setting.url, supervise: false, schedule: false });
    await boss.start();
    await boss.createQueue("q");
    const options = { batchSize: setting.concurrency };
    async function work() {
      for (let jobs; (jobs = await boss.fetch("q", options)).length > 0;) {
        for (const job of jobs) handle(job.data);
        const ids = jobs.map((job) => job.id);
        await boss.complete("q", ids);
      }
    }
    return timed(setting, {
      enqueueMany: (payloads) =>
        boss.insert(
          "q",
          payloads.map((data) => ({ data })),
        ),
      async start() {
        await inParallel(4, work);
        return () => boss.deleteAllJobs();
      },
      unfinished: "pgboss.job WHERE state < 'completed'",
      table: "pgboss.job",
    });
  },
};
