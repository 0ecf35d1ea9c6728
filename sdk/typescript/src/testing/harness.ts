// Runs an application's jobs and workflows in the test's own process, on a clock that the test moves.
import { type Deferred, deferred } from "../async.js";
import type { Capstan } from "../capstan.js";
import type { Task, Workflow } from "../client/definitions.js";
import type { JobHandle } from "../client/jobs.js";
import type { WorkflowHandle } from "../client/workflows.js";
import type { Database } from "../database/database.js";
import type { Pool } from "../database/pool.js";
import { arrayLiteral, dateAt } from "../database/statements.js";
import { type Duration, milliseconds } from "../duration.js";
import { CapstanError, SetupError, TimeoutError } from "../errors.js";
import { Dispatcher } from "../worker/dispatcher.js";
import { Lanes } from "../worker/lanes.js";
import { newWorkerName } from "../worker/registration.js";

export interface HarnessOptions {
  /** The harness deletes every job and workflow, so by default it refuses a database whose name lacks "test". */
  anyDatabase?: boolean;
}

export interface EnqueuedJob<Payload> {
  id: string;
  name: string | null;
  queue: string;
  payload: Payload;
  runAt: Date;
}

const CONCURRENCY = 100;
const MOST_SKIPS = 10_000;
// The test files of one database take turns. The number is "capstan" in ASCII.
const TAKE_TURN = "SELECT pg_advisory_xact_lock(x'6361707374616e'::bigint)";
const SET_CLOCK = "SELECT set_config('capstan.fake_now', to_json(clock_timestamp() + $1::interval) #>> '{}', false)";
const CHECK_SETUP = `SELECT current_database(), quote_ident(current_user),
                            has_parameter_privilege('capstan.fake_now', 'SET')::text`;
const EMPTY = [
  "SELECT capstan.schedule_delete(schedule) FROM capstan.schedules",
  "SELECT capstan.topic_unbind(pattern, queue) FROM capstan.topic_bindings",
  "SELECT capstan.batch_cancel(batch) FROM capstan.batches WHERE finished_at IS NULL",
  "SELECT capstan.batch_delete(batch) FROM capstan.batches",
  "SELECT capstan.workflow_delete(ARRAY(SELECT workflow_id FROM capstan.workflows))",
  `SELECT capstan.queue_drop(queue) FROM (
     SELECT queue FROM capstan.jobs UNION SELECT queue FROM capstan.queues UNION SELECT queue FROM capstan.partitions
   ) AS known`,
];
const NEXT_CHANGE = `
  SELECT date_part('epoch', min(at)) - date_part('epoch', capstan.now()) FROM (
    SELECT unnest(ARRAY[run_at, expires_at]) FROM capstan.jobs WHERE state = 'pending'
    UNION ALL SELECT unnest(ARRAY[run_at, deadline]) FROM capstan.workflows WHERE finished_at IS NULL
    UNION ALL SELECT next_fire_at FROM capstan.schedules WHERE NOT paused AND $2
    UNION ALL SELECT next_change_at FROM unnest($1::text[]) AS queue, unnest('{job,workflow}'::text[]) AS kind,
                                         capstan.queue_explain(queue, kind)
  ) AS changes (at) WHERE at > $3::timestamptz AND at < capstan.now() + '900 years'`;

export class Harness {
  readonly #app: Capstan;
  readonly #db: Database;
  readonly #usual: { main: Pool; aside: Pool };
  readonly #turnIsOver: Deferred<void> = deferred();
  #turn: Promise<unknown> | undefined;
  #skippedMs = 0;
  /** All that was due by this time has run. */
  #idleAt = "-infinity";

  private constructor(app: Capstan) {
    this.#app = app;
    this.#db = app.core.db;
    this.#usual = { main: this.#db.main, aside: this.#db.aside };
  }

  /** Empties the database, applies the app's declarations, and takes over its clock until `close`. */
  static async open(app: Capstan, options: HarnessOptions = {}): Promise<Harness> {
    const harness = new Harness(app);
    try {
      await harness.#begin(options);
    } catch (error) {
      await harness.close();
      throw error;
    }
    return harness;
  }

