// Enqueueing jobs, and following them.
import type { Core } from "../core.js";
import type { CallOptions } from "../database/connections.js";
import type { Policy } from "../database/database.js";
import { JobError, NotFoundError } from "../errors.js";
import type { Arguments, Views } from "../generated/api.js";
import { encode } from "../values.js";
import {
  type DebounceOptions,
  DEFAULT_QUEUE,
  type EnqueueManyOptions,
  type EnqueueOptions,
  toArguments,
  unlessEmpty,
  type WaitOptions,
} from "./options.js";

/** "unknown" means that the job is gone too long ago, or was never committed. */
export type JobState = "pending" | "processing" | "done" | "dead" | "cancelled" | "unknown";

export class JobHandle<Result = unknown> {
  readonly #core: Core;

  /** @internal */
  constructor(
    core: Core,
    /** A bigint, which a number cannot always hold. */
    readonly id: string,
    readonly consumerGroup?: string,
  ) {
    this.#core = core;
  }

  async status(): Promise<JobState> {
    return (await this.#outcome(undefined, { repeatable: true, shared: true })).state as JobState;
  }

  /** The job's row of the view `jobs`, while it has one. */
  async describe(): Promise<Views["jobs"] | undefined> {
    const args = { id: this.id, consumer_group: this.consumerGroup };
    return (await this.#core.db.call("queue_get", args, { repeatable: true, shared: true }))[0];
  }

  /** What the handler last reported. */
  async progress<Progress = unknown>(): Promise<Progress | undefined> {
    return (await this.describe())?.progress as Progress | undefined;
  }

  /** Waits until the job is done. Raises JobError if it ends dead or cancelled. */
  result(options: WaitOptions = {}): Promise<Result> {
    return this.#core.observer.until(`job ${this.id}`, options, async (wait, policy) => {
      const { state, result, error } = await this.#outcome(wait, policy);
      if (state === "done") return { found: result as Result };
      if (state === "pending" || state === "processing") return undefined;
      if (state === "unknown") throw new NotFoundError(`there is no job ${this.id}`, { code: "QC004" });
      throw new JobError(this.id, state!, error);
    });
  }

  /** Stops the handler if it is running. With `keep` the job stays, as dead. False if it has finished. */
  async cancel({ connection, keep }: CallOptions & { keep?: boolean } = {}): Promise<boolean> {
    return (await this.#core.db.call("queue_cancel", { id: this.id, keep }, { connection, repeatable: true }))!;
  }

  async #outcome(wait: number | undefined, policy: Policy) {
    const args = { id: this.id, wait, consumer_group: this.consumerGroup };
    return (await this.#core.db.call("queue_result", args, policy))[0]!;
  }
}

type Send<T> = (args: Record<string, unknown>, connection: CallOptions) => Promise<T>;

/** Runs the middleware around `send`, which gets the options as SQL arguments. */
function submit<T>(core: Core, name: string | undefined, options: EnqueueOptions, send: Send<T>): Promise<T> {
  const { connection, dependsOn, metadata, ...rest } = options;
  const call = { kind: "job" as const, name, queue: options.queue, metadata: { ...metadata } };
  return core.enqueueHooks.around(call, () => {
    const args = toArguments(rest);
    args.name = name;
    args.metadata = unlessEmpty(call.metadata);
    args.depends_on = dependsOn?.map((job) => (typeof job === "object" ? job.id : job));
    return send(args, { connection });
  });
}

const onQueue = <Options extends EnqueueOptions>(options: Options): Options =>
  options.queue === undefined ? { ...options, queue: DEFAULT_QUEUE } : options;

/** A job has no id to give, so only a key that outlives it makes a second try harmless. */
const keepsKey = ({ onConflict, dedupFor }: EnqueueOptions) => onConflict === "keep" && dedupFor !== undefined;

export function enqueue<Result>(core: Core, name: string, payload: unknown, options: EnqueueOptions) {
  const repeatable = keepsKey(options) && options.dedupKey !== undefined;
  return submit(core, name, onQueue(options), async (args, { connection }) => {
    args.payload = encode(payload, "payload");
    const policy = { connection, repeatable, shared: true };
    return new JobHandle<Result>(
      core,
      (await core.db.call("queue_enqueue", args as Arguments["queue_enqueue"], policy))!,
    );
  });
}

export function enqueueMany<Result>(core: Core, name: string, payloads: readonly unknown[], all: EnqueueManyOptions) {
  const { partitionKey, orderKey, ...options } = all;
  const forEach = (key: string | undefined) => (key === undefined ? undefined : payloads.map(() => key));
  const repeatable = keepsKey(options) && options.dedupKeys?.every((key) => key !== null) === true;
  return submit(core, name, onQueue(options), async (args, { connection }) => {
    args.payloads = payloads.map((payload, index) => encode(payload, `payloads[${index}]`));
    args.partition_keys ??= forEach(partitionKey);
    args.order_keys ??= forEach(orderKey);
    const policy = { connection, repeatable };
    const ids = await core.db.call("queue_enqueue_batch", args as Arguments["queue_enqueue_batch"], policy);
    return ids.map((id) => new JobHandle<Result>(core, id));
  });
}

export function debounce<Result>(core: Core, name: string, payload: unknown, { key, ...options }: DebounceOptions) {
  return submit(core, name, onQueue(options), async (args, policy) => {
    const all = { ...args, dedup_key: key, payload: encode(payload, "payload") } as Arguments["queue_debounce"];
    return new JobHandle<Result>(core, (await core.db.call("queue_debounce", all, policy))!);
  });
}

export interface PublishOptions extends Omit<EnqueueOptions, "queue"> {
  /** The task that is to run. By default each queue's job goes to the task that is named like the queue. */
  name?: string | undefined;
}

export function publish(core: Core, topic: string, payload: unknown, { name, ...options }: PublishOptions) {
  return submit(core, name, options, async (args, policy) => {
    const all = { ...args, topic, payload: encode(payload, "payload") };
    const jobs = await core.db.call("topic_publish", all, policy);
    return jobs.map(({ queue, id }) => ({ queue: queue!, job: new JobHandle(core, id!) }));
  });
}
