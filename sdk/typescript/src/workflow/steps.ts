// Running a step: its tries, its timeout, its writes to streams, and its record.
import { deferred, ignore, LazyAbort, pause, unlessAborted } from "../async.js";
import type { Queryable } from "../database/connections.js";
import { backoff } from "../database/database.js";
import { ConnectionError, isPassing, sqlstateOf } from "../database/faults.js";
import { type Duration, LONGEST_TIMER, milliseconds } from "../duration.js";
import * as errors from "../errors.js";
import type { Results } from "../generated/api.js";
import { encode, encodeOutput, type JsonText } from "../values.js";
import type { Call } from "./history.js";
import type { Scheduler } from "./scheduler.js";

export interface StepOptions {
  /** How many tries the step gets. The default is 5. */
  maxAttempts?: number | undefined;
  /** The pause after the first try. Each later one is twice as long. The default is 1 second. */
  backoff?: Duration | undefined;
  /** The longest pause. The default is 1 hour. */
  maxBackoff?: Duration | undefined;
  /** How long one try may take. */
  timeout?: Duration | undefined;
}

/** The argument of a step's function. */
export interface Step {
  /** From 1. */
  readonly attempt: number;
  /** Aborted by the step's timeout, a cancel, a lost lease or a shutdown. Its reason is a StoppedError. */
  readonly signal: AbortSignal;
  /** Appends to a stream. Readers are told if another try begins the output again. */
  write(key: string, value: unknown): Promise<void>;
}

/** Gives the run back, to be claimed again after the delay. */
export class RetryRun {
  constructor(
    readonly error: unknown,
    readonly delayMs?: number,
  ) {}
}

const LONGEST_PAUSE_IN_PROCESS_MS = 10_000;
const MOST_FREE_TRIES = 10;
const CONFLICT = /^(40001|40P01)/;
const ENDS_THE_RUN = /^QC00[126]/;

export class RetryPolicy {
  readonly maxAttempts: number;
  readonly timeoutMs: number;
  readonly #backoffMs: number;
  readonly #maxBackoffMs: number;

  constructor({ maxAttempts = 5, backoff = 1000, maxBackoff = 3_600_000, timeout, ...rest }: StepOptions) {
    const [unknown] = Object.keys(rest);
    if (unknown) throw new TypeError(`a step has no option "${unknown}"`);
    if (!(maxAttempts >= 1)) throw new TypeError(`maxAttempts must be at least 1, not ${maxAttempts}`);
    this.maxAttempts = maxAttempts;
    this.timeoutMs = timeout === undefined ? Infinity : milliseconds(timeout, "timeout");
    this.#backoffMs = milliseconds(backoff, "backoff");
    this.#maxBackoffMs = milliseconds(maxBackoff, "maxBackoff");
  }

  pauseAfter(attempt: number): number {
    return Math.min(this.#backoffMs * 2 ** Math.min(attempt - 1, 64), this.#maxBackoffMs);
  }

  /** Tries with short pauses between them share a claim, and each long pause takes a new one. */
  firstTryOf(claim: number): number {
    if (claim === 1) return 1;
    for (let attempt = 1; attempt < Math.min(this.maxAttempts, 66); attempt++) {
      if (this.pauseAfter(attempt) > LONGEST_PAUSE_IN_PROCESS_MS) return claim + attempt - 1;
    }
    return claim;
  }
}

class Try implements Step {
  readonly #run: Scheduler;
  readonly #position: number;
  readonly #abort = new LazyAbort<errors.StoppedError>();
  #isOver = false;
  #written: Map<string, number> | undefined;
  #writing: Promise<void> | undefined;

