// Running a statement on a connection or transaction of the caller's, whichever library it comes from.
import type { Parameter, Row } from "./statements.js";

/** A node-postgres client. Inside a transaction of this package it is a `pg.PoolClient`. */
export interface Queryable {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- As node-postgres types its rows.
  query<R = any>(text: string, values?: unknown[]): Promise<{ rows: R[]; rowCount: number | null }>;
}

type Method = (...args: never[]) => unknown;

/** A client, pool or transaction of node-postgres, postgres.js, Drizzle, Kysely, Knex or Prisma. */
export type Connection =
  | { query: Method }
  | { unsafe: Method }
  | { _: { session: object } }
  | { executeQuery: Method }
  | { raw: Method }
  | { $queryRawUnsafe: Method };

export interface CallOptions {
  /** Makes the call part of this transaction. It is then never repeated. */
  connection?: Connection | undefined;
}

type Rows = Record<string, string | null>[];

interface Drivers {
  $queryRawUnsafe?(text: string, ...values: Parameter[]): Promise<Rows>;
  unsafe?(text: string, values: Parameter[]): Promise<Rows>;
  executeQuery?(query: object): Promise<{ rows: Rows }>;
  raw?(text: string, values: Parameter[]): Promise<{ rows: Rows }>;
  query?(text: string, values: Parameter[]): Promise<{ rows: Rows }>;
  _?: { session?: { client?: Drivers } };
}

async function rowsFrom(it: Drivers, text: string, values: Parameter[]): Promise<Rows> {
  if (typeof it.$queryRawUnsafe === "function") return it.$queryRawUnsafe(text, ...values);
  if (typeof it.unsafe === "function") return it.unsafe(text, values);
  if (typeof it.executeQuery === "function") {
    const query = { kind: "RawNode", sqlFragments: [text], parameters: [] };
    return (await it.executeQuery({ sql: text, parameters: values, query, queryId: { queryId: "capstan" } })).rows;
  }
  if (typeof it.raw === "function") return (await it.raw(text.replace(/\$\d+/g, "?"), values)).rows;
  if (typeof it.query === "function") return (await it.query(text, values)).rows;
  if (it._?.session?.client) return rowsFrom(it._.session.client, text, values); // Drizzle's own driver.
  throw new TypeError("connection must come from node-postgres, postgres.js, Drizzle, Kysely, Knex or Prisma");
}

export async function queryOn(connection: Connection, text: string, values: Parameter[]): Promise<Row[]> {
  return Array.from(await rowsFrom(Object(connection) as Drivers, text, values), (row) => Object.values(row));
}
