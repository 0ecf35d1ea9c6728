import type { Core } from "../core.js";
import type { Policy } from "../database/database.js";
import type { StopReason } from "../errors.js";
import type { JsonText } from "../values.js";

/** A job or a workflow that this process holds a lease on. */
export interface Work {
  readonly lease: string;
  readonly leaseMs: number;
  /** The dispatcher clears it. */
  takesSlot: boolean;
  /** Its outcome is on the way to the server, so its lease may end at any moment. */
  readonly isSettling: boolean;
  /** The worker is stopping: end soon if that loses nothing. */
  drain(): void;
  stop(reason: StopReason): void;
}

/** What running work needs from its worker. */
export interface Host {
  core: Core;
  /** For calls under a lease, which are repeated for as long as the worker lives. */
  policy: Policy;
  /** Frees the work's slot, and sends the ack with the next claim. */
  ack(work: Work, result: JsonText | undefined): Promise<void>;
  /** Set in tests, where a pause moves the clock instead of taking time. */
  skip?: ((ms: number) => void) | undefined;
}

/** How long work whose name is unknown here is left for a worker that knows it. In a test there is none. */
export const delayForUnknownName = (host: Host): string => (host.skip ? "1000 years" : "5 seconds");
