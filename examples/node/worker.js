// A job worker: claims in batches, renews leases, acks in batches, retries what throws.
import { coalesce, openPool } from "./database.js";
import { Dispatcher } from "./dispatcher.js";

/**
 * @typedef {object} Job
 * @property {string} id A bigint, which a number cannot always hold.
 * @property {string} lease
 * @property {string | null} name
 * @property {any} payload
 * @property {number} attempt
 */

const CLAIM = {
  name: "capstan_claim",
  text: `SELECT id, lease, name, payload, attempt
         FROM capstan.queue_claim($1, $2, max_jobs => $3, lease_duration => $4, wait => '1 second')`,
};

export class Worker {
  #dispatcher;
  #pool;
  #handler;

  #ack = coalesce(async (/** @type {string[]} */ leases) => {
    const statement = { name: "capstan_ack", text: "SELECT capstan.queue_ack_batch($1)" };
    await this.#pool.query(statement, [`{${leases}}`]);
    return [];
  });

  /**
   * @param {import("./dispatcher.js").Options} options
   * @param {(job: Job) => unknown} handler May see a job more than once.
   */
  constructor(options, handler) {
    this.#dispatcher = new Dispatcher(options);
    this.#pool = openPool(options.database);
    this.#handler = handler;
  }

  start() {
    this.#dispatcher.start(CLAIM, [], (job) => this.#execute(job));
  }

  /** Claims no more, and resolves once the jobs in hand are finished. */
  async stop() {
    await this.#dispatcher.stop();
    await this.#pool.end();
  }

  /** @param {Job} job */
  async #execute(job) {
    try {
      await this.#handler(job);
    } catch (error) {
      const text = String(error).replaceAll("\0", ""); // PostgreSQL's text cannot hold a NUL.
      return this.#pool.query("SELECT capstan.queue_retry($1, error => $2)", [job.lease, text]);
    }
    return this.#ack(job.lease);
  }
}
