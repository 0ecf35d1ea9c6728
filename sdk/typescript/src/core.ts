// What the parts of one Capstan share.
import type { Observer } from "./client/observer.js";
import type { Database } from "./database/database.js";
import type { Logger } from "./log.js";
import type { EnqueueCall, Hooks, RunCall } from "./middleware.js";
import type { Schema } from "./schema.js";

/** A task or a workflow, as a worker sees it. */
export interface Definition {
  name: string;
  queue: string;
  schema: Schema | undefined;
  handler: (first: never, second: never) => unknown;
}

export interface Core {
  db: Database;
  observer: Observer;
  logger: Logger;
  app: string | undefined;
  appVersion: string | undefined;
  enqueueHooks: Hooks<EnqueueCall>;
  runHooks: Hooks<RunCall>;
  tasks: Map<string, Definition>;
  workflows: Map<string, Definition>;
}
