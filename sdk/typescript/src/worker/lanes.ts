// Which queues may have work, and sleeping in the server until one has.
import { pause } from "../async.js";
import type { Core } from "../core.js";
import { backoff } from "../database/database.js";
import type { Kind } from "./claims.js";
import { ONE_TRY } from "./leases.js";

// Short, since a server process whose client has gone sleeps on until its time is up.
const WAIT_MS = 2000;
const PROBE_EVERY_MS = 50;

/** The jobs, or the workflows, of one queue. */
export interface Lane {
  readonly kind: Kind;
  readonly queue: string;
  /** "failing" lasts for a pause after a claim has raised an error. */
  state: "ready" | "empty" | "failing";
  emptySince: number;
  failures: number;
}

export class Lanes {
  readonly all: Lane[];
  #turn = 0;
  readonly #waiting = new Set<Kind>();
  #waitFailures = 0;

  /** Work of a kind that nothing here defines is left alone: another process may serve it on the same queue. */
  constructor(
    private readonly core: Core,
    queues: readonly string[] | undefined,
  ) {
    const lanesOf = (kind: Kind, defined: Core["tasks"]) => {
      const names = new Set(defined.size === 0 ? [] : (queues ?? [...defined.values()].map((it) => it.queue)));
      return [...names].map((queue): Lane => ({ kind, queue, state: "ready", emptySince: 0, failures: 0 }));
    };
    this.all = [...lanesOf("job", core.tasks), ...lanesOf("workflow", core.workflows)];
  }

  get queues(): string[] {
    return [...new Set(this.all.map((lane) => lane.queue))];
  }

  /** Lanes take turns. While one keeps the worker busy nobody waits, so the empty ones are tried now and then. */
  next(): Lane | undefined {
    if (!this.all.some((lane) => lane.state === "ready")) return undefined;
    const stale = performance.now() - PROBE_EVERY_MS;
    for (;;) {
      const lane = this.all[this.#turn++ % this.all.length]!;
      if (lane.state === "ready") return lane;
      if (lane.state === "empty" && lane.emptySince < stale && !this.#waiting.has(lane.kind)) {
        lane.emptySince = performance.now();
        return lane;
      }
    }
  }

  noteClaim(lane: Lane, wasFull: boolean): void {
    lane.state = wasFull ? "ready" : "empty";
    lane.emptySince = performance.now();
    lane.failures = 0;
  }

  markReady(lanes = this.all): void {
    for (const lane of lanes) if (lane.state === "empty") lane.state = "ready";
  }

  /** One connection waits for each kind that has run out of work. */
  waitWhereEmpty(worker: string, consumerGroup: string | undefined, signal: AbortSignal, onEnd: () => void): void {
    for (const kind of ["job", "workflow"] as const) {
      if (this.#waiting.has(kind) || this.all.some((lane) => lane.kind === kind && lane.state === "ready")) continue;
      const lanes = this.all.filter((lane) => lane.kind === kind && lane.state === "empty");
      const { app, appVersion } = this.core;
      const scope = kind === "job" ? { consumer_group: consumerGroup } : { app, app_version: appVersion };
      if (lanes.length > 0) void this.#wait(kind, lanes, { worker, ...scope }, signal).then(onEnd);
    }
  }

  async #wait(kind: Kind, lanes: Lane[], scope: object, signal: AbortSignal): Promise<void> {
    this.#waiting.add(kind);
    try {
      const args = { queues: lanes.map((lane) => lane.queue), timeout: WAIT_MS, kind, ...scope, ready: null };
      const { ready } = await this.core.db.call("queue_wait", args, { ...ONE_TRY, signal });
      this.markReady(lanes.filter((lane) => ready?.includes(lane.queue)));
      this.#waitFailures = 0;
    } catch {
      // A claim will report what is wrong, if anything is.
      await pause(backoff(this.#waitFailures++), signal);
      this.markReady(lanes);
    }
    this.#waiting.delete(kind);
  }
}
