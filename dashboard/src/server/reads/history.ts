import type { Transaction } from "../database.js";
import { chosen, type Query } from "../input.js";

const MINUTE = 60_000;
const RANGES = {
  hour: { width: MINUTE, buckets: 60 },
  day: { width: 15 * MINUTE, buckets: 96 },
  week: { width: 120 * MINUTE, buckets: 84 },
};

interface Bucket {
  start: Date;
  name: string | null;
  other_names: boolean | null;
  enqueued: number;
  acked: number;
  retried: number;
  failed: number;
  depth: number | null;
  wait_p50: number | null;
  wait_p95: number | null;
  run_p50: number | null;
  run_p95: number | null;
}

export async function history(db: Transaction, { queue, range = "hour" }: Query) {
  const { width, buckets } = chosen(RANGES, range, "range");
  const { now } = await db.row<{ now: Date }>("SELECT capstan.now() AS now");
  const since = new Date((Math.floor(now.getTime() / width) - buckets + 1) * width);
  const read = (byName: boolean) =>
    db.rows<Bucket>(
      `SELECT bucket_start AS start, name, other_names, enqueued::float8, acked::float8, retried::float8,
              (dead + failed)::float8 AS failed, depth::float8, wait_p50, wait_p95, run_p50, run_p95
       FROM capstan.queue_history(queue => $1, since => $2, bucket => $3, by_name => $4)`,
      ...[queue || null, since, `${width} ms`, byName],
    );
  return { now, since, width, buckets, totals: await read(false), names: queue ? await read(true) : [] };
}
