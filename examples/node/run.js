// One run of a workflow, from its claim until it settles, suspends or is given back.
//
// A run that must stop is not unwound by an exception, which the workflow's own catch and finally
// blocks would see. Its promises are left pending, and the garbage collector takes them.
import { sqlstate } from "./database.js";
import { describe, RetryLater, Shutdown } from "./errors.js";

/**
 * @typedef {{ step_id: number, step_name: string, status?: string, output?: any, error?: any, child_id?: string }} Step
 * @typedef {{ workflow_id: string, lease: string, name: string, input: any, steps: Step[] | null }} Claim
 * @typedef {{ output: unknown } | { error: unknown } | { interruption: unknown }} Ending
 *
 * @typedef {object} Services
 * @property {import("pg").Pool} pool
 * @property {{ queue: string, stopping: boolean }} dispatcher
 * @property {(args: string) => Promise<{ stored_output: any, stored_error: any }>} record
 * @property {(args: string) => Promise<{ result: string }>} complete
 */

const NOT_OURS = /^QC00[12]/; // The lease is lost, or the workflow is cancelled.
const HOPELESS = /^(22|54|QC00[3457])/; // A bad value or a refused call: a replay would do the same.

/** @type {() => Promise<never>} */
const never = () => new Promise(() => {});

export class Run {
  nextStep = 0;
  #busy = 0;
  /** @type {(() => void)[]} */
  #pendingWaits = [];
  /** @type {Ending | undefined} */
  #ending;
  #onQuiet = () => {};

  /**
   * @param {Claim} claim
   * @param {Services} services
   */
  constructor(claim, services) {
    this.lease = claim.lease;
    this.services = services;
    this.history = new Map(claim.steps?.map((step) => [step.step_id, step]));
  }

  /**
   * @param {() => Promise<unknown>} workflow
   * @returns {Promise<{ output: unknown } | undefined>} Defined if the workflow succeeded here.
   */
  async execute(workflow) {
    workflow().then(
      (output) => this.#end({ output }),
      (error) => this.#end(error instanceof RetryLater ? { interruption: error } : { error }),
    );
    try {
      for (;;) {
        await new Promise((resolve) => {
          this.#onQuiet = () => resolve(undefined);
          this.#checkQuiet();
        });
        if (this.#ending) return await this.#settle(this.#ending);
        if ((await this.call("workflow_suspend($1)")).result) return undefined;
        for (const lookAgain of this.#pendingWaits.splice(0)) lookAgain();
      }
    } catch (error) {
      await this.#giveUp(error);
      return undefined;
    }
  }

  /**
   * The recorded step at this position, or else the result of `work`.
   * @param {number} stepId
   * @param {string} name
   * @param {() => Promise<Partial<Step>>} work
   * @returns {Promise<Partial<Step>>}
   */
  async perform(stepId, name, work) {
    if (this.#ending) return never();
    this.#busy++;
    try {
      const recorded = this.history.get(stepId);
      if (recorded?.step_name === name) return recorded;
      if (recorded) throw new Error(`step ${stepId} is "${name}", but was "${recorded.step_name}"`);
      if (this.services.dispatcher.stopping) throw new Shutdown();
      return await work();
    } catch (interruption) {
      this.#ending ??= { interruption };
      return never();
    } finally {
      this.#busy--;
      this.#checkQuiet();
    }
  }

  /**
   * Suspends the workflow once its parallel steps are done. Resolves only if a wait can end already.
   * @returns {Promise<void>}
   */
  suspend() {
    return new Promise((resolve) => {
      this.#pendingWaits.push(resolve);
      this.#checkQuiet();
    });
  }

  /**
   * Calls a function of the extension with the lease as $1. A scalar comes back as `result`.
   * @param {string} call
   * @param {unknown[]} values
   * @param {import("pg").Pool | import("pg").PoolClient} connection
   */
  async call(call, values = [], connection = this.services.pool) {
    const statement = { name: call.split("(")[0], text: `SELECT * FROM capstan.${call} AS result` };
    return (await connection.query(statement, [this.lease, ...values])).rows[0];
  }

  /** @param {Ending} ending */
  #end(ending) {
    this.#ending ??= ending;
    this.#checkQuiet();
  }

  #checkQuiet() {
    if (this.#busy > 0) return;
    if (this.#ending) this.#onQuiet();
    // A step that has just finished may lead to another: give the workflow its turn first.
    else if (this.#pendingWaits.length > 0) setImmediate(() => this.#busy === 0 && this.#onQuiet());
  }

  /** @param {Ending} ending */
  async #settle(ending) {
    if ("interruption" in ending) throw ending.interruption;
    if ("error" in ending) return this.#fail(ending.error);
    let args;
    try {
      args = JSON.stringify([this.lease, ending.output]);
    } catch (error) {
      return this.#fail(error);
    }
    const { result } = await this.services.complete(args);
    return result === "succeeded" ? { output: JSON.parse(args)[1] } : undefined;
  }

  /** @param {unknown} error */
  async #fail(error) {
    await this.call("workflow_fail($1, $2)", [JSON.stringify(describe(error))]);
    return undefined;
  }

  /** @param {unknown} error */
  async #giveUp(error) {
    if (error instanceof Shutdown) await this.call("queue_release($1)");
    else if (HOPELESS.test(sqlstate(error))) await this.#fail(error);
    else if (!NOT_OURS.test(sqlstate(error))) {
      await this.call("workflow_retry($1, $2)", [JSON.stringify(describe(error))]);
    }
  }
}
