import pg from "pg";
import type { Parameter, Row } from "./statements.js";

/** A query whose rows stay as the server sent them, untouched by any type parser that the application has set. */
class TextQuery extends pg.Query {
  name: string | undefined;
  query_timeout: number | undefined;
  callback: ((error: unknown) => void) | undefined;
  readonly textRows: Row[] = [];

  handleRowDescription(): void {}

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
