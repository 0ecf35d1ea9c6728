// The program pg-capstan-dashboard.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { parseArgs } from "node:util";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { createApp } from "./app.js";
import { SessionCookie } from "./cookies.js";
import { Database, settingsOf } from "./database.js";
import { originsOf } from "./guards.js";
import { metricsApp } from "./metrics.js";
import type { CommonOptions } from "./options.js";
import { messageOf, toProblem } from "./problems.js";
import { READS } from "./reads/index.js";
import { RoleGate } from "./role-gate.js";
import { TokenGate } from "./token-gate.js";

const USAGE = `Usage: pg-capstan-dashboard [OPTION...] [URL]

Serves the dashboard of the database at URL, or of the one that the PG* variables name.

  --port N           The port; 0 takes a free one (default: 8400)
  --host ADDRESS     The address to listen on; any but loopback needs --sign-in (default: 127.0.0.1)
  --sign-in          People sign in with their PostgreSQL role, in place of the printed link
  --origin URL       Where browsers reach it, if by a name or through a proxy; may be repeated
  --read-only        Offer and accept no action
  --metrics          Serve /metrics; with --host or --origin, to the bearer of CAPSTAN_METRICS_TOKEN
  --query-timeout S  The longest that a query may take, in seconds (default: 10)
  --help             Show this`;

const isLoopback = (host: string) => /^(localhost|::1|127(\.\d{1,3}){3})$/.test(host);

function readCommandLine() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      port: { type: "string", default: "8400" },
      host: { type: "string", default: "127.0.0.1" },
      "sign-in": { type: "boolean", default: false },
      origin: { type: "string", multiple: true, default: [] },
      "read-only": { type: "boolean", default: false },
      metrics: { type: "boolean", default: false },
      "query-timeout": { type: "string", default: "10" },
      help: { type: "boolean", short: "h", default: false },
    },
  });
  const [url, ...more] = positionals;
  if (more.length > 0 || (url !== undefined && !/^postgres(ql)?:\/\//.test(url))) {
    throw new Error("give the database as one URL, such as postgresql://user@host/name, or in the PG* variables");
  }
  if (!/^\d{1,5}$/.test(values.port) || Number(values.port) > 65535) throw new Error("--port takes 0 to 65535");
  if (!isLoopback(values.host) && !values["sign-in"]) {
    throw new Error(`listening on "${values.host}" needs --sign-in, so that each person uses their own role`);
  }
  const metricsToken = process.env.CAPSTAN_METRICS_TOKEN;
  if (values.metrics && !metricsToken && (!isLoopback(values.host) || values.origin.length > 0)) {
    throw new Error("--metrics with --host or --origin needs a secret in CAPSTAN_METRICS_TOKEN");
  }
  const options: CommonOptions = {
    database: url,
    origin: values.origin,
    readOnly: values["read-only"],
    queryTimeout: Number(values["query-timeout"]) * 1000,
  };
  return { ...values, options, metricsToken };
}

/** The server may come up later, so this stops nothing. */
async function warnIfUnusable(database: Database): Promise<void> {
  await database.transaction({}, READS.access).catch((error: unknown) => {
    const { message, hint = "" } = toProblem(error);
    console.error(`pg-capstan-dashboard: cannot use the database yet: ${message}. ${hint}`);
  });
}

async function main(): Promise<void> {
  const { options, host, port, metrics, metricsToken, help, "sign-in": signIn } = readCommandLine();
  if (help) return console.log(USAGE);
  const origins = originsOf(options);
  const cookie = new SessionCookie(origins);
  const database = new Database(settingsOf(options), options.queryTimeout);
  const gate = signIn ? new RoleGate(options, cookie) : new TokenGate(database, cookie);

  const app = new Hono();
  if (metrics) app.route("/", metricsApp(database, metricsToken));
  app.route("/", createApp(gate, options));
  const server = serve({ fetch: app.fetch, hostname: host, port: Number(port) });
  await once(server, "listening");
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => {
      server.close();
      void gate.close().finally(() => process.exit(0));
    });
  }

  const address = `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/`;
  console.log(`Open ${origins[0]?.href ?? address}${gate instanceof TokenGate ? `?token=${gate.token}` : ""}`);
  if (!isLoopback(host) && !origins.some((origin) => origin.protocol === "https:")) {
    console.error(
      "pg-capstan-dashboard: passwords travel in the clear; put an HTTPS proxy in front, and give --origin",
    );
  }
  if (!signIn || metrics) await warnIfUnusable(database);
}

await main().catch((error: unknown) => {
  console.error(`pg-capstan-dashboard: ${messageOf(error)}`);
  process.exitCode = 1;
});
