import type pg from "pg";
import { BatchHandle } from "./client/batches.js";
import { Declarations, type QueueSettings, type ScheduleConfig } from "./client/declarations.js";
import { Task, type TaskConfig, Workflow, type WorkflowConfig } from "./client/definitions.js";
import * as jobs from "./client/jobs.js";
import { Observer } from "./client/observer.js";
import {
  type DebounceOptions,
  DEFAULT_QUEUE,
  type EnqueueManyOptions,
  type EnqueueOptions,
  type StartOptions,
  type WorkflowDebounceOptions,
  type WorkflowOptions,
} from "./client/options.js";
import * as workflows from "./client/workflows.js";
import type { Core, Definition } from "./core.js";
import type { CallOptions } from "./database/connections.js";
import { Database } from "./database/database.js";
import type { Selection } from "./database/statements.js";
import { type Duration, milliseconds } from "./duration.js";
import { EXTENSION_VERSION, type SqlApi, type Views } from "./generated/api.js";
import { createLogger, type Logger } from "./log.js";
import { Hooks, type Middleware } from "./middleware.js";
import type { Schema } from "./schema.js";
import { tracing } from "./tracing.js";
import { encode } from "./values.js";
import type { Job } from "./worker/job.js";
import { Worker, type WorkerOptions } from "./worker/worker.js";
import type { WorkflowContext } from "./workflow/context.js";

/** A `pg.Pool`. */
export interface PoolLike {
  connect(): Promise<unknown>;
  readonly totalCount: number;
}

export interface CapstanOptions {
  /** A URL, the settings of a `pg.Pool`, or your own pool. The default is the PG* environment variables. */
  database?: string | PoolLike | object | undefined;
  /** Keeps this application's workflows apart from those of others in the database. */
  app?: string | undefined;
  /** Pins each workflow to the version that first runs it. */
  appVersion?: string | undefined;
  logger?: Logger | undefined;
  /** How long a call is repeated while the server is unavailable. The default is 30 seconds. */
  retryFor?: Duration | undefined;
}

export interface BatchOptions<Payload> extends CallOptions {
  /** Runs when the batch finishes, with its counts in `job.metadata.batch`. */
  onFinish?: { task: Task<Payload, unknown>; payload?: NoInfer<Payload> } | undefined;
}

const OPTIONS = ["database", "app", "appVersion", "logger", "retryFor"];

/** An application: its tasks and workflows, and its way to the database. It connects when it is first used. */
export class Capstan {
  /** Every SQL function of the extension, typed. JSON goes in and comes out as it is stored. */
  readonly sql: SqlApi;
  /** @internal */
  readonly core: Core;
  readonly #declarations: Declarations;
  readonly #workers = new Set<Worker>();

  constructor(from: string | PoolLike | CapstanOptions = {}) {
    const options = typeof from === "string" || "connect" in from ? { database: from } : from;
    const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
    if (unknown) throw new TypeError(`Capstan has no option "${unknown}"; a pool's settings go under "database"`);
    const {
      database = {},
      app,
      appVersion,
      logger = createLogger(),
      retryFor = "30 seconds",
    } = options as CapstanOptions;
    const source = typeof database === "string" ? { connectionString: database } : (database as pg.PoolConfig);
    const db = new Database(source, milliseconds(retryFor, "retryFor"));
    this.core = {
      db,
      observer: new Observer(db),
      logger,
      app,
      appVersion,
      enqueueHooks: new Hooks(),
      runHooks: new Hooks(),
      tasks: new Map(),
      workflows: new Map(),
    };
    this.sql = db.api();
    this.#declarations = new Declarations(this.core);
    this.use(tracing());
  }

  /** Defines a task. The schema gives the payload's type, and checks it at the enqueue and in the worker. */
  task<Input, Payload, Result>(
    config: TaskConfig & { schema: Schema<Input, Payload> },
    handler: (payload: Payload, job: Job) => Result,
  ): Task<Input, Awaited<Result>>;
  task<Payload = void, Result = unknown>(
    config: string | (TaskConfig & { schema?: undefined }),
    handler: (payload: Payload, job: Job) => Result,
  ): Task<Payload, Awaited<Result>>;
  task(config: string | (TaskConfig & { schema?: Schema | undefined }), handler: Definition["handler"]): unknown {
    return new Task(this, ...define(this.core.tasks, "task", config, handler));
  }

  /** Defines a workflow. Its code between steps runs on every replay, and must ask for the same steps each time. */
  workflow<Given, Input, Output>(
    config: WorkflowConfig & { schema: Schema<Given, Input> },
    handler: (context: WorkflowContext, input: Input) => Output,
  ): Workflow<Given, Awaited<Output>>;
  workflow<Input = void, Output = unknown>(
    config: string | (WorkflowConfig & { schema?: undefined }),
    handler: (context: WorkflowContext, input: Input) => Output,
  ): Workflow<Input, Awaited<Output>>;
  workflow(
    config: string | (WorkflowConfig & { schema?: Schema | undefined }),
    handler: Definition["handler"],
  ): unknown {
    return new Workflow(this, ...define(this.core.workflows, "workflow", config, handler));
  }

  /** Declares a queue's settings. They are applied when a worker starts, or by `declare`. */
  queue(name: string, settings: QueueSettings): void {
    this.#declarations.addQueue(name, settings);
  }

  /** Declares a cron schedule. It is applied when a worker starts, or by `declare`. */
  schedule<Payload>(config: ScheduleConfig<Payload>): void {
    this.#declarations.addSchedule(config);
  }

