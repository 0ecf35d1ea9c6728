// What job workers and workflow runners share: claim while there is room, renew leases, drain.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { openPool } from "./database.js";

/**
 * @typedef {object} Options
 * @property {import("pg").PoolConfig} [database] By default, PGHOST and its kin.
 * @property {string} [queue]
 * @property {number} [concurrency]
 * @property {number} [leaseSeconds] How long the work of a crashed process stays untouched.
 */

export class Dispatcher {
  name = `${hostname()}-${process.pid}-${randomUUID().slice(0, 8)}`;
  stopping = false;
  /** @type {Set<string>} */
  #leases = new Set();
  #claiming = Promise.resolve();
  #onFreeSlot = () => {};
  #concurrency;
  #pool;
  #heartbeat;

  /** @param {Options} options */
  constructor({ database, queue = "default", concurrency = 10, leaseSeconds = 30 }) {
    this.queue = queue;
    this.leaseDuration = `${leaseSeconds} seconds`;
    this.#concurrency = concurrency;
    // One connection to claim and one to renew, so that busy handlers can starve neither.
    this.#pool = openPool({ ...database, max: 2 });
    this.#heartbeat = setInterval(() => this.#renew(), (leaseSeconds * 1000) / 3);
  }

  /**
   * @param {import("./database.js").Statement} claim Takes queue, worker, count, lease duration, then `extra`.
   * @param {unknown[]} extra
   * @param {(row: any) => Promise<unknown>} execute
   */
  start(claim, extra, execute) {
    this.#claiming = this.#claimUntilStopped(claim, extra, execute);
  }

  /**
   * Keeps a lease alive until `work` ends. If that fails, the lease lapses and the queue recovers.
   * @template T
   * @param {string} lease
   * @param {Promise<T>} work
   */
  async hold(lease, work) {
    this.#leases.add(lease);
    try {
      return await work;
    } catch (error) {
      console.error(`leaving a lease to lapse: ${error}`);
      return undefined;
    } finally {
      this.#leases.delete(lease);
      this.#onFreeSlot();
    }
  }

  async stop() {
    this.stopping = true;
    await this.#claiming;
    while (this.#leases.size > 0) await this.#freeSlot();
    clearInterval(this.#heartbeat);
    await this.#pool.end();
  }

  /** @type {(...args: Parameters<Dispatcher["start"]>) => Promise<void>} */
  async #claimUntilStopped(claim, extra, execute) {
    while (!this.stopping) {
      // With half the slots per claim, the server works on one half while we work on the other.
      const count = Math.min(this.#concurrency - this.#leases.size, Math.ceil(this.#concurrency / 2));
      if (count <= 0) {
        await this.#freeSlot();
        continue;
      }
      try {
        const values = [this.queue, this.name, count, this.leaseDuration, ...extra];
        const { rows } = await this.#pool.query({ ...claim, values });
        for (const row of rows) this.hold(row.lease, execute(row));
      } catch (error) {
        console.error(`claim failed: ${error}`);
        await sleep(1000);
      }
    }
  }

  /** @returns {Promise<void>} */
  #freeSlot() {
    // Resuming a turn later lets all that ends together be replaced by one claim.
    return new Promise((resolve) => {
      this.#onFreeSlot = () => {
        this.#onFreeSlot = () => {};
        setImmediate(resolve);
      };
    });
  }

  #renew() {
    if (this.#leases.size === 0) return;
    this.#pool
      .query("SELECT capstan.queue_heartbeat_batch($1, $2)", [[...this.#leases], this.leaseDuration])
      .catch((error) => console.error(`heartbeat failed: ${error}`));
  }
}
