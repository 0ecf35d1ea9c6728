import { deferred, ignore } from "../async.js";
import type { StartArguments } from "../client/workflows.js";
import type { Core } from "../core.js";
import { type Duration, milliseconds } from "../duration.js";
import { summarize } from "../errors.js";
import { type Begun, Dispatcher } from "./dispatcher.js";
import { Lanes } from "./lanes.js";
import { Registration } from "./registration.js";

export interface WorkerOptions {
  /** The default is the queues of the tasks and workflows that are defined. */
  queues?: readonly string[] | undefined;
  /** How many jobs and workflows run at once. The default is 10. */
  concurrency?: number | undefined;
  consumerGroup?: string | undefined;
  /** How long `stop` lets handlers finish. The default is 25 seconds. */
  drainTimeout?: Duration | undefined;
  /** How long after this process is killed its work runs elsewhere. The default is 30 seconds. */
  timeout?: Duration | undefined;
}

/** @internal */
export interface Owner {
  prepare(): Promise<void>;
  forget(): void;
}

// After the drain: for handlers to react to their signal, and then for the server to take back the rest.
const LAST_CHANCE_MS = 1000;
const DEREGISTER_MS = 2000;
const SIGNALS = ["SIGTERM", "SIGINT"] as const;

export class Worker {
  readonly #core: Core;
  readonly #owner: Owner;
  readonly #options: WorkerOptions & { concurrency: number };
  readonly #drainMs: number;
  readonly #timeoutMs: number;
  readonly #stopRequested = deferred();
  #starting: Promise<void> | undefined;
  #stopping: Promise<void> | undefined;
  #active: { dispatcher: Dispatcher; registration: Registration } | undefined;

  /** @internal */
  constructor(core: Core, options: WorkerOptions, owner: Owner) {
    const {
      concurrency = 10,
      drainTimeout = "25 seconds",
      timeout = "30 seconds",
      queues,
      consumerGroup,
      ...rest
    } = options;
    const [unknown] = Object.keys(rest);
    if (unknown) throw new TypeError(`a worker has no option "${unknown}"`);
    if (queues !== undefined && !Array.isArray(queues)) throw new TypeError("queues must be an array");
    if (!Number.isInteger(concurrency) || concurrency < 1) {
      throw new TypeError(`concurrency must be a whole number from 1, not ${concurrency}`);
    }
    this.#core = core;
    this.#owner = owner;
    this.#options = { concurrency, queues, consumerGroup };
    this.#drainMs = milliseconds(drainTimeout, "drainTimeout");
    this.#timeoutMs = milliseconds(timeout, "timeout");
  }

  /** The name in the view `workers`, once it has started. */
  get name(): string | undefined {
    return this.#active?.registration.name;
  }

  /** Whether it has started, is not stopping, and reaches the server. */
  get isHealthy(): boolean {
    return !this.#stopping && this.#active?.registration.isAlive === true && !this.#active.dispatcher.isFailing;
  }

  /** How many handlers are running. */
  get running(): number {
    return this.#active?.dispatcher.running ?? 0;
  }

  /** Checks the schema, applies the declarations, registers, and begins to claim. */
  start(): Promise<void> {
    if (this.#stopping) return Promise.reject(new TypeError("a worker that has stopped cannot start again"));
    return (this.#starting ??= this.#start().catch((error: unknown) => {
      this.#starting = undefined;
      throw error;
    }));
  }

  /** Claims no more and lets handlers finish, up to `drainTimeout`. Then it stops them and gives their work back. */
  stop(): Promise<void> {
    this.#stopRequested.resolve();
    return (this.#stopping ??= this.#stop());
  }

  /** Starts, works until SIGTERM, SIGINT or `stop`, and stops. A second signal cuts the drain short. */
  async serve(): Promise<void> {
    const onSignal = () => (this.#stopping ? this.#hurry() : void this.stop());
    for (const signal of SIGNALS) process.on(signal, onSignal);
    try {
      await this.start();
      await this.#stopRequested.promise;
      await this.stop();
    } finally {
      for (const signal of SIGNALS) process.off(signal, onSignal);
    }
  }

  /** @internal */
  begin(args: StartArguments & { workflow_id: string }): Promise<Begun> | undefined {
    return this.#active?.dispatcher.begin(args);
  }

  #hurry = ignore;

  async #start(): Promise<void> {
    const { queues, concurrency, consumerGroup } = this.#options;
    const lanes = new Lanes(this.#core, queues);
    if (lanes.all.length === 0) throw new TypeError("the worker has nothing to do: define a task or a workflow first");
    await this.#owner.prepare();
    const registration = new Registration(this.#core, lanes.queues, this.#timeoutMs);
    const workerName = () => registration.name;
    const dispatcher = new Dispatcher(this.#core, lanes, { concurrency, consumerGroup, workerName });
    await registration.begin(() => dispatcher.stopAll("lease_lost"));
    this.#active = { dispatcher, registration };
    this.#core.logger.info({ message: "worker started", worker: this.name, queues: lanes.queues, concurrency });
    dispatcher.wake();
  }

  async #stop(): Promise<void> {
    await this.#starting?.catch(ignore);
    if (this.#active) {
      const { dispatcher, registration } = this.#active;
      const { logger } = this.#core;
      logger.info({ message: "worker stopping", worker: this.name, running: this.running });
      dispatcher.drain();
      const hurried = new Promise<boolean>((resolve) => (this.#hurry = () => resolve(false)));
      if (!(await Promise.race([dispatcher.idle(this.#drainMs), hurried]))) {
        dispatcher.stopAll("shutdown");
        await dispatcher.idle(LAST_CHANCE_MS);
      }
      dispatcher.close();
      await registration.end(AbortSignal.timeout(DEREGISTER_MS)).catch((error: unknown) => {
        logger.warn({ message: "cannot deregister, so the server will wait for the timeout", error: summarize(error) });
      });
      logger.info({ message: "worker stopped", worker: this.name });
    }
    this.#owner.forget();
  }
}
