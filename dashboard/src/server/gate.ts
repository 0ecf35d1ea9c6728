import type { Context, Hono } from "hono";
import type { Database } from "./database.js";
import type { Identity } from "./options.js";

export interface Visitor extends Identity {
  database: Database;
}

/** A way of letting people in: the link's token, a PostgreSQL role, or the host's own authentication. */
export interface Gate {
  readonly mode: "token" | "role" | "host";
  admit(context: Context): Visitor | undefined | Promise<Visitor | undefined>;
  /** Adds the routes that work without being let in. */
  addRoutes?(app: Hono): void;
  close(): Promise<void>;
}
