// What the workloads share.
import { Capstan, createLogger } from "pg-capstan";

/**
 * @typedef {object} Setting
 * @property {string} url
 * @property {import("pg").Client} client
 * @property {Record<string, unknown>} payload
 * @property {number} concurrency How many handlers run at once, and how many callers enqueue singly.
 * @property {number} batch How many jobs a call enqueues.
 * @property {boolean} [drainOnly] Leaves the enqueueing out of the time.
 * @property {number} [redis] Its port.
 */

/** @typedef {(count: number) => Promise<number>} Trial */
/** @typedef {(setting: Setting) => Promise<Trial>} System */

/** @param {() => Promise<unknown>} work */
export async function secondsFor(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** @type {(loops: number, body: () => Promise<unknown>) => Promise<unknown>} */
export function inParallel(loops, body) {
  return Promise.all(Array.from({ length: loops }, body));
}

/** @type {(client: import("pg").Client, rows: string) => Promise<number>} */
export async function countOf(client, rows) {
  return Number((await client.query(`SELECT count(*) FROM ${rows}`)).rows[0].count);
}

/** @param {string} url */
export const openCapstan = (url) => new Capstan({ database: url, logger: createLogger({ level: "warn" }) });

/** graphile-worker with its log silenced, since by default it prints a line for every job. */
export async function quietGraphile() {
  const graphile = await import("graphile-worker");
  const logger = new graphile.Logger(() => (level, message) => {
    if (level === "error") console.error(message);
  });
  return { graphile, logger };
}
