import type { Transaction } from "../database.js";
import { found, type Query, required } from "../input.js";
import { type AllColumns, type Columns, PAGE_SIZE, preview, toPage } from "./rows.js";

type Sure = "id" | "queue" | "state" | "attempts" | "max_attempts" | "priority" | "enqueued_at" | "cancelled";
type Listed = Columns<
  "jobs",
  Sure,
  "consumer_group" | "name" | "partition_key" | "payload" | "last_error" | "run_at" | "claimed_at" | "finished_at"
> & { cursor: string; payload_bytes: number; truncated: boolean; is_waiting: boolean };

const COMMON = `id, queue, consumer_group, state, name, attempts, max_attempts, priority, partition_key, enqueued_at,
  run_at, claimed_at, finished_at, cancelled`;

export async function jobs(db: Transaction, query: Query) {
  const rows = await db.rows<Listed>(
    `SELECT cursor, ${COMMON}, left(split_part(last_error, E'\\n', 1), 200) AS last_error, payload_bytes, truncated,
            CASE WHEN truncated THEN payload #>> '{}' ELSE payload::text END AS payload,
            waiting_for IS NOT NULL AS is_waiting
     FROM capstan.queue_jobs($1, state => $2, filter => $3, after => $4, max_jobs => ${PAGE_SIZE}, max_payload_bytes => 200)`,
    ...[required(query, "queue"), query.state || null, query.filter || null, query.after || null],
  );
  return toPage(rows, (row) => row.id !== null);
}

export async function failures(db: Transaction, query: Query) {
  type Cause = { name: string | null; cause: string; jobs: number; first_at: Date; last_at: Date; last_id: string };
  const rows = await db.rows<Cause & { filter: string; is_partial: boolean }>(
    `SELECT name, cause, jobs::float8, first_at, last_at, last_id, filter, cursor IS NOT NULL AS is_partial
     FROM capstan.queue_failures($1, filter => $2, max_jobs => 20000) WHERE jobs > 0 LIMIT 100`,
    ...[required(query, "queue"), query.filter || null],
  );
  return { causes: rows, isPartial: rows.some((row) => row.is_partial) };
}

type Job = AllColumns<"jobs", Sure, "payload" | "result" | "metadata" | "waiting_for"> & {
  waiting_for: string[] | null;
  waits_for: number;
  has_result: boolean;
  has_metadata: boolean;
};

export interface Attempt {
  attempt: number;
  worker: string | null;
  started_at: Date | null;
  finished_at: Date | null;
  outcome: string | null;
  error: string | null;
}

export async function job(db: Transaction, query: Query) {
  const id = required(query, "id");
  const isId = /^\d{1,19}$/.test(id) && BigInt(id) < 2n ** 63n;
  const copies = await db.rows<Job>(
    `SELECT ${COMMON}, left(last_error, 20000) AS last_error, dedup_key, worker, lease_expires_at, expires_at, timeout,
            lease_duration, order_key, batch, holds_line, ${preview("progress")} AS progress,
            waiting_for[:50]::text[] AS waiting_for, coalesce(cardinality(waiting_for), 0) AS waits_for,
            result IS NOT NULL AS has_result, metadata IS NOT NULL AS has_metadata
     FROM capstan.jobs WHERE id = $1 ORDER BY consumer_group`,
    isId ? id : null,
  );
  const copy = found(
    copies.find((it) => it.consumer_group === query.group) ?? copies[0],
    `job ${id}`,
    "A job that succeeds is deleted, unless it has a result or its queue sets done_retention.",
  );
  const attempts = await db.rows<Attempt>(
    `SELECT attempt, worker, started_at, finished_at, outcome, left(error, 20000) AS error
     FROM capstan.queue_attempts($1, consumer_group => $2)`,
    ...[id, copy.consumer_group],
  );
  return { ...copy, history: attempts, groups: copies.flatMap((it) => it.consumer_group ?? []) };
}