  constructor(
    run: Scheduler,
    position: number,
    readonly attempt: number,
  ) {
    this.#run = run;
    this.#position = position;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  readonly write = (key: string, entry: unknown): Promise<void> => {
    const value = encode(entry, "value");
    const write_number = (this.#written ??= new Map<string, number>()).get(key) ?? 0;
    this.#written.set(key, write_number + 1);
    const args = { step_id: this.#position, key, value, inside_step: true, write_number };
    this.#writing = Promise.resolve(this.#writing).then(async () => {
      if (this.#isOver) throw this.#abort.reason ?? new TypeError("the step has ended");
      await this.#run.call("workflow_write_stream", args);
    });
    this.#writing.catch(ignore); // It fails the try even if the step does not await it.
    return this.#writing;
  };

  /** The body's value, once its writes have been made. */
  async run(body: () => unknown, timeoutMs: number): Promise<JsonText | undefined> {
    const stop = (reason: errors.StoppedError) => this.#abort.abort(reason);
    const timer =
      timeoutMs < LONGEST_TIMER ? setTimeout(stop, timeoutMs, new errors.StoppedError("timeout")) : undefined;
    this.#run.onStop.add(stop);
    try {
      const value = await (timer ? unlessAborted(Promise.resolve(body()), this.signal) : body());
      if (this.#writing) await this.#writing;
      return encodeOutput(value, "output");
    } catch (error) {
      if (this.#abort.reason?.reason === "timeout") throw new errors.TimeoutError("the step ran past its timeout");
      await this.#writing?.catch(ignore);
      throw error;
    } finally {
      clearTimeout(timer);
      this.#run.onStop.delete(stop);
      this.#isOver = true;
      // A write that is on its way must not land among those of the next try.
      if (this.#writing) await this.#writing.catch(ignore);
    }
  }
}

/** An error of the runner's own calls, which is not the step's failure. */
class Interruption {
  constructor(readonly cause: unknown) {}
}

export class StepRunner {
  readonly #startedAt = new Date();

  constructor(
    private readonly run: Scheduler,
    private readonly call: Call,
    private readonly policy: RetryPolicy,
    private readonly claimAttempt: number,
    private readonly log: (attempt: number, error: unknown) => void,
  ) {}

  plain(body: (step: Step) => unknown): Promise<void> {
    return this.#tryUntilDone(async (step) => {
      const output = await step.run(() => body(step), this.policy.timeoutMs);
      await this.#record({ output });
    });
  }

  transactional(body: (client: Queryable, step: Step) => unknown): Promise<void> {
    return this.#tryUntilDone(async (step) => {
      for (let failures = 0; ; failures++) {
        const done = deferred();
        this.run.inTurn(() => this.#transact(step, body).then(done.resolve, done.reject));
        try {
          return await done.promise;
        } catch (error) {
          const cause = error instanceof Interruption ? error.cause : error;
          const isFree = cause instanceof ConnectionError || CONFLICT.test(sqlstateOf(cause));
          if (!isFree && !(error instanceof Interruption && isPassing(cause))) throw error;
          if (failures === MOST_FREE_TRIES) throw new Interruption(new RetryRun(cause));
          await this.#pause(backoff(failures));
        }
      }
    });
  }

  async #transact(step: Try, body: (client: Queryable, step: Step) => unknown): Promise<void> {
    const { db } = this.run.host!.core;
    const at = this.#at();
    const own = <T>(call: Promise<T>) =>
      call.catch((error: unknown) => {
        throw ENDS_THE_RUN.test(sqlstateOf(error)) || isPassing(error) ? new Interruption(error) : error;
      });
    const recorded = await db.main
      .transaction(async (connection) => {
        const [earlier] = await own(db.call("workflow_check_step", at, { connection }));
        if (earlier) return earlier;
        const output = await step.run(() => body(connection, step), this.policy.timeoutMs);
        return own(db.call("workflow_record_step", { ...at, output, started_at: this.#startedAt }, { connection }));
      }, step.signal)
      .catch((error: unknown) => {
        if (!(error instanceof errors.StoppedError) || error.reason !== "timeout") throw error;
        throw new errors.TimeoutError("the step ran past its timeout");
      });
    this.#answer(recorded);
  }

  async #tryUntilDone(once: (step: Try) => Promise<void>): Promise<void> {
    const { run, policy } = this;
    for (let attempt = run.hasRecorded ? 1 : policy.firstTryOf(this.claimAttempt); ; attempt++) {
      try {
        return await once(new Try(run, this.call.position, attempt));
      } catch (error) {
        if (run.stopped) return;
        if (error instanceof Interruption) throw error.cause;
        if (error instanceof errors.Snooze) throw error;
        if (error instanceof errors.PermanentError || attempt >= policy.maxAttempts) {
          return this.#record({ error: errors.toStored(error) });
        }
        this.log(attempt, error);
        const longest = error instanceof errors.RetryAfter ? error.delay : policy.pauseAfter(attempt);
        const ms = error instanceof errors.RetryAfter ? longest : longest * (1 - Math.random() / 2);
        if (longest > LONGEST_PAUSE_IN_PROCESS_MS) throw new RetryRun(error, ms);
        await this.#pause(ms).catch((interruption: Interruption) => Promise.reject(interruption.cause));
      }
    }
  }

  async #pause(ms: number): Promise<void> {
    const { host, leaving } = this.run;
    if (host!.skip) host!.skip(ms);
    else await pause(ms, leaving.signal);
    if (leaving.reason) throw new Interruption(new errors.Snooze(0));
  }

  #at() {
    return { lease: this.run.lease, step_id: this.call.position, step_name: this.call.name };
  }

  #record(outcome: { output: JsonText | undefined } | { error: errors.StoredError }): Promise<void> {
    const args = { ...this.#at(), ...outcome, started_at: this.#startedAt };
    return this.run.join("workflow_record_step", args, (recorded) => this.#answer(recorded));
  }

  #answer(recorded: Partial<Results["workflow_record_step"]>): void {
    this.run.cancelPending = recorded.cancel_pending ?? true;
    this.run.answer(this.call, { output: recorded.stored_output, error: recorded.stored_error });
  }
}