  /** The time that the extension goes by. `Date.now()` does not move with it. */
  async now(): Promise<Date> {
    return dateAt((await this.#query("SELECT date_part('epoch', capstan.now())"))[0]![0]!);
  }

  /** Runs all that is due, and all that it starts, until nothing is. */
  async runUntilIdle(): Promise<void> {
    const { core } = this.#app;
    const lanes = new Lanes(core, undefined);
    const name = newWorkerName();
    const skip = (ms: number) => void (this.#skippedMs += ms);
    const dispatcher = new Dispatcher(core, lanes, { concurrency: CONCURRENCY, workerName: () => name, skip });
    try {
      for (let started = -1, isIdle = false; !isIdle || started < dispatcher.started;) {
        started = dispatcher.started;
        this.#idleAt = (await this.#query("SELECT to_json(capstan.now()) #>> '{}'"))[0]![0]!;
        await this.#query("SELECT capstan.schedule_tick(), capstan.sweep_expired()");
        lanes.markReady();
        isIdle = await dispatcher.idle(50);
      }
    } finally {
      dispatcher.close();
    }
  }

  /** Moves the clock on, and runs everything at the time when it falls due. */
  async advance(duration: Duration): Promise<void> {
    const goal = this.#skippedMs + milliseconds(duration, "the time to advance");
    for (await this.runUntilIdle(); this.#skippedMs < goal; await this.runUntilIdle()) {
      this.#skippedMs = Math.min(goal, this.#skippedMs + ((await this.#untilNextChange(true)) ?? Infinity));
    }
  }

  /** Runs work and skips time until the job or workflow has ended, and gives its result. */
  async result<T>(handle: JobHandle<T> | WorkflowHandle<T>): Promise<T> {
    for (let skips = 0; skips < MOST_SKIPS; skips++) {
      await this.runUntilIdle();
      const status = await handle.status();
      if (!["pending", "processing", "delayed", "enqueued", "running", "suspended"].includes(status ?? "")) {
        return handle.result();
      }
      // Schedules never run out, so they do not count as something to wait for.
      if ((await this.#untilNextChange(false)) === undefined) {
        throw new TimeoutError(`${handle.id} is ${status}, and no passing of time will change that`);
      }
      this.#skippedMs += (await this.#untilNextChange(true)) ?? 0;
    }
    throw new TimeoutError(`${handle.id} has not ended after ${MOST_SKIPS} skips of the clock`);
  }

  /** The jobs that wait to run, oldest first: all, or those of one task. */
  async enqueued<Payload = unknown>(task?: Task<Payload, unknown> | string): Promise<EnqueuedJob<Payload>[]> {
    const where = { state: "pending", name: typeof task === "object" ? task.name : task };
    const rows = await this.#db.select("jobs", { where, orderBy: "id" }, {});
    return rows.map((it) => ({
      id: it.id!,
      name: it.name,
      queue: it.queue!,
      payload: it.payload as Payload,
      runAt: it.run_at!,
    }));
  }

  /** The workflows that have been started, oldest first: all, or those of one definition. */
  async started<Input = unknown>(workflow?: Workflow<Input, unknown> | string) {
    const where = { name: typeof workflow === "object" ? workflow.name : workflow };
    const rows = await this.#db.select("workflows", { where, orderBy: "created_at" }, {});
    return rows.map((it) => ({ id: it.workflow_id!, name: it.name!, status: it.status!, input: it.input as Input }));
  }

  /** Deletes every job, workflow, schedule and queue setting, resets the clock, and declares the app's own again. */
  async reset(): Promise<void> {
    for (const statement of EMPTY) await this.#query(statement);
    this.#skippedMs = 0;
    await this.#app.declare();
  }

  /** Gives the app its own clock back, and lets the next test file have the database. */
  async close(): Promise<void> {
    const pool = this.#db.main;
    Object.assign(this.#db, this.#usual);
    this.#turnIsOver.resolve();
    await this.#turn;
    if (pool !== this.#usual.main) await pool.close();
  }

  async #begin({ anyDatabase }: HarnessOptions): Promise<void> {
    await this.#app.verify();
    const [database, role, maySetClock] = (await this.#query(CHECK_SETUP))[0]!;
    if (!anyDatabase && !/test/i.test(database!)) {
      throw new CapstanError(`the harness would empty "${database}": use a database with "test" in its name`);
    }
    if (maySetClock !== "true") {
      const message = `this role cannot skip time: run GRANT SET ON PARAMETER capstan.fake_now TO ${role}`;
      throw new SetupError(message, { code: "42501" });
    }
    // Connections of its own, since the clock stays set on them.
    const pool = (this.#db.main = this.#db.aside = this.#usual.main.sibling(20));
    await new Promise((resolve, reject) => {
      const holdTurn = pool.transaction(async (client) => {
        resolve(await client.query(TAKE_TURN));
        await this.#turnIsOver.promise;
      }, this.#db.closing);
      this.#turn = holdTurn.catch(reject);
    });
    pool.prepare = (client) => client.query(SET_CLOCK, [`${this.#skippedMs.toFixed(3)} ms`]);
    await this.reset();
  }

  async #untilNextChange(withSchedules: boolean): Promise<number | undefined> {
    const queues = arrayLiteral(new Lanes(this.#app.core, undefined).queues);
    const seconds = (await this.#query(NEXT_CHANGE, [queues, String(withSchedules), this.#idleAt]))[0]![0];
    return seconds == null ? undefined : Math.max(0, Math.ceil(Number(seconds) * 1000));
  }

  #query(text: string, values: string[] = []) {
    return this.#db.query(text, values, { repeatable: true });
  }
}
