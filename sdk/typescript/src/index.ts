export { type BatchOptions, Capstan, type CapstanOptions, type PoolLike } from "./capstan.js";
export { BatchHandle } from "./client/batches.js";
export type { QueueSettings, ScheduleConfig } from "./client/declarations.js";
export { Task, type TaskConfig, Workflow, type WorkflowConfig } from "./client/definitions.js";
export { JobHandle, type JobState, type PublishOptions } from "./client/jobs.js";
export type {
  DebounceOptions,
  EnqueueManyOptions,
  EnqueueOptions,
  JobOptions,
  StartOptions,
  WaitOptions,
  WorkflowDebounceOptions,
  WorkflowOptions,
} from "./client/options.js";
export { type CancelOptions, type StreamEntry, WorkflowHandle, type WorkflowStatus } from "./client/workflows.js";
export type { CallOptions, Connection, Queryable } from "./database/connections.js";
export { ConnectionError } from "./database/faults.js";
export type { Selection } from "./database/statements.js";
export type { Duration } from "./duration.js";
export {
  CancelledError,
  CapstanError,
  DatabaseError,
  EncodingError,
  InUseError,
  JobError,
  KeyHeldError,
  LeaseLostError,
  NotFoundError,
  OutcomeUnknownError,
  PermanentError,
  RateLimited,
  ReplayMismatchError,
  RetryAfter,
  SetupError,
  Snooze,
  StepError,
  StoppedError,
  type StopReason,
  type StoredError,
  TimeoutError,
  ValidationError,
  WorkflowCancelledError,
  WorkflowError,
  WrongStateError,
} from "./errors.js";
export { type Arguments, EXTENSION_VERSION, type Results, type SqlApi, type Views } from "./generated/api.js";
export { createLogger, type LogEntry, type Logger, type LoggerOptions, type LogLevel } from "./log.js";
export type { EnqueueCall, Metadata, Middleware, RunCall } from "./middleware.js";
export type { Schema } from "./schema.js";
export { JsonText } from "./values.js";
export type { Job } from "./worker/job.js";
export { Worker, type WorkerOptions } from "./worker/worker.js";
export type { Child, ChildOptions, Settled, WorkflowContext } from "./workflow/context.js";
export type { Step, StepOptions } from "./workflow/steps.js";
