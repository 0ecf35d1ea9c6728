import pg from "pg";
import { ignore } from "../async.js";
import type { Parameter, Row } from "./statements.js";

const undescribed = new WeakMap<pg.Connection, pg.Connection>();

/** The same connection, but that it never asks for a result's columns, which cost more to send and read than a row. */
function withoutDescribe(connection: pg.Connection): pg.Connection {
  let view = undescribed.get(connection);
  if (!view) undescribed.set(connection, (view = Object.create(connection, { describe: { value: ignore } })));
  return view!;
}

/** A query whose rows stay as the server sent them, untouched by any type parser that the application has set. */
class TextQuery extends pg.Query {
  name: string | undefined;
  query_timeout: number | undefined;
  callback: ((error: unknown) => void) | undefined;
  readonly textRows: Row[] = [];

  override submit = (connection: pg.Connection): void => pg.Query.prototype.submit.call(this, withoutDescribe(connection));

  handleRowDescription(): void {}

  handleCommandComplete(): void {}

  handleDataRow({ fields }: { fields: Row }): void {
    this.textRows.push(fields);
  }
}

/** With a name, the statement is prepared once on each connection. */
export function queryText(
  client: pg.ClientBase,
  text: string,
  values: Parameter[],
  name: string | undefined,
  timeout: number | undefined,
): Promise<Row[]> {
  return new Promise((resolve, reject) => {
    const query = new TextQuery(text, values);
    query.name = name;
    query.query_timeout = timeout;
    query.callback = (error) => (error ? reject(error) : resolve(query.textRows));
    client.query(query);
  });
}
