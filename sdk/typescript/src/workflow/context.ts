// What a workflow can call. Each call takes the next position in the history at the moment it is made.
import { type Task, type ValueAnd, type Workflow } from "../client/definitions.js";
import { enqueue } from "../client/jobs.js";
import { type JobOptions, withDefaults, type WorkflowOptions } from "../client/options.js";
import { submit } from "../client/workflows.js";
import type { Queryable } from "../database/connections.js";
import { sqlstateOf } from "../database/faults.js";
import { type Duration, parseDuration, toInterval } from "../duration.js";
import { PermanentError, StepError, summarize, TimeoutError, toStored, WorkflowError } from "../errors.js";
import type { Metadata } from "../middleware.js";
import { encode, encodeOutput } from "../values.js";
import { type Call, mismatch, type Outcome } from "./history.js";
import { race } from "./races.js";
import type { Ask, Scheduler } from "./scheduler.js";
import { RetryPolicy, type Step, type StepOptions, StepRunner } from "./steps.js";

interface Timeout {
  /** Raises TimeoutError after this long. The default is to wait for ever. */
  timeout?: Duration | undefined;
}

export interface ChildOptions extends WorkflowOptions {
  /** Sends this workflow `{ workflow_id, status, output, error }` on this topic when the child ends. */
  parentTopic?: string | undefined;
}

/** A workflow that this one has started. */
export interface Child<Output = unknown> {
  readonly id: string;
  /** Waits until it has settled. Raises WorkflowError unless it succeeded. */
  result(options?: Timeout): Promise<Output>;
}

type Children = readonly (Child | string)[];
type OutputOf<It> = It extends Child<infer Output> ? Output : unknown;

/** How a workflow ended. `status` is that of the view `workflows`, or "deleted". */
export type Settled<Output> =
  | { id: string; status: "succeeded"; output: Output }
  | { id: string; status: "failed" | "cancelled" | "dead" | "deleted"; error: WorkflowError };

/** @internal */
export interface Identity {
  id: string;
  name: string;
  queue: string;
  attempt: number;
  metadata: Metadata;
}

const REFUSED_FOR_GOOD = /^(22|54|QC00[3457])/;
const nothing = (): void => {};

function outputOf(settled: Settled<unknown>): unknown {
  if (settled.status !== "succeeded") throw settled.error;
  return settled.output;
}

export class WorkflowContext {
  /** It stays the same in every run, so it makes a good idempotency key. */
  readonly id: string;
  readonly name: string;
  readonly queue: string;
  readonly metadata: Metadata;
  readonly #attempt: number;
  readonly #run: Scheduler;

  /** @internal */
  constructor(run: Scheduler, { id, name, queue, attempt, metadata }: Identity) {
    this.id = id;
    this.name = name;
    this.queue = queue;
    this.metadata = metadata;
    this.#attempt = attempt;
    this.#run = run;
  }

  /** Runs the body at least once, and records its value. If every try throws, this raises StepError. */
  step<T>(name: string, body: (step: Step) => T, options: StepOptions = {}): Promise<Awaited<T>> {
    return this.#step(name, options, (runner) => runner.plain(body));
  }

  /** A step whose writes on `client` commit with its record, and so take effect exactly once. */
  transaction<T>(
    name: string,
    body: (client: Queryable, step: Omit<Step, "write">) => T,
    options: StepOptions = {},
  ): Promise<Awaited<T>> {
    return this.#step(name, options, (runner) => runner.transactional(body));
  }

  /** Sleeps for a duration or until an instant. A long sleep holds no process. */
  sleep(time: Duration | Date): Promise<void> {
    const args = time instanceof Date ? { until: time } : { duration: toInterval(time, "the time to sleep") };
    const ms = time instanceof Date ? time.getTime() - Date.now() : parseDuration(time);
    const ask: Ask = (step_id) => this.#run.call("workflow_sleep", { step_id, ...args });
    return this.#run.wait("capstan.sleep", Number.isNaN(ms) ? Infinity : ms, ask, nothing);
  }

  /** The oldest unread message of the topic. */
  receive<Message = unknown>(topic: string, { timeout }: Timeout = {}): Promise<Message> {
    const ask: Ask = (step_id) => this.#run.call("workflow_recv", { step_id, topic, timeout });
    return this.#wait("capstan.recv", `a message on "${topic}"`, timeout, ask, (value) => value as Message);
  }

