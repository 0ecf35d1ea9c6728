// Queue settings, schedules and topic bindings that are written in code.
import type { Core } from "../core.js";
import { sqlstateOf } from "../database/faults.js";
import type { Arguments } from "../generated/api.js";
import { encode } from "../values.js";
import { Task, Workflow } from "./definitions.js";
import { type OptionsOf, toArguments } from "./options.js";

/** The arguments of `queue_configure`. A setting that is left out goes back to its default. */
export type QueueSettings = OptionsOf<"queue_configure", "queue" | "app" | "app_version" | "reset"> & {
  /** Patterns of the topics whose messages this queue gets. */
  topics?: readonly string[];
};

type Timing = OptionsOf<"schedule_create", "schedule" | "queue" | "payload" | "workflow" | "name" | "sql" | "run_as">;

export type ScheduleConfig<Payload> = Timing & {
  name: string;
  run: Task<Payload, unknown> | Workflow<Payload, unknown>;
  queue?: string;
} & (undefined extends Payload ? { payload?: NoInfer<Payload> } : { payload: NoInfer<Payload> });

const NOT_ALLOWED = "42501";
const REPEATABLE = { repeatable: true };

export class Declarations {
  readonly #steps = new Map<string, { subject: Record<string, string>; apply: () => Promise<unknown> }>();

  constructor(private readonly core: Core) {}

  addQueue(queue: string, { topics = [], ...settings }: QueueSettings): void {
    const { db, app, appVersion } = this.core;
    // During a rolling deploy, an old version that restarts must not undo the new one's settings.
    const owner = appVersion
      ? { if_exists: "replace_if_latest", app, app_version: appVersion }
      : { if_exists: "replace" };
    this.#add("queue", queue, async () => {
      if (Object.keys(settings).length > 0) {
        await db.call("queue_configure", { ...owner, ...toArguments(settings), queue }, REPEATABLE);
      }
      for (const pattern of topics) await db.call("topic_bind", { pattern, queue }, REPEATABLE);
    });
  }

  addSchedule<Payload>({ name, run, payload, ...timing }: ScheduleConfig<Payload>): void {
    const { queue, priority, maxAttempts, timeout, partitionKey, metadata } = run.defaults;
    const target =
      run instanceof Task ? { name: run.name, expires_in: run.defaults.expiresIn } : { workflow: run.name };
    const args = {
      if_exists: "replace",
      app: this.core.app,
      ...target,
      ...toArguments({ queue, priority, maxAttempts, timeout, partitionKey, metadata, ...timing }),
      schedule: name,
      payload: encode(payload, "payload"),
    } as Arguments["schedule_create"];
    this.#add("schedule", name, async () => {
      await run.check(payload, run instanceof Workflow ? "input" : "payload");
      await this.core.db.call("schedule_create", args, REPEATABLE);
    });
  }

  /** A role that may not apply one gets an error if `strict`, and otherwise a warning. */
  async apply(strict: boolean): Promise<void> {
    for (const { subject, apply } of this.#steps.values()) {
      await apply().catch((error: unknown) => {
        if (strict || sqlstateOf(error) !== NOT_ALLOWED) throw error;
        this.core.logger.warn({ message: "not declared, since this role is not an admin", ...subject });
      });
    }
  }

  #add(kind: string, name: string, apply: () => Promise<unknown>): void {
    if (this.#steps.has(`${kind} ${name}`)) throw new TypeError(`the ${kind} "${name}" is declared twice`);
    this.#steps.set(`${kind} ${name}`, { subject: { [kind]: name }, apply });
  }
}
