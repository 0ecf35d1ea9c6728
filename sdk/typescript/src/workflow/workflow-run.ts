// One run of a workflow: from its claim until it settles, suspends or is given back.
import type { Definition } from "../core.js";
import { sqlstateOf } from "../database/faults.js";
import type { Row } from "../database/statements.js";
import * as errors from "../errors.js";
import type { LogLevel } from "../log.js";
import { validate } from "../schema.js";
import { decode, encodeOutput } from "../values.js";
import { readMetadata } from "../worker/job.js";
import { delayForUnknownName, type Host, type Work } from "../worker/work.js";
import { type Identity, WorkflowContext } from "./context.js";
import type { RecordedStep } from "./history.js";
import { type Halt, Scheduler } from "./scheduler.js";
import { RetryRun } from "./steps.js";

/** @internal */
export interface Claimed extends Identity {
  lease: string;
  leaseMs: number;
  /** It may throw, since SQL can store JSON that is too deep to read. `steps` is undefined if they are too large. */
  load(): { input: unknown; steps: RecordedStep[] | undefined };
  cancelPending: boolean;
}

export interface Success {
  output: unknown;
}

const NOT_OURS = /^QC00[12]/;
const REFUSED_ON_EVERY_REPLAY = /^(22|54|QC00[3457])/;

/** @internal */
export function claimedFromRow(queue: string, row: Row): Claimed {
  const [lease, secondsLeft, id, name, input, metadata, attempt, steps, cancelPending] = row;
  return {
    id: id!,
    name: name!,
    queue,
    attempt: Number(attempt),
    metadata: readMetadata(metadata),
    lease: lease!,
    leaseMs: Number(secondsLeft) * 1000,
    load: () => ({
      input: input ? decode(input) : undefined,
      steps: steps ? (decode(steps) as RecordedStep[]) : undefined,
    }),
    cancelPending: cancelPending === "t",
  };
}

/** @internal Validates the input, and calls the workflow's function under the scheduler. */
export async function play(scheduler: Scheduler, workflow: Definition, identity: Identity, stored: unknown) {
  const input = workflow.schema ? await validate(workflow.schema, stored, "input") : stored;
  return scheduler.run(async () => workflow.handler(new WorkflowContext(scheduler, identity) as never, input as never));
}

/** @internal */
export class WorkflowRun implements Work {
  readonly lease: string;
  readonly leaseMs: number;
  takesSlot = true;
  readonly #scheduler: Scheduler;
  #hasHalted = false;

  constructor(
    private readonly host: Host,
    private readonly claimed: Claimed,
  ) {
    this.lease = claimed.lease;
    this.leaseMs = claimed.leaseMs;
    this.#scheduler = new Scheduler(host, claimed.lease, claimed.cancelPending);
  }

  get isSettling(): boolean {
    return this.#hasHalted || this.#scheduler.isSuspending;
  }

  drain(): void {
    this.#scheduler.drain();
  }

  stop(reason: errors.StopReason): void {
    if (this.isSettling || this.#scheduler.stopped) return;
    this.#log(reason === "lease_lost" ? "warn" : "info", "workflow stopped", { reason });
    this.#scheduler.stop(new errors.StoppedError(reason));
  }

  async execute(): Promise<Success | undefined> {
    const workflow = this.host.core.workflows.get(this.claimed.name);
    if (!workflow) {
      this.#hasHalted = true;
      this.#log("warn", "workflow given back, since this worker has no such workflow");
      await this.#scheduler.call("queue_release", { delay: delayForUnknownName(this.host) });
      return undefined;
    }
    const halt = await this.#play(workflow);
    this.#hasHalted = true;
    try {
      return await this.#conclude(halt);
    } catch (error) {
      await this.#giveUp(error).catch((refusal: unknown) => {
        if (!NOT_OURS.test(sqlstateOf(refusal))) throw refusal;
      });
      return undefined;
    }
  }

  /** The middleware sees the workflow's error, and may replace it. An error of its own gives the run back. */
  async #play(workflow: Definition): Promise<Halt> {
    const { id, name, queue, attempt, metadata } = this.claimed;
    let halt: Halt | undefined;
    try {
      const { input, steps } = this.claimed.load();
      if (!steps) return { error: new RangeError("the history is too large to load") };
      this.#scheduler.history.load(steps);
      await this.host.core.runHooks.around({ kind: "workflow", id, name, queue, attempt, metadata }, async () => {
        halt = await play(this.#scheduler, workflow, this.claimed, input);
        if (typeof halt === "object" && "error" in halt) throw halt.error;
      });
      return halt ?? { interruption: new TypeError("a middleware did not call next()") };
    } catch (error) {
      if (typeof halt === "object" && "error" in halt) return { error };
      return halt ?? { interruption: error };
    }
  }

  async #conclude(halt: Halt): Promise<Success | undefined> {
    if (typeof halt === "string") return undefined;
    if ("interruption" in halt) throw halt.interruption;
    if ("error" in halt) {
      await this.#fail(halt.error);
    } else if ("continueWith" in halt) {
      await this.#scheduler.call("workflow_continue", { input: halt.continueWith });
    } else {
      const output = encodeOutput(halt.output, "output");
      const status = await this.#scheduler.call("workflow_complete", { output });
      if (status === "succeeded") return { output: output && decode(output.text) };
    }
    return undefined;
  }

  async #fail(error: unknown): Promise<void> {
    const status = await this.#scheduler.call("workflow_fail", { error: errors.toStored(error) });
    if (status === "failed") this.#log("error", "workflow failed", { error: errors.summarize(error) });
  }

  async #giveUp(cause: unknown): Promise<void> {
    const code = sqlstateOf(cause);
    if (NOT_OURS.test(code)) return;
    if (cause instanceof errors.StoppedError || cause instanceof errors.Snooze) {
      await this.#scheduler.call("queue_release", {
        delay: (cause instanceof errors.Snooze && cause.delay) || undefined,
      });
    } else if (REFUSED_ON_EVERY_REPLAY.test(code) || cause instanceof errors.PermanentError) {
      await this.#fail(cause);
    } else {
      const { error, delayMs } = cause instanceof RetryRun ? cause : new RetryRun(cause);
      if (delayMs === undefined)
        this.#log("error", "workflow given back, to be replayed", { error: errors.summarize(error) });
      await this.#scheduler.call("workflow_retry", { error: errors.toStored(error), delay: delayMs });
    }
  }

  #log(level: LogLevel, message: string, fields: object = {}): void {
    const { queue, name: workflow, id } = this.claimed;
    this.host.core.logger[level]({ message, queue, workflow, id, ...fields });
  }
}