  /** Another workflow's event, once it is set. */
  event<Value = unknown>(workflowId: string, key: string, { timeout }: Timeout = {}): Promise<Value> {
    const ask: Ask = (step_id) =>
      this.#run.call("workflow_await_event", { step_id, workflow_id: workflowId, key, timeout });
    return this.#wait("capstan.await_event", `the event "${key}"`, timeout, ask, (value) => value as Value);
  }

  send(workflowId: string, topic: string, message?: unknown): Promise<void> {
    const args = { workflow_id: workflowId, topic, message: encode(message, "message") };
    return this.#act("capstan.send", (step_id) => this.#run.call("workflow_send", { step_id, ...args }));
  }

  /** Sets a key's current value, for `handle.event` and other workflows to read. */
  setEvent(key: string, event: unknown): Promise<void> {
    const value = encode(event, "value");
    return this.#act("capstan.set_event", (step_id) => this.#run.call("workflow_set_event", { step_id, key, value }));
  }

  /** Appends to a stream, exactly once. Inside a step, use the step's own `write`. */
  write(key: string, entry: unknown): Promise<void> {
    const value = encode(entry, "value");
    return this.#act("capstan.write_stream", (step_id) =>
      this.#run.call("workflow_write_stream", { step_id, key, value }),
    );
  }

  closeStream(key: string): Promise<void> {
    return this.#act("capstan.close_stream", (step_id) => this.#run.call("workflow_close_stream", { step_id, key }));
  }

  /** Starts a child, exactly once. One that is named by a string takes this workflow's queue. */
  start<Input, Output>(
    workflow: Workflow<Input, Output>,
    ...rest: ValueAnd<NoInfer<Input>, ChildOptions>
  ): Promise<Child<Output>>;
  start<Output = unknown>(name: string, input?: unknown, options?: ChildOptions): Promise<Child<Output>>;
  start(workflow: Workflow | string, input?: unknown, given?: ChildOptions): Promise<Child> {
    const run = this.#run;
    const isNamed = typeof workflow === "string";
    const options = withDefaults(isNamed ? { queue: this.queue } : workflow.defaults, given);
    const json = encode(input, "input");
    const perform = (call: Call) =>
      run.launch(call, async () => {
        if (!isNamed) await workflow.check(input, "input");
        await submit(run.host!.core, isNamed ? workflow : workflow.name, json, options, (args) => {
          const asStep = { ...args, parent_lease: run.lease, step_id: call.position };
          return run.join("workflow_start", asStep, (child_id) => run.answer(call, { child_id }));
        });
      });
    return run.request("capstan.start", "other", perform, ({ child_id }) => ({
      id: child_id!,
      result: (options?: Timeout) => this.#await([child_id!], "all", options, ([settled]) => outputOf(settled!)),
    }));
  }

  /** The outputs of these workflows, once all have settled. Raises WorkflowError unless all succeeded. */
  all<const List extends Children>(
    children: List,
    options?: Timeout,
  ): Promise<{ -readonly [I in keyof List]: OutputOf<List[I]> }> {
    return this.#await(children, "all", options, (settled) => settled.map(outputOf) as never);
  }

  /** How each of these workflows ended, once all have. */
  allSettled<const List extends Children>(
    children: List,
    options?: Timeout,
  ): Promise<{ -readonly [I in keyof List]: Settled<OutputOf<List[I]>> }> {
    return this.#await(children, "all", options, (settled) => settled as never);
  }

  /** The output of the first of these workflows to settle. The others run on. */
  first<const List extends Children>(children: List, options?: Timeout): Promise<OutputOf<List[number]>> {
    return this.#await(children, "any", options, ([settled]) => outputOf(settled!) as never);
  }

  /** `Promise.race`, for when a receive races with an async function of your own. */
  race<const Branches extends readonly unknown[]>(branches: Branches): Promise<Awaited<Branches[number]>> {
    return race(branches);
  }

  /** Enqueues a job exactly once, and gives its id. */
  enqueue<Payload>(task: Task<Payload, unknown>, ...rest: ValueAnd<NoInfer<Payload>, JobOptions>): Promise<string>;
  enqueue(name: string, payload?: unknown, options?: JobOptions): Promise<string>;
  enqueue(task: Task | string, payload?: unknown, given?: JobOptions): Promise<string> {
    const isNamed = typeof task === "string";
    const name = isNamed ? task : task.name;
    const options = withDefaults(isNamed ? {} : task.defaults, given);
    return this.transaction(`enqueue:${name}`, async (connection) => {
      if (!isNamed) await task.check(payload, "payload");
      try {
        return (await enqueue(this.#run.host!.core, name, payload, { ...options, connection })).id;
      } catch (error) {
        if (!REFUSED_FOR_GOOD.test(sqlstateOf(error))) throw error;
        throw Object.assign(new PermanentError(), toStored(error));
      }
    });
  }

  /** False in a workflow that passed this point before the patch was in its code. Await it before any other call. */
  patch(patch: string): Promise<boolean> {
    const run = this.#run;
    const { history } = run;
    run.refuseInsideStep("capstan.patch");
    const position = history.nextPosition;
    const recorded = history.at(position);
    if (recorded && (recorded.step_name !== "capstan.patch" || recorded.output !== patch)) {
      return Promise.resolve(false);
    }
    const perform = (call: Call) =>
      run.inTurn(async () => {
        if (await run.call("workflow_patch", { step_id: position, patch })) return run.answer(call, { output: patch });
        if (history.nextPosition !== position + 1) throw mismatch(`the patch "${patch}" must be awaited alone`);
        history.nextPosition = position; // It belongs to the old code's next call.
        history.answer(call, {});
      });
    return run.request("capstan.patch", "other", perform, ({ output }) => output === patch);
  }

  /** Ends this run, and starts the same id again with an empty history. Without an input it keeps the one it has. */
  continueAsNew(input?: unknown): Promise<never> {
    this.#run.refuseInsideStep("continueAsNew");
    return this.#run.end({ continueWith: encodeOutput(input, "input") });
  }

  #step<T>(name: string, options: StepOptions, work: (runner: StepRunner) => Promise<void>): Promise<T> {
    if (typeof name !== "string") throw new TypeError("a step needs a name, as its first argument");
    const run = this.#run;
    const policy = new RetryPolicy(options);
    const log = (attempt: number, error: unknown) => {
      const fields = { workflow: this.name, id: this.id, step: name, attempt, error: summarize(error) };
      run.host!.core.logger.warn({ message: "step failed, and will be tried again", ...fields });
    };
    const perform = (call: Call) => run.launch(call, () => work(new StepRunner(run, call, policy, this.#attempt, log)));
    return run.request(name, "step", perform, ({ output, error }) => {
      if (error !== undefined) throw new StepError(name, error);
      return output as T;
    });
  }

  #act(name: string, send: (position: number) => Promise<unknown>): Promise<void> {
    const run = this.#run;
    const perform = (call: Call) => run.inTurn(() => send(call.position).then(() => run.answer(call, {})));
    return run.request(name, "other", perform, nothing);
  }

  #wait<T>(name: string, what: string, timeout: Duration | undefined, ask: Ask, read: (value: unknown) => T) {
    const ms = timeout === undefined ? NaN : parseDuration(timeout);
    if (timeout !== undefined) toInterval(timeout, "timeout");
    return this.#run.wait(name, Number.isNaN(ms) ? Infinity : ms, ask, ({ status, output }: Outcome) => {
      if (status === "timed_out") throw new TimeoutError(`gave up waiting for ${what}`);
      return read(output);
    });
  }

  #await<T>(children: Children, mode: string, options: Timeout | undefined, read: (settled: Settled<unknown>[]) => T) {
    const workflow_ids = children.map((child) => (typeof child === "string" ? child : child.id));
    if (workflow_ids.includes(undefined as never)) throw new TypeError("await each start before waiting for its child");
    const timeout = options?.timeout;
    const ask: Ask = (step_id) => this.#run.call("workflow_await", { step_id, workflow_ids, mode, timeout });
    return this.#wait("capstan.await", "other workflows", timeout, ask, (value) => {
      const rows = value as { workflow_id: string; status: string; output: unknown; error: unknown }[];
      const settled = rows.map(({ workflow_id: id, status, output, error }) =>
        status === "succeeded" ? { id, status, output } : { id, status, error: new WorkflowError(id, status, error) },
      );
      return read(settled as Settled<unknown>[]);
    });
  }
}
