// One attempt of a job: from its claim to its ack, retry, failure or release.
import { ignore, LazyAbort } from "../async.js";
import type { Definition } from "../core.js";
import type { Queryable } from "../database/connections.js";
import { sqlstateOf } from "../database/faults.js";
import { dateAt, type Row } from "../database/statements.js";
import { LONGEST_TIMER } from "../duration.js";
import * as errors from "../errors.js";
import type { Metadata } from "../middleware.js";
import { validate } from "../schema.js";
import { decode, encode, encodeOutput, type JsonText } from "../values.js";
import { delayForUnknownName, type Host, type Work } from "./work.js";

/** The second argument of a task's handler. */
export interface Job {
  readonly id: string;
  readonly name: string;
  readonly queue: string;
  /** From 1. */
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly partitionKey: string | undefined;
  readonly batch: string | undefined;
  readonly enqueuedAt: Date;
  readonly metadata: Metadata;
  /** Aborted by a timeout, a cancel, a lost lease or a shutdown. Its reason is a StoppedError that says which. */
  readonly signal: AbortSignal;
  /** Stores a value for `handle.progress()`. It need not be awaited; of several in quick succession the last counts. */
  progress(value: unknown): Promise<void>;
  /** Commits the body's writes together with the ack, so that they happen once. Its value is the job's result. */
  transaction<T>(body: (client: Queryable) => T | Promise<T>): Promise<T>;
}

const REFUSED_VALUE = /^(22|54)/;

export const readMetadata = (text: string | null | undefined): Metadata =>
  text ? (Object(JSON.parse(text)) as Metadata) : {};

export class JobRun implements Work, Job {
  readonly lease: string;
  readonly leaseMs: number;
  readonly id: string;
  readonly name: string;
  readonly attempt: number;
  readonly maxAttempts: number;
  readonly partitionKey: string | undefined;
  readonly batch: string | undefined;
  readonly metadata: Metadata;
  isSettling = false;
  takesSlot = true;
  readonly #host: Host;
  readonly #row: Row;
  readonly #abort = new LazyAbort<errors.StoppedError>();
  #isAcked = false;
  #nextProgress: JsonText | undefined;
  #reporting: Promise<void> | undefined;
  #timingOut: Promise<void> | undefined;

  constructor(
    host: Host,
    readonly queue: string,
    row: Row,
  ) {
    this.#host = host;
    this.#row = row;
    this.lease = row[0]!;
    this.leaseMs = Number(row[1]) * 1000;
    this.id = row[2]!;
    this.name = row[3] ?? queue;
    this.metadata = readMetadata(row[5]);
    this.attempt = Number(row[6]);
    this.maxAttempts = Number(row[7]);
    this.partitionKey = row[8] ?? undefined;
    this.batch = row[11] ?? undefined;
  }

