// Claims as much as there is room for, starts it, and sends the acks.
import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers";
import { atMost, type Deferred, deferred, ignore, pause } from "../async.js";
import type { StartArguments } from "../client/workflows.js";
import type { Core } from "../core.js";
import { backoff, type Policy } from "../database/database.js";
import { ConnectionError, isPassing } from "../database/faults.js";
import { fitting } from "../database/sharing.js";
import type { Row } from "../database/statements.js";
import { type StopReason, summarize } from "../errors.js";
import type { JsonText } from "../values.js";
import { claimedFromRow, type Success, WorkflowRun } from "../workflow/workflow-run.js";
import { type Ack, exchange } from "./claims.js";
import { JobRun } from "./job.js";
import type { Lane, Lanes } from "./lanes.js";
import { Leases } from "./leases.js";
import type { Host, Work } from "./work.js";

const MOST_EXCHANGES = 2;
// From this concurrency on, the server works on one half of the slots while this process works on the other.
const WORTH_HALVING = 128;
const LARGEST_CLAIM = 1000;
const REFUSED_CLAIM_PAUSE_MS = 5000;
const BEGIN_LEASE_MS = 300_000;

export interface DispatcherOptions {
  concurrency: number;
  consumerGroup?: string | undefined;
  workerName(): string;
  /** Set in tests, which also do without waiting in the server. */
  skip?: (ms: number) => void;
}

export interface Begun {
  id: string;
  /** Defined if the workflow succeeds in its first run. */
  ended: Promise<Success | undefined> | undefined;
}

export class Dispatcher implements Host {
  readonly policy: Policy;
  readonly skip: Host["skip"];
  /** How much work has been started. */
  started = 0;
  readonly #leases: Leases;
  readonly #acks: (Ack & { sent: Deferred<void> })[] = [];
  readonly #draining = new AbortController();
  readonly #closed = new AbortController();
  /** Slots that work takes. A job whose ack is waiting takes none. */
  #running = 0;
  /** Slots that are kept for the answers of claims. */
  #reserved = 0;
  #exchanges = 0;
  #isScheduled = false;
  #mayHoldUnseenLeases = false;
  #isFailing = false;
  #onIdle: Deferred<void> | undefined;

