import type { Transaction } from "../database.js";
import { found, type Query, required } from "../input.js";
import type { Attempt } from "./jobs.js";
import { type AllColumns, type Columns, PAGE_SIZE, preview, toPage } from "./rows.js";

type Sure = "workflow_id" | "name" | "status" | "queue" | "created_at";
type Listed = Columns<"workflows", Sure, "finished_at" | "partition_key" | "waiting_for" | "error">;

const STEPS_A_PAGE = 100;
const MOST_SHOWN = 100;
const ENTRIES_A_PAGE = 500;

const headline = (column: string) =>
  `CASE WHEN pg_column_size(${column}) > 32768 THEN '(a large error)'
   ELSE left(coalesce(${column} ->> 'message', ${column} #>> '{}'), 300) END`;

// A workflow may wait for thousands of things at once.
const WAITS = `(SELECT jsonb_agg(w - 'workflow_ids' || jsonb_strip_nulls(jsonb_build_object(
    'workflow_ids', jsonb_path_query_array(w, '$.workflow_ids[0 to 4]'), 'count', jsonb_array_length(w -> 'workflow_ids'))))
  FROM jsonb_path_query(waiting_for, '$[0 to 19]') AS w)`;

export async function workflows(db: Transaction, query: Query) {
  const rows = await db.rows<Listed & { cursor: string }>(
    `SELECT cursor, workflow_id, name, status, queue, created_at, finished_at, partition_key,
            ${WAITS} AS waiting_for, ${headline("error")} AS error
     FROM capstan.workflow_list(status => $1, filter => $2, after => $3, max_workflows => ${PAGE_SIZE}, max_payload_bytes => 0)`,
    ...[query.status || null, query.filter || null, query.after || null],
  );
  return toPage(rows, (row) => row.workflow_id !== null);
}

type Workflow = AllColumns<"workflows", Sure, "input" | "output" | "metadata" | "attributes"> &
  Record<"has_output" | "has_attributes", boolean> & { waits: number };

export async function workflow(db: Transaction, query: Query) {
  const id = required(query, "id");
  const [row] = await db.rows<Workflow>(
    `SELECT workflow_id, name, status, queue, attempts, max_attempts, worker, app, app_version, parent_id, forked_from,
            schedule, created_at, started_at, deadline, finished_at, run_at, priority, partition_key, cancel_reason,
            ${WAITS} AS waiting_for, coalesce(jsonb_array_length(waiting_for), 0) AS waits, ${headline("error")} AS error,
            output IS NOT NULL AS has_output, attributes IS NOT NULL AS has_attributes
     FROM capstan.workflows WHERE workflow_id = $1`,
    id,
  );
  const it = found(row, `workflow "${id}"`, "It may have been deleted after its queue's workflow_retention.");
  const messages = await db.rows<
    Columns<"workflow_messages", "message_id" | "message" | "sent_at", "topic" | "consumed_step">
  >(
    `SELECT message_id, topic, ${preview("message")} AS message, sent_at, consumed_step
     FROM (SELECT * FROM capstan.workflow_messages WHERE workflow_id = $1 ORDER BY message_id DESC LIMIT ${MOST_SHOWN}) AS m
     ORDER BY message_id`,
    id,
  );
  const events = await db.rows<Columns<"workflow_events", "key" | "value" | "set_at">>(
    `SELECT key, ${preview("value")} AS value, set_at
     FROM (SELECT * FROM capstan.workflow_events WHERE workflow_id = $1 ORDER BY key LIMIT ${MOST_SHOWN}) AS e`,
    id,
  );
  const streams = await db.rows<{ key: string; entries: number; closed: boolean }>(
    `SELECT key, count(*) FILTER (WHERE NOT closed)::int AS entries, bool_or(closed) AS closed
     FROM capstan.workflow_streams WHERE workflow_id = $1 GROUP BY key ORDER BY key LIMIT 10`,
    id,
  );
  const children = await db.rows<Columns<"workflows", "status"> & { count: number }>(
    "SELECT status, count(*)::int FROM capstan.workflows WHERE parent_id = $1 GROUP BY status ORDER BY status",
    id,
  );
  const history = await db.rows<Attempt>(
    `SELECT attempt, worker, started_at, finished_at, outcome, left(error::text, 20000) AS error
     FROM capstan.workflow_attempts($1)`,
    id,
  );
  return { ...it, messages, events, streams, children, history, mostShown: MOST_SHOWN };
}

type Step = Columns<
  "workflow_steps",
  "step_id" | "step_name" | "finished_at",
  "started_at" | "status" | "child_id" | "output" | "error"
> & { child_status: string | null; child_name: string | null; child_finished_at: Date | null };

export async function steps(db: Transaction, query: Query) {
  const id = required(query, "id");
  const summary = await db.row<{ count: number; from_page: number; last: number | null; last_failure: number | null }>(
    `SELECT count(*)::int, count(*) FILTER (WHERE step_id >= $2)::int AS from_page, max(step_id) AS last,
            max(step_id) FILTER (WHERE error IS NOT NULL) AS last_failure
     FROM capstan.workflow_steps WHERE workflow_id = $1`,
    ...[id, query.from ?? "0"],
  );
  const rows = await db.rows<Step>(
    `SELECT s.step_id, s.step_name, s.started_at, s.finished_at, s.status, s.child_id, ${preview("s.output")} AS output,
            ${headline("s.error")} AS error, c.status AS child_status, c.name AS child_name, c.finished_at AS child_finished_at
     FROM (SELECT * FROM capstan.workflow_steps WHERE workflow_id = $1 AND step_id >= $2
           ORDER BY step_id LIMIT ${STEPS_A_PAGE}) AS s
       LEFT JOIN LATERAL (SELECT * FROM capstan.workflows WHERE workflow_id = s.child_id LIMIT 1) AS c ON true
     ORDER BY s.step_id`,
    ...[id, query.from ?? "0"],
  );
  return { ...summary, rows, pageSize: STEPS_A_PAGE };
}

export async function stream(db: Transaction, query: Query) {
  const rows = await db.rows<{ offset: number; value: string; step_id: number; replaces_from: number | null }>(
    `SELECT stream_offset::float8 AS offset, step_id, replaces_from::float8, ${preview("value")} AS value
     FROM capstan.workflow_streams
     WHERE workflow_id = $1 AND key = $2 AND NOT closed
       AND stream_offset >= $3 AND stream_offset < $3::bigint + ${ENTRIES_A_PAGE}
     ORDER BY stream_offset`,
    ...[required(query, "id"), required(query, "key"), query.from ?? "0"],
  );
  return { rows, pageSize: ENTRIES_A_PAGE };
}
