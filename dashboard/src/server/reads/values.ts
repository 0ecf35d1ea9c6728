// One JSON value, which may be many megabytes: its start for the screen, or all of it as a file.
import type { Transaction } from "../database.js";
import { chosen, found, type Query, required } from "../input.js";

const SHOWN_CHARACTERS = 30_000;

const ofJob = (column: string) =>
  `SELECT ${column} FROM capstan.jobs WHERE id = $1 AND coalesce(consumer_group, '') = $2`;
const ofWorkflow = (column: string) => `SELECT ${column} FROM capstan.workflows WHERE workflow_id = $1 AND $2 = ''`;
const ofPart = (column: string, view: string, key: string) =>
  `SELECT ${column} FROM capstan.${view} WHERE workflow_id = $1 AND ${key} = $2`;

const SOURCES = {
  payload: ofJob("payload"),
  result: ofJob("result"),
  metadata: ofJob("metadata"),
  input: ofWorkflow("input"),
  output: ofWorkflow("output"),
  error: ofWorkflow("error"),
  attributes: ofWorkflow("attributes"),
  "step-output": ofPart("output", "workflow_steps", "step_id"),
  "step-error": ofPart("error", "workflow_steps", "step_id"),
  message: ofPart("message", "workflow_messages", "message_id"),
  event: ofPart("value", "workflow_events", "key"),
};

export type ValueSource = keyof typeof SOURCES;

async function select<Row>(db: Transaction, query: Query, columns: string): Promise<Row> {
  const source = chosen(SOURCES, required(query, "of"), "kind of value");
  const [row] = await db.rows<Row>(
    `WITH it AS MATERIALIZED (SELECT coalesce(value::text, 'null') AS text FROM (${source}) AS source (value))
     SELECT ${columns} FROM it`,
    ...[required(query, "id"), query.part ?? ""],
  );
  return found(row, "such value any more");
}

export const value = (db: Transaction, query: Query) =>
  select<{ text: string; bytes: number; is_cut: boolean }>(
    db,
    query,
    `left(text, ${SHOWN_CHARACTERS}) AS text, octet_length(text) AS bytes,
     octet_length(left(text, ${SHOWN_CHARACTERS})) < octet_length(text) AS is_cut`,
  );

export const wholeValue = async (db: Transaction, query: Query): Promise<string> =>
  (await select<{ text: string }>(db, query, "text")).text;
