// Connections, prepared statements, and the sharing of one round trip among concurrent calls.
import pg from "pg";

/** @typedef {{ name: string, text: string }} Statement A name makes pg prepare it once per connection. */

const MAX_BATCH = 1000;
const MAX_BATCHES_IN_FLIGHT = 2;

/**
 * A pool that outlives a server restart, which by default would end the process.
 * @param {pg.PoolConfig | undefined} config
 */
export function openPool(config) {
  const pool = new pg.Pool(config);
  pool.on("error", (error) => console.error(`idle connection lost: ${error.message}`));
  pool.on("connect", (client) => client.on("error", () => {})); // Its next query reports it.
  return pool;
}

/** @param {unknown} error */
export function sqlstate(error) {
  return error instanceof pg.DatabaseError ? (error.code ?? "") : "";
}

/**
 * Turns a function of many items into a function of one. Calls made in the same turn of the event
 * loop, or while the server is busy, travel together; a lone call waits for no timer.
 * @template Item, Result
 * @param {(items: Item[]) => Promise<(Result | Promise<Result>)[]>} send
 * @returns {(item: Item) => Promise<Result>}
 */
export function coalesce(send) {
  /** @type {{ item: Item, resolve: (result: Result | Promise<Result>) => void, reject: (error: unknown) => void }[]} */
  const waiting = [];
  let inFlight = 0;

  async function flush() {
    while (waiting.length > 0 && inFlight < MAX_BATCHES_IN_FLIGHT) {
      const batch = waiting.splice(0, MAX_BATCH);
      inFlight++;
      try {
        const results = await send(batch.map((call) => call.item));
        batch.forEach((call, index) => call.resolve(results[index]));
      } catch (error) {
        batch.forEach((call) => call.reject(error));
      }
      inFlight--;
    }
  }

  return (item) =>
    new Promise((resolve, reject) => {
      if (waiting.push({ item, resolve, reject }) === 1) setImmediate(flush);
    });
}

/**
 * Coalesces calls of a SQL function that is safe to repeat. Each takes its arguments as JSON text,
 * which `call` reads from `args`, and resolves to its row, if any, once that is committed.
 * @param {pg.Pool} pool
 * @param {string} name
 * @param {string} call
 * @returns {(args: string) => Promise<any>}
 */
export function coalesceCalls(pool, name, call) {
  const text = `
    SELECT position::integer, result.*
    FROM jsonb_array_elements($1) WITH ORDINALITY AS calls (args, position), LATERAL ${call} AS result
    WHERE (SELECT set_config('lock_timeout', $2, true)) IS NOT NULL`;

  /** @type {(calls: string[], lockTimeout: string) => Promise<any[]>} */
  async function send(calls, lockTimeout) {
    const { rows } = await pool.query({ name, text }, [`[${calls}]`, lockTimeout]);
    const results = new Array(calls.length);
    for (const row of rows) results[row.position - 1] = row;
    return results;
  }

  // A batch fails as a whole, and holds the locks of many workflows. So it gives up quickly, and
  // its calls go again one by one: a refused or blocked workflow then troubles no other.
  return coalesce((/** @type {string[]} */ calls) =>
    send(calls, "50ms").catch(() => calls.map(async (args) => (await send([args], "0"))[0])),
  );
}
