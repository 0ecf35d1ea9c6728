// Starting workflows, and following them from outside.
import { randomUUID } from "node:crypto";
import type { Core } from "../core.js";
import type { CallOptions } from "../database/connections.js";
import { NotFoundError, WorkflowError } from "../errors.js";
import type { Arguments } from "../generated/api.js";
import { encode } from "../values.js";
import {
  DEFAULT_QUEUE,
  type StartOptions,
  toArguments,
  unlessEmpty,
  type WaitOptions,
  type WorkflowDebounceOptions,
  type WorkflowOptions,
} from "./options.js";

const ACTIVE = ["delayed", "enqueued", "running", "suspended"] as const;
export type WorkflowStatus = (typeof ACTIVE)[number] | "succeeded" | "failed" | "cancelled" | "dead";

export interface StreamEntry<Value> {
  /** To resume after this entry, read from one more. */
  offset: number;
  value: Value;
  /** The position of the step that wrote it. */
  step: number;
  /** Set when a step has begun its output again: drop that step's entries from this offset on. */
  replacesFrom: number | undefined;
}

export interface CancelOptions extends CallOptions {
  /** Raises CancelledError inside the workflow, so that it can clean up. */
  graceful?: boolean | undefined;
  /** Cancels every descendant too. */
  children?: boolean | undefined;
}

export class WorkflowHandle<Output = unknown> {
  readonly #core: Core;

  /** @internal */
  constructor(
    core: Core,
    readonly id: string,
  ) {
    this.#core = core;
  }

  /** Undefined if there is no such workflow. */
  async status(): Promise<WorkflowStatus | undefined> {
    const policy = { repeatable: true, shared: true };
    const [row] = await this.#core.db.call("workflow_result", { workflow_id: this.id }, policy);
    return row?.status as WorkflowStatus | undefined;
  }

  /** Waits until the workflow has settled. Raises WorkflowError unless it succeeded. */
  result(options: WaitOptions = {}): Promise<Output> {
    return this.#core.observer.until(`workflow "${this.id}"`, options, async (wait, policy) => {
      const [row] = await this.#core.db.call("workflow_result", { workflow_id: this.id, wait }, policy);
      if (!row) throw this.#notFound();
      if (row.status === "succeeded") return { found: row.output as Output };
      if (ACTIVE.some((status) => status === row.status)) return undefined;
      throw new WorkflowError(this.id, row.status!, row.error);
    });
  }

  /** False if the workflow has settled. Messages with the same `idempotencyKey` count as one. */
  async send(topic: string, message?: unknown, options: CallOptions & { idempotencyKey?: string } = {}) {
    const { connection, idempotencyKey = randomUUID() } = options;
    const args = { workflow_id: this.id, topic, message: encode(message, "message"), idempotency_key: idempotencyKey };
    return (await this.#core.db.call("workflow_send", args, { connection, repeatable: true, shared: true }))!;
  }

  /** Waits until the event is set, and gives its value. Raises NotFoundError if the workflow settles without it. */
  event<Value = unknown>(key: string, options: WaitOptions = {}): Promise<Value> {
    let hasSettled = false;
    return this.#core.observer.until(`the event "${key}"`, options, async (wait, policy) => {
      const args = { workflow_id: this.id, key, wait: hasSettled ? undefined : wait };
      const value = await this.#core.db.call("workflow_get_event", args, policy);
      if (value !== undefined) return { found: value as Value };
      if (hasSettled) throw new NotFoundError(`workflow "${this.id}" ended without "${key}"`, { code: "QC004" });
      const status = await this.status();
      if (!status) throw this.#notFound();
      hasSettled = !ACTIVE.some((active) => active === status);
      return undefined;
    });
  }

  /** The entries of a stream as they are written, until it ends. `timeout` bounds the wait for each. */
  async *stream<Value = unknown>(key: string, options: WaitOptions & { offset?: number } = {}) {
    let next = options.offset ?? 0;
    if (!(await this.status())) throw this.#notFound();
    for (;;) {
      const rows = await this.#core.observer.until(`the stream "${key}"`, options, async (wait, policy) => {
        const args = { workflow_id: this.id, key, from_offset: next, wait };
        const found = await this.#core.db.call("workflow_read_stream", args, policy);
        return found.length > 0 ? { found } : undefined;
      });
      for (const row of rows) {
        if (row.ended) return;
        const offset = Number(row.stream_offset);
        const replacesFrom = row.replaces_from === null ? undefined : Number(row.replaces_from);
        yield { offset, value: row.value as Value, step: row.step_id!, replacesFrom } as StreamEntry<Value>;
        next = offset + 1;
      }
    }
  }

  /** False if it has settled, or has been asked to stop already. */
  async cancel({ connection, graceful, children }: CancelOptions = {}): Promise<boolean> {
    const args = { workflow_ids: [this.id], graceful, children };
    return (await this.#core.db.call("workflow_cancel", args, { connection, repeatable: true })).includes(this.id);
  }

  /** Puts a dead or cancelled workflow back on its queue, with its history. */
  async resume({ connection }: CallOptions = {}): Promise<boolean> {
    return (await this.#core.db.call("workflow_resume", { workflow_ids: [this.id] }, { connection })).length > 0;
  }

  #notFound(): Error {
    return new NotFoundError(`there is no workflow "${this.id}"`, { code: "QC004" });
  }
}

export type StartArguments = Arguments["workflow_start"];

/** Runs the middleware around `send`, which gets the arguments of a start. */
export function submit<T>(
  core: Core,
  name: string,
  input: unknown,
  { id, metadata, queue = DEFAULT_QUEUE, ...options }: WorkflowOptions,
  send: (args: StartArguments) => Promise<T>,
): Promise<T> {
  const call = { kind: "workflow" as const, name, queue, metadata: { ...metadata } };
  return core.enqueueHooks.around(call, () =>
    send({ ...toArguments(options), name, input, queue, workflow_id: id, metadata: unlessEmpty(call.metadata) }),
  );
}

/** A version 7 UUID, as the server makes them, so that new workflows lie together in the index of ids. */
function timeOrderedId(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

/** With these ids a start can be repeated after a lost reply. */
export function identified(core: Core, args: StartArguments): StartArguments & { workflow_id: string } {
  return {
    ...args,
    workflow_id: args.workflow_id ?? timeOrderedId(),
    request_id: randomUUID(),
    app: args.app ?? core.app,
  };
}

export function start<Output>(core: Core, name: string, input: unknown, { connection, ...options }: StartOptions) {
  return submit(core, name, encode(input, "input"), options, async (args) => {
    const policy = { connection, repeatable: true, shared: true };
    return new WorkflowHandle<Output>(core, (await core.db.call("workflow_start", identified(core, args), policy))!);
  });
}

export function debounce<Output>(core: Core, name: string, input: unknown, all: WorkflowDebounceOptions) {
  const { connection, key, ...options } = all;
  return submit(core, name, encode(input, "input"), options, async (args) => {
    const all = { ...identified(core, args), dedup_key: key } as Arguments["workflow_debounce"];
    const id = await core.db.call("workflow_debounce", all, { connection, repeatable: true });
    return new WorkflowHandle<Output>(core, id!);
  });
}
