import { type Duration, milliseconds } from "./duration.js";

/** The base of every error that this package raises. */
export class CapstanError extends Error {
  constructor(message?: string, options?: ErrorOptions) {
    super(message, options);
    Object.defineProperty(this, "name", { value: new.target.name, configurable: true, writable: true });
  }
}

/** Throw this to fail a job or a step without another try. */
export class PermanentError extends CapstanError {}

/** A payload or an input does not fit its schema. */
export class ValidationError extends PermanentError {}

/** A value would not come back from the database as it went in. */
export class EncodingError extends PermanentError {}

abstract class DelayError extends CapstanError {
  /** In milliseconds. */
  readonly delay: number;

  constructor(delay: Duration, message?: string, options?: ErrorOptions) {
    super(message ?? `try again in ${typeof delay === "number" ? `${delay} ms` : delay}`, options);
    this.delay = milliseconds(delay, "the delay");
  }
}

/** Throw this to spend the attempt, and have the next after this delay instead of the backoff. */
export class RetryAfter extends DelayError {}

/** Throw this to run again after the delay, with no attempt spent. */
export class Snooze extends DelayError {}

/** As Snooze, but the job's whole partition is paused for the delay. */
export class RateLimited extends Snooze {}

export type StopReason = "timeout" | "cancelled" | "lease_lost" | "shutdown";

const STOP_MESSAGES: Record<StopReason, string> = {
  timeout: "the handler ran past its timeout",
  cancelled: "the work was cancelled",
  lease_lost: "the lease was lost",
  shutdown: "the worker is shutting down",
};

/** The reason of a handler's AbortSignal. */
export class StoppedError extends CapstanError {
  constructor(readonly reason: StopReason) {
    super(STOP_MESSAGES[reason]);
  }
}

/** A wait, or one try of a step, ran out of time. */
export class TimeoutError extends CapstanError {}

/** A graceful cancel, raised inside the workflow so that it can clean up. */
export class CancelledError extends CapstanError {}

/** An error as a step or a workflow keeps it. */
export interface StoredError {
  name: string;
  message: string;
  stack?: string;
  code?: string;
}

function readStored(json: unknown): StoredError {
  const fields = (json ?? {}) as Partial<StoredError>;
  if (typeof fields.name === "string" && typeof fields.message === "string") return fields as StoredError;
  const message = typeof json === "string" ? json : fields.message;
  return { name: "Error", message: typeof message === "string" ? message : JSON.stringify(json, withBigints) };
}

const withBigints = (_key: string, value: unknown) => (typeof value === "bigint" ? String(value) : value);

abstract class RecordedError extends CapstanError {
  /** The original error's name, message, stack and code. */
  readonly stored: StoredError;

  constructor(json: unknown) {
    const stored = readStored(json);
    super(stored.message);
    this.stored = stored;
  }
}

/** A step failed for good. A first run and a replay both get this, never the original object. */
export class StepError extends RecordedError {
  constructor(
    readonly step: string,
    json: unknown,
  ) {
    super(json);
  }
}

/** The workflow whose result was asked for is failed, cancelled, dead or deleted. */
export class WorkflowError extends RecordedError {
  constructor(
    readonly workflowId: string,
    readonly status: string,
    json: unknown,
  ) {
    const own = status === "failed" && json != null;
    const cause = json == null ? "" : `: ${readStored(json).message}`;
    super(own ? json : { name: "WorkflowError", message: `workflow "${workflowId}" is ${status}${cause}` });
  }
}

/** The job whose result was asked for is dead or cancelled. */
export class JobError extends CapstanError {
  constructor(
    readonly jobId: string,
    readonly state: string,
    /** The job's last error, with its stack. */
    readonly error: string | null,
  ) {
    super(`job ${jobId} is ${state}${error && error !== state ? `: ${error.split("\n", 1)[0]}` : ""}`);
  }
}

/** The connection broke after a call was sent, and repeating the call might do its work twice. */
export class OutcomeUnknownError extends CapstanError {}

export interface ServerReport {
  code: string;
  detail?: string | undefined;
  hint?: string | undefined;
}

/** The server refused a call. */
export class DatabaseError extends CapstanError {
  /** The SQLSTATE. */
  readonly code: string;
  readonly detail: string | undefined;
  readonly hint: string | undefined;

  constructor(message: string, report: ServerReport, options?: ErrorOptions) {
    super(message, options);
    this.code = report.code;
    this.detail = report.detail;
    this.hint = report.hint;
  }
}

/** The extension, a grant or an upgrade is missing. The message says what to run. */
export class SetupError extends DatabaseError {}
/** QC001 */
export class LeaseLostError extends DatabaseError {}
/** QC002 */
export class WorkflowCancelledError extends DatabaseError {}
/** QC003: the deduplication key is held. */
export class KeyHeldError extends DatabaseError {}
/** QC004 */
export class NotFoundError extends DatabaseError {}
/** QC005: the name or id is in use. */
export class InUseError extends DatabaseError {}
/** QC006: the code asks for other steps than the history has. */
export class ReplayMismatchError extends DatabaseError {}
/** QC007 */
export class WrongStateError extends DatabaseError {}

const LONGEST_PART = 8000;

/** @internal Text that PostgreSQL can store. */
export function storable(text: string): string {
  return text.slice(0, LONGEST_PART).toWellFormed().replaceAll("\0", "\uFFFD");
}

/** @internal Never throws, whatever was thrown. */
export function toStored(error: unknown): StoredError {
  if (error instanceof RecordedError) return error.stored;
  try {
    const { name, message, stack, code, errors } = Object(error) as Record<string, unknown>;
    if (typeof message !== "string") {
      const text = typeof error === "object" ? JSON.stringify(error, withBigints) : String(error);
      return { name: "Error", message: storable(text) };
    }
    const className = error instanceof Error ? error.constructor.name : "";
    return {
      name: storable(typeof name === "string" && name !== "Error" ? name : className || "Error"),
      // A failure to connect to any of a host's addresses has no message of its own.
      message: message === "" && Array.isArray(errors) ? toStored(errors[0]).message : storable(message),
      ...(typeof stack === "string" && { stack: storable(stack) }),
      ...((typeof code === "string" || typeof code === "number") && { code: storable(String(code)) }),
    };
  } catch {
    return { name: "Error", message: "a value was thrown that cannot be shown" };
  }
}

/** @internal `name: message` */
export function summarize(error: unknown): string {
  const { name, message } = toStored(error);
  return `${name}: ${message}`;
}

/** @internal A job's error: the summary, and the stack's frames on further lines. */
export function toText(error: unknown): string {
  const frames = toStored(error).stack?.match(/^\s+at .*/gm) ?? [];
  return [summarize(error), ...frames].join("\n");
}