  constructor(
    readonly core: Core,
    private readonly lanes: Lanes,
    private readonly options: DispatcherOptions,
  ) {
    this.#leases = new Leases(core.db);
    this.skip = options.skip;
    setMaxListeners(0, this.#draining.signal);
    this.policy = { repeatable: true, shared: true, until: this.#closed.signal };
  }

  get running(): number {
    return this.#running;
  }

  get isFailing(): boolean {
    return this.#isFailing;
  }

  readonly wake = (): void => {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => this.#dispatch());
  };

  ack(work: Work, result: JsonText | undefined): Promise<void> {
    const sent = deferred();
    this.#vacate(work);
    this.#acks.push({ work, result, sent });
    this.wake();
    return sent.promise;
  }

  /** Starts a workflow and claims it in one call. Undefined if it cannot run here now. */
  begin(args: StartArguments & { workflow_id: string }): Promise<Begun> | undefined {
    const { app, appVersion, workflows } = this.core;
    const isServed = this.lanes.all.some((lane) => lane.kind === "workflow" && lane.queue === args.queue);
    // With a key the server may answer with another workflow's id, which this call would not tell.
    const isPlain = args.app === app && args.app_version === undefined && args.dedup_key === undefined;
    if (!isServed || !isPlain || !workflows.has(args.name) || this.#free() <= 0) return undefined;
    return this.#begin({ ...args, app_version: appVersion });
  }

  /** Claims no more, and asks the work in hand to end. */
  drain(): void {
    this.#draining.abort();
    for (const work of this.#leases.all()) work.drain();
  }

  stopAll(reason: StopReason): void {
    for (const work of this.#leases.all()) work.stop(reason);
  }

  /** Resolves when nothing is in hand and no claim is under way, or after `ms`. */
  async idle(ms: number): Promise<boolean> {
    this.#onIdle ??= deferred();
    this.wake();
    await atMost(ms, this.#onIdle.promise);
    return this.#isIdle();
  }

  close(): void {
    this.#draining.abort();
    this.#closed.abort();
    this.#leases.close();
    this.#onIdle?.resolve();
  }

  #vacate(work: Work): void {
    if (work.takesSlot) this.#running--;
    work.takesSlot = false;
  }

  #isIdle(): boolean {
    return this.#leases.size === 0 && this.#reserved === 0 && this.#exchanges === 0;
  }

  #free(): number {
    const isClaiming = !this.#draining.signal.aborted && !this.#mayHoldUnseenLeases;
    return isClaiming ? this.options.concurrency - this.#running - this.#reserved : 0;
  }

  #dispatch(): void {
    this.#isScheduled = false;
    if (this.#closed.signal.aborted) return;
    const { concurrency, consumerGroup, workerName } = this.options;
    if (this.#mayHoldUnseenLeases && this.#reserved === 0) void this.#releaseUnseenLeases();
    const share = concurrency < WORTH_HALVING ? concurrency : Math.ceil(concurrency / MOST_EXCHANGES);
    while (this.#exchanges < MOST_EXCHANGES) {
      const count = Math.min(this.#free(), share, LARGEST_CLAIM);
      const lane = count > 0 ? this.lanes.next() : undefined;
      if (!lane && this.#acks.length === 0) break;
      void this.#exchange(lane, lane ? count : 0);
    }
    if (!this.skip && !this.#draining.signal.aborted && this.#running < concurrency) {
      this.lanes.waitWhereEmpty(workerName(), consumerGroup, this.#draining.signal, this.wake);
    }
    if (this.#onIdle && this.#isIdle()) {
      this.#onIdle.resolve();
      this.#onIdle = undefined;
    }
  }

  async #exchange(lane: Lane | undefined, count: number): Promise<void> {
    const { consumerGroup, workerName } = this.options;
    const acks = this.#acks.splice(
      0,
      fitting(this.#acks, (ack) => ack.result?.text.length ?? 0),
    );
    const claim = lane && { kind: lane.kind, queue: lane.queue, worker: workerName(), count, consumerGroup };
    let rows: Row[] = [];
    this.#exchanges++;
    this.#reserved += count;
    try {
      rows = await exchange(this.core, acks, claim);
      for (const ack of acks) ack.sent.resolve();
      if (lane) this.#noteClaim(lane, rows.length === count);
    } catch (error) {
      for (const { work, result, sent } of acks) {
        sent.resolve(this.core.db.call("queue_ack", { lease: work.lease, result }, this.policy).then(ignore));
      }
      // A refusal may have been an ack's, and then the next claim will do.
      if (lane && (acks.length === 0 || isPassing(error))) this.#noteFailure(lane, error);
    }
    this.#exchanges--;
    this.#reserved -= count;
    const now = performance.now();
    for (const row of rows) {
      const { kind, queue } = lane!;
      const work = kind === "job" ? new JobRun(this, queue, row) : new WorkflowRun(this, claimedFromRow(queue, row));
      void this.#run<unknown>(work, now);
    }
    this.wake();
  }

  #noteClaim(lane: Lane, wasFull: boolean): void {
    this.lanes.noteClaim(lane, wasFull);
    if (!this.#isFailing || this.lanes.all.some((it) => it.failures > 0)) return;
    this.#isFailing = false;
    this.core.logger.info({ message: "claiming again" });
  }

  #noteFailure(lane: Lane, error: unknown): void {
    if (error instanceof ConnectionError && error.wasSent) this.#mayHoldUnseenLeases = true;
    if (lane.state === "failing") return; // The other exchange has failed too.
    const entry = { message: "cannot claim, and will keep trying", queue: lane.queue, error: summarize(error) };
    if (!isPassing(error)) this.core.logger.error(entry);
    else if (!this.#isFailing) this.core.logger.warn(entry);
    this.#isFailing = true;
    lane.state = "failing";
    lane.failures++;
    void pause(isPassing(error) ? backoff(lane.failures) : REFUSED_CLAIM_PAUSE_MS, this.#draining.signal).then(() => {
      lane.state = "ready";
      this.wake();
    });
  }

  /** A claim whose reply was lost may have committed. Claims rest meanwhile, so that no new lease is mistaken. */
  async #releaseUnseenLeases(): Promise<void> {
    const { db, logger } = this.core;
    this.#reserved++;
    try {
      for (const queue of this.lanes.queues) {
        const rows = await db.call("queue_leases", { queue, worker: this.options.workerName() }, this.policy);
        const known = new Set(this.#leases.all().map((work) => work.lease));
        const unseen = rows.filter(({ lease }) => !known.has(lease!));
        await Promise.all(unseen.map(({ lease }) => db.call("queue_release", { lease: lease! }, this.policy)));
      }
    } catch (error) {
      logger.warn({ message: "cannot look for the leases of a lost claim", error: summarize(error) });
    }
    this.#reserved--;
    this.#mayHoldUnseenLeases = false;
    this.wake();
  }

  async #begin(start: StartArguments & { workflow_id: string }): Promise<Begun> {
    const args = { ...start, worker: this.options.workerName(), lease_duration: BEGIN_LEASE_MS };
    this.#reserved++;
    try {
      const [row] = await this.core.db.call("workflow_begin", args, { repeatable: true, shared: true });
      const { workflow_id: id, name, queue } = start;
      if (!row) return { id, ended: undefined };
      const { lease, input, metadata = {} } = row;
      const claimed = { id, name, queue: queue!, lease: lease!, leaseMs: BEGIN_LEASE_MS, attempt: 1 };
      const load = () => ({ input, steps: [] });
      const run = new WorkflowRun(this, { ...claimed, metadata: Object(metadata), load, cancelPending: false });
      return { id, ended: this.#run(run, performance.now()) };
    } finally {
      this.#reserved--;
      this.wake();
    }
  }

  async #run<T>(work: Work & { execute(): Promise<T> }, now: number): Promise<T | undefined> {
    this.started++;
    this.#running++;
    const held = this.#leases.add(work, now);
    try {
      if (!this.#draining.signal.aborted) return await work.execute();
      await this.core.db.call("queue_release", { lease: work.lease }, this.policy);
    } catch (error) {
      const entry = { message: "cannot store an outcome, so the work will run again", error: summarize(error) };
      if (!this.#closed.signal.aborted) this.core.logger.error(entry);
    } finally {
      this.#vacate(work);
      this.#leases.delete(held);
      this.wake();
    }
    return undefined;
  }
}
