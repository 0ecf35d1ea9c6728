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

export interface Held {
  readonly work: Work;
  /** Or when it was claimed. */
  renewedAt: number;
  index: number;
}

export class Leases {
  // Not a Map: V8 chains the tables that one outgrows, which keeps finished jobs in memory until a full collection.
  readonly #held: Held[] = [];
  #timer: NodeJS.Timeout | undefined;
  #nextTick = Infinity;
  #isRenewing = false;
  #isLooking = false;

  constructor(private readonly db: Database) {}

  get size(): number {
    return this.#held.length;
  }

  all(): Work[] {
    return this.#held.map(({ work }) => work);
  }

  add(work: Work, now: number): Held {
    const held = { work, renewedAt: now, index: this.#held.length };
    this.#held.push(held);
    this.#tickBy(now + Math.min(LOOK_EVERY_MS, work.leaseMs / 3));
    return held;
  }

  delete(held: Held): void {
    if (this.#held[held.index] !== held) return;
    const last = this.#held.pop()!;
    if (last !== held) this.#held[(last.index = held.index)] = last;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#held.length = 0;
  }

  #tickBy(time: number): void {
    if (time >= this.#nextTick) return;
    clearTimeout(this.#timer);
    this.#nextTick = time;
    this.#timer = setTimeout(() => this.#tick(), Math.max(SHORTEST_TICK_MS, time - performance.now()));
  }

  #tick(): void {
    const now = performance.now();
    const due: Held[] = [];
    let pause = LOOK_EVERY_MS;
    for (const held of this.#held) {
      const { work, renewedAt } = held;
      // Out of reach of the server, the lease has lapsed all the same.
      if (now - renewedAt > work.leaseMs) {
        work.stop("lease_lost");
        continue;
      }
      if (now - renewedAt >= work.leaseMs / 4) due.push(held);
      pause = Math.min(pause, work.leaseMs / 6);
    }
    if (due.length > 0 && !this.#isRenewing) this.#renew(due, now).catch(ignore);
    if (this.#held.length > 0 && !this.#isLooking) this.#lookForLost().catch(ignore);
    this.#nextTick = Infinity;
    if (this.#held.length > 0) this.#tickBy(now + pause);
  }

  async #renew(due: Held[], now: number): Promise<void> {
    this.#isRenewing = true;
    try {
      const leases = due.map(({ work }) => work.lease);
      const renewed = new Set(await this.db.call("queue_heartbeat_batch", { leases }, ONE_TRY));
      for (const held of due) if (renewed.has(held.work.lease)) held.renewedAt = now;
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
