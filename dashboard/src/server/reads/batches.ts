import type { Transaction } from "../database.js";
import { found, type Query, required } from "../input.js";
import { type Columns, PAGE_SIZE } from "./rows.js";

type Batch = Columns<"batches", "batch" | "sealed" | "created_at", "finished_at" | "finish_job_id"> &
  Record<"total" | "unfinished" | "succeeded" | "failed" | "cancelled", number>;

const COLUMNS = `batch, sealed, created_at, finished_at, finish_job_id, total::float8, unfinished::float8,
  succeeded::float8, failed::float8, cancelled::float8`;

export async function batches(db: Transaction, { search = "", page = "0" }: Query) {
  const rows = await db.rows<Batch>(
    `SELECT ${COLUMNS} FROM capstan.batches WHERE strpos(lower(batch), lower($1)) > 0
     ORDER BY created_at DESC, batch LIMIT ${PAGE_SIZE + 1} OFFSET $2::int * ${PAGE_SIZE}`,
    ...[search, page],
  );
  return { rows: rows.slice(0, PAGE_SIZE), hasMore: rows.length > PAGE_SIZE };
}

export async function batch(db: Transaction, query: Query) {
  const name = required(query, "name");
  const [row] = await db.rows<Batch>(`SELECT ${COLUMNS} FROM capstan.batches WHERE batch = $1`, name);
  return found(row, `batch "${name}"`);
}

/** Apart from the counts, since it reads every job. */
export async function batchQueues(db: Transaction, query: Query) {
  const text = "SELECT DISTINCT queue FROM capstan.jobs WHERE batch = $1 ORDER BY queue";
  return (await db.rows<{ queue: string }>(text, required(query, "name"))).map((row) => row.queue);
}
