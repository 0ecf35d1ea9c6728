// The worker's entry in `capstan.workers`, by which the work of a killed process comes back soon.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { pause } from "../async.js";
import type { Core } from "../core.js";
import { summarize } from "../errors.js";
import { PACKAGE_VERSION } from "../generated/api.js";
import { ONE_TRY } from "./leases.js";

export const newWorkerName = (): string => `${hostname()}-${process.pid}-${randomBytes(4).toString("hex")}`;

export class Registration {
  name = newWorkerName();
  /** Whether the last heartbeat reached the server. */
  isAlive = false;
  #token: string | undefined;
  readonly #ended = new AbortController();

  constructor(
    private readonly core: Core,
    private readonly queues: string[],
    private readonly timeoutMs: number,
  ) {}

  /** `onLapse` is called when the server has given this worker up for dead, or by now will have. */
  async begin(onLapse: () => void): Promise<void> {
    await this.#register(this.name);
    void this.#keepAlive(onLapse);
  }

  /** Gives back all that the worker still holds, with the attempts refunded. */
  async end(until: AbortSignal): Promise<void> {
    this.#ended.abort();
    this.isAlive = false;
    if (this.#token) await this.core.db.call("worker_deregister", { token: this.#token }, { ...ONE_TRY, until });
  }

  async #register(worker: string): Promise<void> {
    const { db, app, appVersion } = this.core;
    const process_ = { host: hostname(), pid: process.pid };
    const metadata = { ...process_, sdk: "typescript", sdk_version: PACKAGE_VERSION, app, app_version: appVersion };
    const args = { worker, queues: this.queues, timeout: this.timeoutMs, metadata };
    this.#token = (await db.call("worker_register", args, ONE_TRY))!;
    this.name = worker;
    this.isAlive = true;
  }

  async #keepAlive(onLapse: () => void): Promise<void> {
    const { db, logger } = this.core;
    for (let lastSeen = performance.now(); ;) {
      await pause(Math.min(this.timeoutMs / 3, this.isAlive ? Infinity : 500), this.#ended.signal);
      if (this.#ended.signal.aborted) return;
      const now = performance.now();
      try {
        const isKnown = await db.call("worker_heartbeat", { token: this.#token! }, ONE_TRY);
        if (this.#ended.signal.aborted) return;
        if (!isKnown) {
          logger.warn({ message: "this worker was given up for dead, and registers again", worker: this.name });
          onLapse();
          // A new name, since the old one is taken if the reply to this call is lost.
          await this.#register(newWorkerName());
        }
        this.isAlive = true;
        lastSeen = now;
      } catch (error) {
        logger.debug({ message: "heartbeat failed", error: summarize(error) });
        this.isAlive = false;
        if (performance.now() - lastSeen > this.timeoutMs) onLapse();
      }
    }
  }
}
