import type { Transaction } from "../database.js";
import type { Columns } from "./rows.js";

const MOST_COUNTED = 10_000;

type Worker = Columns<"workers", "worker" | "state", "last_seen" | "registered_at"> &
  Record<"queues" | "busy_in", string[]> &
  Record<"app" | "app_version" | "sdk", string | null>;

export async function workers(db: Transaction) {
  // A worker need not register, so those that only hold a lease are listed too.
  const rows = await db.rows<Worker>(
    `SELECT worker, coalesce(state, 'unregistered') AS state, last_seen, registered_at,
            coalesce(queues, busy_in, '{}') AS queues, coalesce(busy_in, '{}') AS busy_in,
            left(metadata ->> 'app', 100) AS app, left(metadata ->> 'app_version', 100) AS app_version,
            nullif(left(concat_ws(' ', metadata ->> 'sdk', metadata ->> 'sdk_version'), 100), '') AS sdk
     FROM capstan.workers FULL JOIN (
       SELECT worker, array_agg(queue ORDER BY queue) AS busy_in
       FROM capstan.queues, unnest(active_workers) AS worker GROUP BY worker) AS holders USING (worker)
     ORDER BY state = 'lapsed' AND busy_in IS NULL, worker`,
  );
  const holdings = await db.ifAllowed(() =>
    db.rows<{ worker: string; queue: string; kind: string; count: number }>(
      `SELECT worker, q.name AS queue, 'job' AS kind, count(*)::int
       FROM unnest($1::text[]) AS q (name),
         capstan.queue_jobs(q.name, state => 'processing', max_jobs => ${MOST_COUNTED}, max_payload_bytes => 0)
       WHERE lease_expires_at >= capstan.now() GROUP BY 1, 2
       UNION ALL
       SELECT worker, queue, 'workflow', count(*)::int FROM capstan.workflows
       WHERE status = 'running' AND queue = ANY ($1) GROUP BY 1, 2
       ORDER BY 2, 3`,
      [...new Set(rows.flatMap((row) => row.busy_in))],
    ),
  );
  const held = new Map(rows.map((row) => [row.worker, [] as NonNullable<typeof holdings>]));
  for (const holding of holdings ?? []) held.get(holding.worker)?.push(holding);
  return rows.map((row) => ({ ...row, holds: holdings && held.get(row.worker)! }));
}
