// What the workloads share.

/**
 * @typedef {object} Setting
 * @property {string} url
 * @property {import("pg").Client} client
 * @property {Record<string, unknown>} payload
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

/** graphile-worker with its log silenced, since by default it prints a line for every job. */
export async function quietGraphile() {
  const graphile = await import("graphile-worker");
  const logger = new graphile.Logger(() => (level, message) => {
    if (level === "error") console.error(message);
  });
  return { graphile, logger };
}
