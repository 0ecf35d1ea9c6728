// A pool of node-postgres, with prepared statements and this package's errors.
import { createHash } from "node:crypto";
import pg from "pg";
import { ignore, Semaphore, unlessAborted } from "../async.js";
import { CapstanError } from "../errors.js";
import type { Queryable } from "./connections.js";
import { ConnectionError, sqlstateOf, translate } from "./faults.js";
import type { Parameter, Row } from "./statements.js";

export interface QueryOptions {
  /** Gives up on a server that has not answered in this many milliseconds, as after a failover. */
  timeout?: number;
  /** Ends the statement by closing its connection. */
  signal?: AbortSignal;
  /** The access level that the statement needs, for the message if it is refused. */
  level?: string;
}

const TEXT_ARRAY = 1009;
const parseArray = pg.types.getTypeParser(TEXT_ARRAY as number) as (text: string) => unknown;
const asText = (text: string) => text;
const TYPES = { getTypeParser: (oid: number) => (oid === TEXT_ARRAY ? parseArray : asText) } as pg.CustomTypesConfig;

// What a pooler in transaction mode makes of a prepared statement, before anything has run.
const STATEMENT_IS_ELSEWHERE = /^(26000|42P05)/;
const READ_ONLY = "25006";
const STALE_PLAN = "0A000";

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

  private constructor(
    private readonly pool: pg.Pool,
    private readonly isOwn: boolean,
  ) {
    // Handlers that hold a transaction may need another connection before they can finish.
    this.#transactions = new Semaphore(Math.max(1, pool.options.max - 2));
  }

  static open(config: pg.PoolConfig): Pool {
    const defaults = { keepAlive: true, keepAliveInitialDelayMillis: 10_000, connectionTimeoutMillis: 10_000 };
    const pool = new pg.Pool({ ...defaults, fallback_application_name: "pg-capstan", ...config });
    pool.on("error", ignore); // An idle connection broke, and the pool has dropped it.
    return new Pool(pool, true);
  }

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
    const client = await this.#connect();
    const name = this.#preparesStatements ? nameOf(text) : undefined;
    const hangUp = () => void (client as pg.PoolClient & pg.Client).end();
    let isSpoilt = false;
    signal?.addEventListener("abort", hangUp);
    try {
      signal?.throwIfAborted();
      const query = { name, text, values, rowMode: "array" as const, types: TYPES, query_timeout: timeout };
      return (await client.query<Row>(query)).rows;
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
      this.#release(client, isSpoilt);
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
    if (this.isOwn && !this.pool.ending) await this.pool.end();
  }

  async #connect(): Promise<pg.PoolClient> {
    if (this.pool.ending) throw new CapstanError("the connection pool has been closed");
    let client: pg.PoolClient | undefined;
    try {
      client = await this.pool.connect();
      client.on("error", ignore); // The query reports it. Without a listener it would end the process.
      if (this.prepare) await this.prepare(client);
    } catch (error) {
      if (client) this.#release(client, true);
      throw new ConnectionError(error, false);
    }
    this.hasConnected = true;
    return client;
  }

  #release(client: pg.PoolClient, isSpoilt: boolean): void {
    client.release(isSpoilt);
    if (!isSpoilt) client.off("error", ignore);
  }
}
