import type { Transaction } from "../database.js";
import { found, type Query, required } from "../input.js";
import type { AllColumns, Columns } from "./rows.js";

export interface Counts {
  ready: number;
  delayed: number;
  processing: number;
  dead: number;
  done: number;
  oldest_ready_age: number | null;
}

export const COUNTS = `coalesce(sum(ready), 0)::float8 AS ready, coalesce(sum(delayed), 0)::float8 AS delayed,
  coalesce(sum(processing + lapsed), 0)::float8 AS processing, coalesce(sum(dead), 0)::float8 AS dead,
  coalesce(sum(done), 0)::float8 AS done, max(oldest_ready_age) AS oldest_ready_age`;

export interface Explanation {
  kind: string;
  consumer_group: string | null;
  reason: string;
  detail: string | null;
  next_change_at: Date | null;
}

const MOST_SHOWN = 200;

export const queues = (db: Transaction) =>
  db.rows<Columns<"queues", "queue" | "paused"> & Counts & { has_jobs: boolean }>(
    `SELECT queue, paused, ${COUNTS}, coalesce(bool_or(kind = 'job' AND ready + delayed + processing + dead > 0), false) AS has_jobs
     FROM capstan.queues LEFT JOIN capstan.queue_stats_snapshot USING (queue)
     GROUP BY queue, paused ORDER BY queue`,
  );

export async function queue(db: Transaction, query: Query) {
  const name = required(query, "name");
  const [row] = await db.rows<AllColumns<"queues", "queue">>("SELECT * FROM capstan.queues WHERE queue = $1", name);
  // Also refuses a role that may not see the queue, which the views do not.
  const explanations = await db.rows<Explanation>(
    `SELECT kind, consumer_group, e.reason, e.detail, e.next_change_at
     FROM (SELECT 'job', unnest($2::text[]) UNION ALL SELECT 'workflow', NULL) AS lanes (kind, consumer_group),
       capstan.queue_explain($1, kind => kind, consumer_group => consumer_group) AS e`,
    name,
    row?.consumer_groups?.length ? row.consumer_groups.slice(0, MOST_SHOWN) : [null],
  );
  const settings = found(row, `queue "${name}"`, "A queue that was never configured is gone while it is empty.");
  const counts = await db.rows<Counts & { kind: string; consumer_group: string | null; refreshed_at: Date }>(
    `SELECT kind, consumer_group, refreshed_at, ${COUNTS} FROM capstan.queue_stats_snapshot WHERE queue = $1
     GROUP BY kind, consumer_group, refreshed_at ORDER BY kind, consumer_group`,
    name,
  );
  const tenants = await db.rows<AllColumns<"partitions", "partition_key", "queue"> & { paused: boolean }>(
    `SELECT partition_key, concurrency, rate_limit, rate_period, weight, paused IS NOT NULL AS paused
     FROM (SELECT * FROM capstan.partitions WHERE queue = $1) AS tiers
       FULL JOIN (SELECT unnest($2::text[]), true) AS pauses (partition_key, paused) USING (partition_key)
     WHERE strpos(lower(partition_key), lower($3)) > 0
     ORDER BY partition_key LIMIT ${MOST_SHOWN + 1}`,
    ...[name, settings.paused_partitions, query.tenant ?? ""],
  );
  const topics = await db.ifAllowed(() =>
    db.rows<{ pattern: string }>("SELECT pattern FROM capstan.topic_bindings WHERE queue = $1 ORDER BY pattern", name),
  );
  const { workers } = await db.row<{ workers: number }>(
    "SELECT count(*)::int AS workers FROM capstan.workers WHERE state = 'alive' AND $1 = ANY (queues)",
    name,
  );
  return {
    settings: { ...settings, paused_partitions: null },
    explanations,
    counts,
    tenants: tenants.slice(0, MOST_SHOWN),
    hasMoreTenants: tenants.length > MOST_SHOWN,
    topics: topics?.map((topic) => topic.pattern),
    workers,
  };
}
