// A task or a workflow that is defined in this process: the typed way to start it.
import type { Capstan } from "../capstan.js";
import { type Schema, validate } from "../schema.js";
import type { JobHandle } from "./jobs.js";
import {
  type DebounceOptions,
  type EnqueueManyOptions,
  type EnqueueOptions,
  forDebounce,
  type JobOptions,
  type StartOptions,
  withDefaults,
  type WorkflowDebounceOptions,
  type WorkflowOptions,
} from "./options.js";
import type { WorkflowHandle } from "./workflows.js";

export interface TaskConfig extends Omit<JobOptions, "runAt" | "dependsOn" | "batch"> {
  name: string;
}

export interface WorkflowConfig extends Omit<WorkflowOptions, "id" | "runAt" | "deadline"> {
  name: string;
}

/** The value may be left out if undefined would do for it. */
export type ValueAnd<Value, Options> = undefined extends Value
  ? [value?: Value, options?: Options]
  : [value: Value, options?: Options];

abstract class Defined<Defaults> {
  /** @internal */
  constructor(
    readonly app: Capstan,
    readonly name: string,
    /** The options of the definition, which those of a call override. */
    readonly defaults: Defaults & { queue: string },
    readonly schema: Schema | undefined,
  ) {}

  get queue(): string {
    return this.defaults.queue;
  }

  /** @internal What is stored is the value as given. The worker's own check makes the handler's argument of it. */
  async check(value: unknown, name: string): Promise<void> {
    if (this.schema) await validate(this.schema, value, name);
  }
}

export class Task<Payload = unknown, Result = unknown> extends Defined<JobOptions> {
  async enqueue(...[payload, options]: ValueAnd<Payload, EnqueueOptions>): Promise<JobHandle<Result>> {
    if (this.schema) await this.check(payload, "payload");
    return await this.app.enqueue(this.name, payload, withDefaults(this.defaults, options));
  }

  /** All or none, in one round trip. */
  async enqueueMany(payloads: readonly Payload[], options?: EnqueueManyOptions): Promise<JobHandle<Result>[]> {
    if (this.schema) for (const [index, payload] of payloads.entries()) await this.check(payload, `payloads[${index}]`);
    return this.app.enqueueMany(this.name, payloads, withDefaults(this.defaults, options));
  }

  async debounce(payload: Payload, options: DebounceOptions): Promise<JobHandle<Result>> {
    await this.check(payload, "payload");
    return this.app.debounce(this.name, payload, withDefaults(forDebounce(this.defaults), options));
  }

  handle(id: string): JobHandle<Result> {
    return this.app.jobHandle(id);
  }
}

export class Workflow<Input = unknown, Output = unknown> extends Defined<WorkflowOptions> {
  async start(...[input, options]: ValueAnd<Input, StartOptions>): Promise<WorkflowHandle<Output>> {
    await this.check(input, "input");
    return this.app.start(this.name, input, withDefaults(this.defaults, options));
  }

  /** Starts it and waits for its output. If a worker in this process has room, it begins there at once. */
  async run(...[input, options]: ValueAnd<Input, WorkflowOptions>): Promise<Output> {
    await this.check(input, "input");
    return this.app.run(this.name, input, withDefaults(this.defaults, options));
  }

  async debounce(input: Input, options: WorkflowDebounceOptions): Promise<WorkflowHandle<Output>> {
    await this.check(input, "input");
    return this.app.debounceWorkflow(this.name, input, withDefaults(forDebounce(this.defaults), options));
  }

  handle(id: string): WorkflowHandle<Output> {
    return this.app.workflowHandle(id);
  }
}
