import { Hono } from "hono";
import { respondTo } from "./app.js";
import type { Database } from "./database.js";
import { checkHost, isSecret, strictHeaders } from "./guards.js";
import { Problem } from "./problems.js";

/** Prometheus holds no cookie. It shows the token if there is one, and may then use any name for this host. */
export function metricsApp(database: Database, token: string | undefined): Hono {
  return new Hono().onError(respondTo).get("/metrics", strictHeaders, async (context) => {
    if (!token) checkHost(context.req.raw, []);
    else if (!isSecret(context.req.header("Authorization"), `Bearer ${token}`)) {
      throw new Problem("signed_out", "the metrics need their bearer token");
    }
    const text = await database.transaction({}, ({ sql, connection }) => sql.metrics({}, { connection }));
    return context.body(text ?? "", 200, { "Content-Type": "text/plain; version=0.0.4; charset=utf-8" });
  });
}
