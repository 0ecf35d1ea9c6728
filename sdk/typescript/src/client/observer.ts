// Waiting for a result, an event or a stream, with a few connections however many callers wait.
import { pause, unlessAborted } from "../async.js";
import type { Database, Policy } from "../database/database.js";
import { milliseconds } from "../duration.js";
import { TimeoutError } from "../errors.js";
import type { WaitOptions } from "./options.js";

const MOST_SLEEPERS = 2;
const SLEEP_MS = 1000;
const LONGEST_POLL_MS = 250;

/** Asks once, and gives undefined if there is nothing yet. `wait` is how long the server may sleep. */
type Look<T> = (wait: number | undefined, policy: Policy) => Promise<{ found: T } | undefined>;

/** The first callers sleep in the server. The others poll, and share their round trips. */
export class Observer {
  #sleepers = 0;

  constructor(private readonly db: Database) {}

  async until<T>(what: string, { timeout, signal }: WaitOptions, look: Look<T>): Promise<T> {
    const deadline = performance.now() + (timeout === undefined ? Infinity : milliseconds(timeout, "timeout"));
    for (let looks = 0; ; looks++) {
      signal?.throwIfAborted();
      const left = Math.max(0, deadline - performance.now());
      const sleeps = looks > 0 && this.#sleepers < MOST_SLEEPERS;
      // Polls fall on a common beat, so that they travel together.
      const beat = Math.min(2 ** (looks + 1), LONGEST_POLL_MS);
      if (looks > 0 && !sleeps) await pause(Math.min(beat - (performance.now() % beat), left));
      const asking = sleeps ? this.#sleep(look, left) : look(undefined, { repeatable: true, shared: true });
      const answer = await unlessAborted(asking, signal);
      if (answer) return answer.found;
      if (performance.now() >= deadline) throw new TimeoutError(`gave up waiting for ${what}`);
    }
  }

  async #sleep<T>(look: Look<T>, left: number) {
    this.#sleepers++;
    try {
      const policy = { repeatable: true, aside: true, timeout: 30 * SLEEP_MS, signal: this.db.closing };
      return await look(Math.min(left, SLEEP_MS), policy);
    } catch (error) {
      this.db.closing.throwIfAborted();
      throw error;
    } finally {
      this.#sleepers--;
    }
  }
}
