// A few connections for one login, shared by all its requests. Each request is one transaction with a timeout.
import pg from "pg";
import { Capstan, type SqlApi } from "pg-capstan";
import { parseIntoClientConfig } from "pg-connection-string";
import type { CommonOptions } from "./options.js";
import { databaseDown, Problem, sqlstateOf } from "./problems.js";

const CONNECTIONS = 4;
const DEFAULT_TIMEOUT = 10_000;
const PATIENCE_WITH_A_SILENT_SERVER = 5000;

const { INTERVAL, JSONB } = pg.types.builtins;
const parseInterval = pg.types.getTypeParser(INTERVAL) as (text: string) => Record<string, number | undefined>;

function toMilliseconds(text: string): number {
  const {
    years = 0,
    months = 0,
    days = 0,
    hours = 0,
    minutes = 0,
    seconds = 0,
    milliseconds = 0,
  } = parseInterval(text);
  return ((((years * 365 + months * 30 + days) * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000 + milliseconds;
}

// JSON stays text all the way to the screen, so that its numbers keep every digit. The host may have set its own
// parser for bigint.
const types = new pg.TypeOverrides();
types.setTypeParser(JSONB, String);
types.setTypeParser(pg.types.builtins.INT8, String);
types.setTypeParser(INTERVAL, toMilliseconds);

export function settingsOf({ database = {} }: CommonOptions): pg.PoolConfig {
  const { connectionString, ...settings }: pg.PoolConfig =
    typeof database === "string" ? { connectionString: database } : database;
  if ("connect" in settings) throw new TypeError("database takes a URL or a pool's settings, not a pool");
  const fromUrl = connectionString ? parseIntoClientConfig(connectionString) : {};
  return { fallback_application_name: "pg-capstan-dashboard", ...settings, ...fromUrl };
}

export class Transaction {
  constructor(
    readonly connection: pg.PoolClient,
    readonly sql: SqlApi,
  ) {}

  async rows<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return (await this.connection.query({ text, values, types })).rows as Row[];
  }

  /** For a query that always has a row. */
  async row<Row>(text: string, ...values: unknown[]): Promise<Row> {
    return (await this.rows<Row>(text, ...values))[0]!;
  }

  /** For the part of a screen that takes a higher level than the rest. */
  async ifAllowed<T>(read: () => Promise<T>): Promise<T | null> {
    await this.connection.query("SAVEPOINT optional");
    try {
      return await read();
    } catch (error) {
      if (sqlstateOf(error) !== "42501") throw error;
      await this.connection.query("ROLLBACK TO optional");
      return null;
    }
  }
}

const ignore = () => undefined;

export class Database {
  readonly #pool: pg.Pool;
  readonly #client: Capstan;
  readonly #timeout: number;

  constructor(settings: pg.PoolConfig, timeout = DEFAULT_TIMEOUT) {
    if (!(timeout >= 1 && timeout < 2 ** 30)) throw new TypeError("the query timeout must be a positive number");
    this.#timeout = Math.round(timeout);
    this.#pool = new pg.Pool({
      max: CONNECTIONS,
      allowExitOnIdle: true,
      connectionTimeoutMillis: this.#timeout + PATIENCE_WITH_A_SILENT_SERVER,
      query_timeout: this.#timeout + PATIENCE_WITH_A_SILENT_SERVER,
      // So that a changed password, or NOLOGIN, soon ends the sessions of that role.
      maxLifetimeSeconds: 60,
      ...settings,
    });
    this.#pool.on("error", ignore); // An idle connection broke, and the pool has dropped it.
    this.#pool.on("connect", (connection) => connection.on("error", ignore)); // Its query reports it.
    this.#client = new Capstan({ database: this.#pool });
  }

  async transaction<T>(
    { role, writes = false }: { role?: string | undefined; writes?: boolean },
    body: (transaction: Transaction) => Promise<T>,
  ): Promise<T> {
    const connection = await this.#pool.connect().catch((error: unknown) => {
      throw sqlstateOf(error).startsWith("28") ? this.refusedLogin(error) : databaseDown(error);
    });
    let isBroken = false;
    try {
      // set_config would read "none" as the role that connected.
      if (role === "none" || role === "") throw new Problem("forbidden", `"${role}" is not a role`);
      await connection.query(
        `BEGIN ISOLATION LEVEL READ COMMITTED ${writes ? "" : "READ ONLY"};
         SET LOCAL statement_timeout = ${this.#timeout}; SET LOCAL jit = off;
         SET LOCAL datestyle = iso; SET LOCAL intervalstyle = postgres;
         ${role === undefined ? "" : `SET LOCAL ROLE ${pg.escapeIdentifier(role)}`}`,
      );
      const result = await body(new Transaction(connection, this.#client.sql));
      await connection.query("COMMIT");
      return result;
    } catch (error) {
      isBroken = await connection.query("ROLLBACK").then(
        () => false,
        () => true,
      );
      throw isBroken ? databaseDown(error) : error;
    } finally {
      connection.release(isBroken);
    }
  }

  protected refusedLogin(error: unknown): Problem {
    return databaseDown(error);
  }

  async close(): Promise<void> {
    await this.#client.close();
    await this.#pool.end();
  }
}
