import type { Transaction } from "../database.js";
import { COUNTS, type Counts, type Explanation } from "./queues.js";

const MOST_NAMED = 5;

export async function overview(db: Transaction) {
  const checks = await db.ifAllowed(() =>
    db.rows<{ check_name: string; ok: boolean; detail: string; hint: string | null }>("SELECT * FROM capstan.health()"),
  );
  const totals = await db.row<Counts & { workers: number }>(
    `SELECT ${COUNTS}, (SELECT count(*)::int FROM capstan.workers WHERE state = 'alive') AS workers
     FROM capstan.queue_stats_snapshot`,
  );
  const stuck = await db.rows<
    Explanation & { queue: string; ready: number; processing: number; age: number; total: number }
  >(
    `SELECT s.*, e.reason, e.detail, e.next_change_at
     FROM (SELECT queue, kind, consumer_group, ready::float8, processing::float8, oldest_ready_age AS age,
                  count(*) OVER ()::int AS total
           FROM capstan.queue_stats_snapshot AS s
           WHERE oldest_ready_age > '1 minute' AND (consumer_group IS NULL OR consumer_group = ANY (
             SELECT unnest(consumer_groups) FROM capstan.queues WHERE queue = s.queue))
           ORDER BY oldest_ready_age DESC, queue LIMIT ${MOST_NAMED}) AS s,
       capstan.queue_explain(s.queue, kind => s.kind, consumer_group => s.consumer_group) AS e`,
  );
  // The counters say which queues have ever failed, and the history which do so now.
  const failing = await db.rows<{
    queue: string;
    acked: number;
    retried: number;
    dead: number;
    failed: number;
    total: number;
  }>(
    `SELECT queue, sum(acked)::float8 AS acked, sum(retried)::float8 AS retried, sum(dead)::float8 AS dead,
            sum(failed)::float8 AS failed, count(*) OVER ()::int AS total
     FROM (SELECT DISTINCT queue FROM capstan.queue_counters WHERE retried + dead + failed > 0) AS suspects,
       capstan.queue_history(queue, since => capstan.now() - interval '15 minutes', by_name => false)
     GROUP BY queue HAVING sum(dead + failed) > 0 OR sum(retried) > greatest(sum(acked), 10)
     ORDER BY sum(dead + failed) DESC, queue LIMIT ${MOST_NAMED}`,
  );
  return { checks, totals, stuck, failing };
}