  get enqueuedAt(): Date {
    return dateAt(this.#row[9]!);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  // Getters, so that a handler can take them out of the job, and one that does not pays nothing.
  get progress(): Job["progress"] {
    return (value) => {
      this.#nextProgress = encode(value, "progress");
      return (this.#reporting ??= this.#report());
    };
  }

  get transaction(): Job["transaction"] {
    return (body) => this.#transact(body);
  }

  async #transact<T>(body: (client: Queryable) => T | Promise<T>): Promise<T> {
    if (this.#isAcked) throw new TypeError("the job has been acked by an earlier transaction");
    const { db } = this.#host.core;
    try {
      const value = await db.main.transaction(async (connection) => {
        const value = await body(connection);
        const args = { lease: this.lease, result: encodeOutput(value, "result"), raise_if_lost: true };
        this.signal.throwIfAborted();
        this.isSettling = true;
        await db.call("queue_ack", args, { connection });
        return value;
      }, this.signal);
      this.#isAcked = true;
      return value;
    } finally {
      this.isSettling = this.#isAcked;
    }
  }

  drain(): void {}

  stop(reason: errors.StopReason): void {
    if (this.isSettling || this.#abort.reason) return;
    this.#abort.abort(new errors.StoppedError(reason));
    if (reason !== "timeout") return this.#log(reason === "lease_lost" ? "warn" : "info", "job stopped", { reason });
    // The attempt ends now, whether or not the handler does.
    this.#timingOut = this.#fail(new errors.TimeoutError("the job ran past its timeout")).catch(ignore);
  }

  async execute(): Promise<void> {
    const { core, policy } = this.#host;
    const task = core.tasks.get(this.name);
    if (!task) {
      this.#log("warn", "job given back, since this worker has no such task");
      this.isSettling = true;
      await core.db.call("queue_release", { lease: this.lease, delay: delayForUnknownName(this.#host) }, policy);
      return;
    }
    const timeoutMs = this.#row[10] === null ? Infinity : Number(this.#row[10]) * 1000;
    const timer = timeoutMs < LONGEST_TIMER ? setTimeout(() => this.stop("timeout"), timeoutMs) : undefined;
    let result: JsonText | undefined;
    let failure: { error: unknown } | undefined;
    try {
      const { id, name, queue, attempt, metadata } = this;
      const call = { kind: "job" as const, id, name, queue, attempt, metadata };
      const value = await core.runHooks.around(call, () => this.#handle(task));
      if (!this.#isAcked) result = encodeOutput(value, "result");
    } catch (error) {
      failure = { error };
    }
    clearTimeout(timer);
    this.#row[4] = null; // The job stays in memory until its ack has committed, and its payload need not.
    this.isSettling = true;
    if (this.#isAcked) return failure && this.#log("error", "job threw after its ack", described(failure.error));
    // A handler that returns once it is stopped may not have finished its work.
    if (this.#abort.reason) return this.#timingOut ?? this.#release();
    if (failure) return this.#fail(failure.error);
    return result ? this.#ackWith(result) : this.#host.ack(this, undefined);
  }

  async #handle(task: Definition): Promise<unknown> {
    const stored = decode(this.#row[4]!);
    const payload = task.schema ? await validate(task.schema, stored, "payload") : stored;
    return task.handler(payload as never, this as never);
  }

  async #ackWith(result: JsonText): Promise<void> {
    try {
      await this.#host.ack(this, result);
    } catch (error) {
      if (!REFUSED_VALUE.test(sqlstateOf(error))) throw error;
      await this.#fail(new errors.EncodingError(`cannot store result: ${errors.toStored(error).message}`));
    }
  }

  async #release(more: { delay?: number; pause_partition?: boolean } = {}): Promise<void> {
    await this.#host.core.db.call("queue_release", { lease: this.lease, ...more }, this.#host.policy);
  }

  async #fail(error: unknown): Promise<void> {
    const { core, policy } = this.#host;
    if (error instanceof errors.Snooze) {
      const pauses = error instanceof errors.RateLimited && this.partitionKey !== undefined;
      this.#log("debug", "job snoozed", { delayMs: error.delay });
      return this.#release({ delay: error.delay, pause_partition: pauses });
    }
    const args = { lease: this.lease, error: errors.toText(error) };
    const isPermanent = error instanceof errors.PermanentError;
    if (isPermanent || this.attempt >= this.maxAttempts) this.#log("error", "job failed for good", described(error));
    else this.#log("warn", "job failed, and will be retried", described(error));
    const delay = error instanceof errors.RetryAfter ? error.delay : undefined;
    await (isPermanent
      ? core.db.call("queue_fail", args, policy)
      : core.db.call("queue_retry", { ...args, delay }, policy));
  }

  async #report(): Promise<void> {
    for (let progress; (progress = this.#nextProgress);) {
      this.#nextProgress = undefined;
      await this.#host.core.db
        .call("queue_heartbeat", { lease: this.lease, progress }, this.#host.policy)
        .catch((error: unknown) => this.#log("warn", "progress not stored", described(error)));
    }
    this.#reporting = undefined;
  }

  #log(level: "debug" | "info" | "warn" | "error", message: string, fields: object = {}): void {
    const { queue, name: task, id, attempt } = this;
    this.#host.core.logger[level]({ message, queue, task, id, attempt, ...fields });
  }
}

const described = (error: unknown) => ({ error: errors.summarize(error) });
