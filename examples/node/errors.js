// What a workflow can catch or throw, and how errors are stored.

/** @typedef {{ name: string, message: string }} StoredError */

/** A step or a workflow failed. It is the same on a replay, so catching it is safe. */
export class Failure extends Error {
  /** @param {StoredError} stored */
  constructor(stored) {
    super(stored.message ?? JSON.stringify(stored));
    this.name = stored.name ?? "Failure";
  }
}

/** A wait throws this once after a graceful cancel. Steps still work, so catch it to compensate. */
export class Cancelled extends Error {
  name = "Cancelled";
}

/** Throw this from a step to have it run again after the queue's backoff, with nothing recorded. */
export class RetryLater extends Error {
  name = "RetryLater";
}

/** The process is stopping. Workflows never see this. */
export class Shutdown extends Error {}

/** @type {(error: unknown) => StoredError} */
export function describe(error) {
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  return { name, message };
}

/**
 * @typedef {object} Outcome
 * @property {string} status
 * @property {any} [output]
 * @property {StoredError | null} [error]
 */

/** @param {Outcome} outcome */
export function outputOf({ status, output, error }) {
  if (status === "succeeded") return output ?? null;
  throw new Failure(status === "failed" && error ? error : { name: status, message: `workflow is ${status}` });
}
