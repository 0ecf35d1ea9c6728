// A workflow runner. A workflow is an async function of a Context and an input.
import { randomUUID } from "node:crypto";
import { Context } from "./context.js";
import { coalesceCalls, openPool } from "./database.js";
import { Dispatcher } from "./dispatcher.js";
import { outputOf, RetryLater } from "./errors.js";
import { Run } from "./run.js";

/** @typedef {(context: Context, input: any) => Promise<unknown>} Workflow */

const CLAIM = {
  name: "capstan_workflow_claim",
  text: `SELECT workflow_id, lease, name, input, steps
         FROM capstan.workflow_claim($1, $2, max_workflows => $3, lease_duration => $4,
                                     app => $5, app_version => $6, wait => '1 second')`,
};
const BEGIN = `(
  SELECT workflow_id, lease, input
  FROM capstan.workflow_begin(args->>0, args->>1, input => args->2, workflow_id => args->>3,
                              request_id => args->>4, queue => args->>5, lease_duration => (args->>6)::interval,
                              app => args->>7, app_version => args->>8))`;
const RECORD = `capstan.workflow_record_step((args->>0)::uuid, (args->>1)::integer, args->>2,
                  output => CASE WHEN args->4 IS NULL THEN args->3 END, error => args->4)`;
const COMPLETE = "capstan.workflow_complete((args->>0)::uuid, args->1)";

const SETTLED = ["succeeded", "failed", "cancelled", "dead"];

export class Runner {
  #workflows;
  #owner;
  #dispatcher;
  #services;
  #resultPool;
  #begin;

  /**
   * @param {import("./dispatcher.js").Options & { app?: string, appVersion?: string }} options
   * @param {Record<string, Workflow>} workflows
   */
  constructor(options, workflows) {
    const pool = openPool(options.database);
    this.#workflows = new Map(Object.entries(workflows));
    this.#owner = [options.app, options.appVersion];
    this.#dispatcher = new Dispatcher(options);
    this.#resultPool = openPool(options.database); // Callers who wait must not hold up steps.
    this.#begin = coalesceCalls(pool, "capstan_begin", BEGIN);
    this.#services = {
      pool,
      dispatcher: this.#dispatcher,
      record: coalesceCalls(pool, "capstan_record", RECORD),
      complete: coalesceCalls(pool, "capstan_complete", COMPLETE),
    };
  }

  /** Claims workflows: those that were enqueued, that woke, or whose runner died. */
  start() {
    this.#dispatcher.start(CLAIM, this.#owner, (claim) => this.#execute(claim));
  }

  /** Lets the steps under way finish, and gives their workflows back to the queue. */
  async stop() {
    await this.#dispatcher.stop();
    await Promise.all([this.#services.pool.end(), this.#resultPool.end()]);
  }

  /**
   * Leaves a workflow for any runner, and returns its id.
   * @type {(name: string, input?: unknown, id?: string) => Promise<string>}
   */
  async enqueue(name, input, id) {
    const { rows } = await this.#services.pool.query(
      "SELECT capstan.workflow_start($1, $2, workflow_id => $3, queue => $4, app => $5) AS id",
      [name, JSON.stringify(input), id, this.#dispatcher.queue, this.#owner[0]],
    );
    return rows[0].id;
  }

  /**
   * Begins a workflow in this process, and returns its output. Once it suspends, it needs a started runner.
   * @type {(name: string, input?: unknown, id?: string) => Promise<any>}
   */
  async run(name, input, id = randomUUID()) {
    const { name: worker, queue, leaseDuration } = this.#dispatcher;
    const requestId = randomUUID();
    const row = await this.#begin(
      JSON.stringify([name, worker, input, id, requestId, queue, leaseDuration, ...this.#owner]),
    );
    const finished = row && (await this.#dispatcher.hold(row.lease, this.#execute({ ...row, name, steps: [] })));
    return finished ? finished.output : this.result(id);
  }

  /**
   * Waits for a workflow's output. Throws a Failure unless it succeeded.
   * @param {string} id
   */
  async result(id) {
    for (;;) {
      const { rows } = await this.#resultPool.query("SELECT * FROM capstan.workflow_result($1, '1 second')", [id]);
      if (rows.length === 0) throw new Error(`there is no workflow "${id}"`);
      if (SETTLED.includes(rows[0].status)) return outputOf(rows[0]);
    }
  }

  /** @param {import("./run.js").Claim} claim */
  #execute(claim) {
    const run = new Run(claim, this.#services);
    return run.execute(async () => {
      const workflow = this.#workflows.get(claim.name);
      if (!workflow) throw new RetryLater(`this runner has no workflow "${claim.name}"`);
      if (!claim.steps) throw new RangeError("the history is too large to load");
      return workflow(new Context(claim.workflow_id, run), claim.input);
    });
  }
}
