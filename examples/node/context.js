// What a workflow calls. Each call takes the next position in the history as it is made, so
// Promise.all over single calls replays safely. Promise.race and longer branches do not: use children.
import { sqlstate } from "./database.js";
import { Cancelled, describe, Failure, outputOf, RetryLater } from "./errors.js";

/**
 * @typedef {import("./run.js").Step} Step
 * @typedef {string} Interval As PostgreSQL writes it, such as "3 days".
 * @typedef {{ id?: string, queue?: string }} ChildOptions
 */

const NOT_THE_STEPS_FAULT = /^(08|40|53|55P03|57|QC00[126])/;

/** @param {unknown} value */
const json = (value) => JSON.stringify(value ?? null);

/** @param {Partial<Step>} step */
function resultOf({ output, error }) {
  if (error) throw new Failure(error);
  return output ?? null;
}

export class Context {
  #run;

  /**
   * @param {string} id
   * @param {import("./run.js").Run} run
   */
  constructor(id, run) {
    this.id = id;
    this.#run = run;
  }

  /**
   * Runs `body` at least once, and records its result or error. The result passes through JSON.
   * @template T
   * @param {string} name
   * @param {() => T | Promise<T>} body
   * @returns {Promise<T>}
   */
  step(name, body) {
    const run = this.#run;
    const stepId = run.nextStep++;
    const work = async () => {
      let args;
      try {
        args = json([run.lease, stepId, name, await body()]);
      } catch (error) {
        return this.#recordError(stepId, name, error);
      }
      return { output: (await run.services.record(args)).stored_output };
    };
    return run.perform(stepId, name, work).then(resultOf);
  }

  /**
   * A step whose writes on `client` commit with its record, and so take effect exactly once.
   * @template T
   * @param {string} name
   * @param {(client: import("pg").PoolClient) => Promise<T>} body
   * @returns {Promise<T>}
   */
  transaction(name, body) {
    const run = this.#run;
    const stepId = run.nextStep++;
    const work = async () => {
      const client = await run.services.pool.connect();
      let failure;
      try {
        await client.query("BEGIN");
        const row =
          (await run.call("workflow_check_step($1, $2, $3)", [stepId, name], client)) ??
          (await run.call("workflow_record_step($1, $2, $3, $4)", [stepId, name, json(await body(client))], client));
        await client.query("COMMIT");
        return { output: row.stored_output, error: row.stored_error };
      } catch (error) {
        await client.query("ROLLBACK");
        if (NOT_THE_STEPS_FAULT.test(sqlstate(error))) throw error;
        failure = error;
      } finally {
        client.release();
      }
      return this.#recordError(stepId, name, failure);
    };
    return run.perform(stepId, name, work).then(resultOf);
  }

  /** @param {Interval} duration */
  async sleep(duration) {
    await this.#wait("capstan.sleep", "workflow_sleep($1, $2, $3)", [duration]);
  }

  /**
   * The next message of the topic, or undefined after the timeout.
   * @param {string} topic
   * @param {Interval} [timeout]
   * @returns {Promise<any>}
   */
  recv(topic, timeout) {
    return this.#wait("capstan.recv", "workflow_recv($1, $2, $3, $4)", [topic, timeout]);
  }

  /** @type {(workflowId: string, topic: string, message: unknown) => Promise<void>} */
  async send(workflowId, topic, message) {
    const call = "workflow_send($3, $4, topic => $5, lease => $1, step_id => $2)";
    await this.#builtIn("capstan.send", call, [workflowId, json(message), topic]);
  }

  /** @type {(key: string, value: unknown) => Promise<void>} */
  async setEvent(key, value) {
    await this.#builtIn("capstan.set_event", "workflow_set_event($1, $2, $3, $4)", [key, json(value)]);
  }

  /**
   * Starts a child, and returns its id.
   * @type {(name: string, input?: unknown, options?: ChildOptions) => Promise<string>}
   */
  async start(name, input, { id, queue = this.#run.services.dispatcher.queue } = {}) {
    const call = "workflow_start($3, $4, workflow_id => $5, queue => $6, parent_lease => $1, step_id => $2)";
    const step = await this.#builtIn("capstan.start", call, [name, json(input), id, queue]);
    return step.child_id ?? step.output;
  }

  /**
   * The outputs of these workflows, once all have settled. Throws a Failure unless all succeeded.
   * @param {string[]} workflowIds
   * @returns {Promise<any[]>}
   */
  async results(workflowIds) {
    return (await this.#wait("capstan.await", "workflow_await($1, $2, $3)", [workflowIds])).map(outputOf);
  }

  /**
   * False in a workflow that passed this point before the patch was in its code. Await it alone.
   * @param {string} name
   */
  async patch(name) {
    const stepId = this.#run.nextStep;
    const recorded = this.#run.history.get(stepId);
    const patched = recorded
      ? recorded.step_name === "capstan.patch" && recorded.output === name
      : (await this.#builtIn("capstan.patch", "workflow_patch($1, $2, $3)", [name], stepId)).output;
    if (patched) this.#run.nextStep++; // Otherwise the position belongs to the old code's next step.
    return Boolean(patched);
  }

  /** @type {(stepId: number, name: string, error: unknown) => Promise<Partial<Step>>} */
  async #recordError(stepId, name, error) {
    if (error instanceof RetryLater) throw error;
    const args = json([this.#run.lease, stepId, name, null, describe(error)]);
    return { error: (await this.#run.services.record(args)).stored_error };
  }

  /** @type {(name: string, call: string, values: unknown[], stepId?: number) => Promise<Partial<Step>>} */
  #builtIn(name, call, values, stepId = this.#run.nextStep++) {
    return this.#run.perform(stepId, name, async () => {
      const { status, value, result } = await this.#run.call(call, [stepId, ...values]);
      return { status, output: value ?? result };
    });
  }

  /** @type {(name: string, call: string, values: unknown[]) => Promise<any>} */
  async #wait(name, call, values) {
    const stepId = this.#run.nextStep++;
    for (;;) {
      const { status, output } = await this.#builtIn(name, call, values, stepId);
      if (status === "cancelled") throw new Cancelled("the workflow was cancelled");
      if (status !== "pending") return status === "ready" ? (output ?? null) : undefined;
      await this.#run.suspend();
    }
  }
}
