// Renews the leases in hand, and tells their holders when one is lost.
import { ignore } from "../async.js";
import type { Database, Policy } from "../database/database.js";
import type { StopReason } from "../errors.js";
import type { Work } from "./work.js";

const LOOK_EVERY_MS = 400;
const SHORTEST_TICK_MS = 10;
const REASONS: Record<string, StopReason> = { cancelled: "cancelled", timed_out: "timeout" };

/** A call that fails is made again at the next tick. */
export const ONE_TRY: Policy = { aside: true, repeatable: true, until: AbortSignal.abort(), timeout: 10_000 };

export class Leases {
  /** When each lease was claimed or last renewed. */
  readonly #held = new Map<Work, number>();
  #timer: NodeJS.Timeout | undefined;
  #nextTick = Infinity;
  #isRenewing = false;
  #isLooking = false;

  constructor(private readonly db: Database) {}

  get size(): number {
    return this.#held.size;
  }

  all(): Work[] {
    return [...this.#held.keys()];
  }

  add(work: Work, now: number): void {
    this.#held.set(work, now);
    this.#tickBy(now + Math.min(LOOK_EVERY_MS, work.leaseMs / 3));
  }

  delete(work: Work): void {
    this.#held.delete(work);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#held.clear();
  }

  #tickBy(time: number): void {
    if (time >= this.#nextTick) return;
    clearTimeout(this.#timer);
    this.#nextTick = time;
    this.#timer = setTimeout(() => this.#tick(), Math.max(SHORTEST_TICK_MS, time - performance.now()));
  }

  #tick(): void {
    const now = performance.now();
    const due: Work[] = [];
    let pause = LOOK_EVERY_MS;
    for (const [work, renewedAt] of this.#held) {
      // Out of reach of the server, the lease has lapsed all the same.
      if (now - renewedAt > work.leaseMs) {
        work.stop("lease_lost");
        continue;
      }
      if (now - renewedAt >= work.leaseMs / 4) due.push(work);
      pause = Math.min(pause, work.leaseMs / 6);
    }
    if (due.length > 0 && !this.#isRenewing) this.#renew(due, now).catch(ignore);
    if (this.#held.size > 0 && !this.#isLooking) this.#lookForLost().catch(ignore);
    this.#nextTick = Infinity;
    if (this.#held.size > 0) this.#tickBy(now + pause);
  }

  async #renew(due: Work[], now: number): Promise<void> {
    this.#isRenewing = true;
    try {
      const leases = due.map((work) => work.lease);
      const renewed = new Set(await this.db.call("queue_heartbeat_batch", { leases }, ONE_TRY));
      for (const work of due) if (renewed.has(work.lease) && this.#held.has(work)) this.#held.set(work, now);
    } finally {
      this.#isRenewing = false;
    }
  }

  async #lookForLost(): Promise<void> {
    this.#isLooking = true;
    try {
      const byLease = new Map(this.all().map((work) => [work.lease, work]));
      for (const { lease, reason } of await this.db.call(
        "queue_lost_leases",
        { leases: [...byLease.keys()] },
        ONE_TRY,
      )) {
        byLease.get(lease!)?.stop(REASONS[reason!] ?? "lease_lost");
      }
    } finally {
      this.#isLooking = false;
    }
  }
}
