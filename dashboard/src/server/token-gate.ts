// For one person on their own machine: whoever has the printed link acts as the role that the process connects as.
import type { Context, Hono } from "hono";
import { newSecret, type SessionCookie } from "./cookies.js";
import type { Database } from "./database.js";
import type { Gate, Visitor } from "./gate.js";
import { isSecret } from "./guards.js";

export class TokenGate implements Gate {
  readonly mode = "token";
  readonly token = newSecret();
  readonly #session = newSecret();
  readonly #user = process.env.USER ?? "the holder of the link";

  constructor(
    private readonly database: Database,
    private readonly cookie: SessionCookie,
  ) {}

  admit(context: Context): Visitor | undefined {
    return isSecret(this.cookie.get(context), this.#session)
      ? { user: this.#user, database: this.database }
      : undefined;
  }

  addRoutes(app: Hono): void {
    app.get("/", async (context, next) => {
      const token = context.req.query("token");
      if (token === undefined) return next();
      if (isSecret(token, this.token)) this.cookie.set(context, this.#session);
      return context.redirect("./", 303);
    });
  }

  close(): Promise<void> {
    return this.database.close();
  }
}