  /** Applies the declared queues and schedules now. It takes the level admin. */
  declare(): Promise<void> {
    return this.#declarations.apply(true);
  }

  use(middleware: Middleware): void {
    this.core.enqueueHooks.add(middleware.enqueue?.bind(middleware));
    this.core.runHooks.add(middleware.run?.bind(middleware));
  }

  worker(options: WorkerOptions = {}): Worker {
    const worker = new Worker(this.core, options, {
      prepare: async () => {
        await this.verify();
        const { db, app = null, appVersion } = this.core;
        if (appVersion) await db.call("app_register_version", { app, app_version: appVersion }, { repeatable: true });
        await this.#declarations.apply(false);
      },
      forget: () => this.#workers.delete(worker),
    });
    this.#workers.add(worker);
    return worker;
  }

  /** Raises SetupError, whose message says what to run, if the extension, a grant or an upgrade is missing. */
  async verify(): Promise<void> {
    const policy = { repeatable: true, until: AbortSignal.abort() };
    await this.core.db.call("verify_schema", { min_version: EXTENSION_VERSION }, policy);
  }

  /** Enqueues a job by its task's name, which need not be defined here. */
  async enqueue<Result = unknown>(name: string, payload?: unknown, options: EnqueueOptions = {}) {
    return jobs.enqueue<Result>(this.core, name, payload, options);
  }

  async enqueueMany<Result = unknown>(name: string, payloads: readonly unknown[], options: EnqueueManyOptions = {}) {
    return jobs.enqueueMany<Result>(this.core, name, payloads, options);
  }

  async debounce<Result = unknown>(name: string, payload: unknown, options: DebounceOptions) {
    return jobs.debounce<Result>(this.core, name, payload, options);
  }

  /** Enqueues a job on each queue that is bound to the topic. */
  async publish(topic: string, payload?: unknown, options: jobs.PublishOptions = {}) {
    return jobs.publish(this.core, topic, payload, options);
  }

  async createBatch<Payload>(name: string, { onFinish, connection }: BatchOptions<Payload> = {}): Promise<BatchHandle> {
    await onFinish?.task.check(onFinish.payload, "payload");
    const finish = onFinish && {
      finish_queue: onFinish.task.queue,
      finish_name: onFinish.task.name,
      finish_payload: encode(onFinish.payload, "payload"),
    };
    await this.core.db.call("batch_create", { batch: name, ...finish }, { connection });
    return this.batchHandle(name);
  }

  /** Starts a workflow by its name, which need not be defined here. */
  async start<Output = unknown>(name: string, input?: unknown, options: StartOptions = {}) {
    return workflows.start<Output>(this.core, name, input, options);
  }

  /** Starts a workflow by its name, and waits for its output. */
  async run<Output = unknown>(name: string, input?: unknown, options: WorkflowOptions = {}): Promise<Output> {
    const ran = await workflows.submit(this.core, name, encode(input, "input"), options, async (given) => {
      const args = workflows.identified(this.core, given);
      for (const worker of this.#workers) {
        const begun = worker.begin(args);
        if (begun) return begun;
      }
      const id = await this.core.db.call("workflow_start", args, { repeatable: true, shared: true });
      return { id: id!, ended: undefined };
    });
    const success = await ran.ended;
    return success ? (success.output as Output) : this.workflowHandle<Output>(ran.id).result();
  }

  async debounceWorkflow<Output = unknown>(name: string, input: unknown, options: WorkflowDebounceOptions) {
    return workflows.debounce<Output>(this.core, name, input, options);
  }

  jobHandle<Result = unknown>(id: string, options: { consumerGroup?: string } = {}): jobs.JobHandle<Result> {
    return new jobs.JobHandle(this.core, id, options.consumerGroup);
  }

  workflowHandle<Output = unknown>(id: string): workflows.WorkflowHandle<Output> {
    return new workflows.WorkflowHandle(this.core, id);
  }

  batchHandle(name: string): BatchHandle {
    return new BatchHandle(this.core, name);
  }

  /** Rows of one of the extension's views. */
  select<View extends keyof Views>(view: View, options: Selection<View> & CallOptions = {}): Promise<Views[View][]> {
    return this.core.db.select(view, options, { connection: options.connection, plain: true });
  }

  /** Stops the workers, and closes the connections but for a pool of your own. */
  async close(): Promise<void> {
    await Promise.all([...this.#workers].map((worker) => worker.stop()));
    await this.core.db.close();
  }
}

function define<Config extends { name: string; queue?: string | undefined; schema?: Schema | undefined }>(
  defined: Map<string, Definition>,
  kind: string,
  config: string | Config,
  handler: Definition["handler"],
) {
  const {
    name,
    schema,
    queue = DEFAULT_QUEUE,
    ...defaults
  } = typeof config === "string" ? ({ name: config } as Config) : config;
  if (typeof name !== "string" || name === "") throw new TypeError(`a ${kind} needs a name`);
  if (typeof handler !== "function") throw new TypeError(`the ${kind} "${name}" needs a function`);
  if (schema && !schema["~standard"]) throw new TypeError(`the schema of "${name}" does not follow Standard Schema`);
  if (defined.has(name)) throw new TypeError(`the ${kind} "${name}" is defined twice`);
  defined.set(name, { name, queue, schema, handler });
  return [name, { ...defaults, queue }, schema] as const;
}
