// A pool of node-postgres, with prepared statements and this package's errors.
import { createHash } from "node:crypto";
import { clearTimeout, setTimeout } from "node:timers";
import pg from "pg";
import { ignore, Semaphore, unlessAborted } from "../async.js";
import { CapstanError } from "../errors.js";
import type { Queryable } from "./connections.js";
import { ConnectionError, sqlstateOf, translate } from "./faults.js";
import type { Parameter, Row } from "./statements.js";
import { queryText } from "./text-query.js";

export interface QueryOptions {
  /** Gives up on a server that has not answered in this many milliseconds, as after a failover. */
  timeout?: number;
  /** Ends the statement by closing its connection. */
  signal?: AbortSignal;
  /** The access level that the statement needs, for the message if it is refused. */
  level?: string;
}

// What a pooler in transaction mode makes of a prepared statement, before anything has run.
const STATEMENT_IS_ELSEWHERE = /^(26000|42P05)/;
const READ_ONLY = "25006";
const STALE_PLAN = "0A000";
// Going through the pool costs a tenth of a quick call, so a connection is kept this long for the next.
const KEEP_MS = 5;

const names = new Map<string, string>();

// Named after its text, so that a statement which another process left on a pooled connection is the same one.
function nameOf(text: string): string {
  let name = names.get(text);
  if (!name) names.set(text, (name = `capstan_${createHash("sha256").update(text).digest("hex").slice(0, 24)}`));
  return name;
}

export class Pool {
  hasConnected = false;
  /** Runs on each connection before it is used. */
  prepare: ((client: Queryable) => Promise<unknown>) | undefined;
  #preparesStatements = true;
  readonly #transactions: Semaphore;
  readonly #kept: pg.PoolClient[] = [];
  #keeping: NodeJS.Timeout | undefined;

  private constructor(
    private readonly pool: pg.Pool,
    private readonly isOwn: boolean,
  ) {
    // Handlers that hold a transaction may need another connection before they can finish.
    this.#transactions = new Semaphore(Math.max(1, pool.options.max - 2));
  }

  /** @internal */
  static open(config: pg.PoolConfig): Pool {
    const defaults = { keepAlive: true, keepAliveInitialDelayMillis: 10_000, connectionTimeoutMillis: 10_000 };
    const pool = new pg.Pool({ ...defaults, fallback_application_name: "pg-capstan", ...config });
    pool.on("error", ignore); // An idle connection broke, and the pool has dropped it.
    return new Pool(pool, true);
  }

  /** @internal */
  static borrow(pool: pg.Pool): Pool {
    return new Pool(pool, false);
  }

  /** A pool of the package's own, whose connections are made and set up like this one's. */
  sibling(max: number): Pool {
    const { options } = this.pool;
    const sibling = Pool.open({ ...options, password: options.password, max, min: 0, allowExitOnIdle: true });
    for (const listener of this.pool.listeners("connect")) sibling.pool.on("connect", listener as () => void);
    return sibling;
  }

  async query(text: string, values: Parameter[], options: QueryOptions = {}): Promise<Row[]> {
    const { timeout, signal, level = "admin" } = options;
    const client = this.#kept.pop() ?? (await this.#connect());
    const name = this.#preparesStatements ? nameOf(text) : undefined;
    const hangUp = () => void (client as pg.PoolClient & pg.Client).end();
    let isSpoilt = false;
    signal?.addEventListener("abort", hangUp);
    try {
      signal?.throwIfAborted();
      return await queryText(client, text, values, name, timeout);
    } catch (cause) {
      const code = sqlstateOf(cause);
      if (!name || !STATEMENT_IS_ELSEWHERE.test(code)) {
        const role = (client as pg.PoolClient & pg.Client).user?.replaceAll("'", "''");
        const error = translate(cause, `'${role}', '${level}'`);
        // After a failover, a new connection may reach the new primary.
        isSpoilt = error instanceof ConnectionError || code === READ_ONLY || code === STALE_PLAN;
        throw error;
      }
      this.#preparesStatements = false;
    } finally {
      signal?.removeEventListener("abort", hangUp);
      if (isSpoilt || signal?.aborted || !this.#keep(client)) this.#release(client, isSpoilt);
    }
    return this.query(text, values, options);
  }

  /**
   * Raises what the body raised, or a ConnectionError if the transaction's own connection broke. The signal closes the
   * connection, so that a body which runs on can write nothing more.
   */
  transaction<T>(body: (client: Queryable) => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.#transactions.run(async () => {
      const client = await this.#connect();
      let isSpoilt = true;
      try {
        await client.query("BEGIN");
        signal.throwIfAborted();
        const result = await unlessAborted(body(client), signal);
        await client.query("COMMIT");
        isSpoilt = false;
        return result;
      } catch (error) {
        signal.throwIfAborted();
        const isBroken = await client.query("ROLLBACK").then(
          () => false,
          () => true,
        );
        isSpoilt = isBroken || sqlstateOf(error) === READ_ONLY;
        throw isBroken ? new ConnectionError(error, true) : error;
      } finally {
        this.#release(client, isSpoilt);
      }
    });
  }

  async close(): Promise<void> {
    this.#releaseKept();
    if (this.isOwn && !this.pool.ending) await this.pool.end();
  }

  #keep(client: pg.PoolClient): boolean {
    if (!this.isOwn || this.prepare || this.pool.ending || this.pool.waitingCount > 0) return false;
    this.#kept.push(client);
    this.#keeping ??= setTimeout(this.#releaseKept, KEEP_MS);
    return true;
  }

  readonly #releaseKept = (): void => {
    clearTimeout(this.#keeping);
    this.#keeping = undefined;
    for (const client of this.#kept.splice(0)) this.#release(client, false);
  };

  async #connect(): Promise<pg.PoolClient> {
    if (this.pool.ending) throw new CapstanError("the connection pool has been closed");
    let client: pg.PoolClient | undefined;
    try {
      client = await this.#checkOut();
      if (this.prepare) await this.prepare(client);
    } catch (error) {
      if (client) this.#release(client, true);
      throw new ConnectionError(error, false);
    }
    this.hasConnected = true;
    return client;
  }

  /** An error that nothing listens to ends the process, and one can arrive in the packet that completes the login. */
  #checkOut(): Promise<pg.PoolClient> {
    return new Promise((resolve, reject) => {
      // The query, if there is one, reports it. The pool drops a broken connection when it comes back.
      this.pool.connect((error, client) => (client ? resolve(client.on("error", this.#releaseKept)) : reject(error)));
    });
  }

  #release(client: pg.PoolClient, isSpoilt: boolean): void {
    client.release(isSpoilt);
    client.off("error", this.#releaseKept);
  }
}
