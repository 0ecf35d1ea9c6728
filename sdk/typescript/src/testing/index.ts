export { type EnqueuedJob, Harness, type HarnessOptions } from "./harness.js";
export { type History, historyOf, replay } from "./replay.js";
