import type { Transaction } from "../database.js";
import { found, type Query, required } from "../input.js";
import type { AllColumns, Columns } from "./rows.js";

type Sure = "schedule" | "cron" | "time_zone" | "queue" | "paused";
type Listed = Columns<"schedules", Sure, "workflow" | "name" | "next_fire_at" | "last_error"> & {
  is_sql: boolean;
  recent: string[];
};

const MOST_LISTED = 100;
const LARGEST_EDITED_PAYLOAD = 100_000;

export async function schedules(db: Transaction, { search = "" }: Query) {
  const rows = await db.rows<Listed>(
    `SELECT schedule, cron, time_zone, queue, paused, workflow, name, next_fire_at, last_error, sql IS NOT NULL AS is_sql,
            ARRAY(SELECT status FROM capstan.schedule_runs WHERE schedule = s.schedule
                  ORDER BY scheduled_at DESC LIMIT 10) AS recent
     FROM (SELECT * FROM capstan.schedules WHERE strpos(lower(schedule), lower($1)) > 0
           ORDER BY schedule LIMIT ${MOST_LISTED + 1}) AS s`,
    search,
  );
  const handlers = await db.ifAllowed(() =>
    db.rows<AllColumns<"handlers", "queue" | "function" | "state">>(
      "SELECT * FROM capstan.handlers ORDER BY queue, name",
    ),
  );
  return { rows: rows.slice(0, MOST_LISTED), hasMore: rows.length > MOST_LISTED, handlers };
}

export async function ticks(db: Transaction, query: Query) {
  const rows = await db.rows<{ tick: Date }>(
    `SELECT tick FROM capstan.cron_next($1, coalesce($3::timestamptz - interval '1 microsecond', capstan.now()), $2, $5) AS tick
     WHERE tick < coalesce($4::timestamptz, 'infinity')`,
    ...[required(query, "cron"), query.time_zone || "UTC", query.since, query.until, query.until ? 10_000 : 5],
  );
  return { first: rows.slice(0, 5).map((row) => row.tick), count: rows.length, hasMore: rows.length === 10_000 };
}

export async function schedule(db: Transaction, query: Query) {
  const name = required(query, "name");
  const [row] = await db.rows<AllColumns<"schedules", Sure, "metadata"> & { is_payload_large: boolean }>(
    `SELECT schedule, cron, time_zone, queue, workflow, catch_up, overlap, app, paused, last_fired_at, next_fire_at,
            last_error, backfill_next_at, name, priority, max_attempts, timeout, expires_in, partition_key, sql, run_as,
            left(payload::text, ${LARGEST_EDITED_PAYLOAD}) AS payload,
            length(payload::text) > ${LARGEST_EDITED_PAYLOAD} AS is_payload_large
     FROM capstan.schedules WHERE schedule = $1`,
    name,
  );
  const it = found(row, `schedule "${name}"`);
  const runs = await db.rows<AllColumns<"schedule_runs", "scheduled_at" | "status", "schedule">>(
    `SELECT scheduled_at, started_at, finished_at, status, left(error, 300) AS error, job_id, workflow_id, consumer_group
     FROM capstan.schedule_runs WHERE schedule = $1 ORDER BY scheduled_at DESC LIMIT 50`,
    name,
  );
  return { ...it, runs, ticks: (await ticks(db, { cron: it.cron, time_zone: it.time_zone })).first };
}
