// The command `pg-capstan`.
import { existsSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { Capstan } from "../capstan.js";
import { milliseconds } from "../duration.js";
import { CapstanError, toStored } from "../errors.js";
import { PACKAGE_VERSION } from "../generated/api.js";
import { createLogger, LOG_LEVELS } from "../log.js";
import { serveHealth } from "./health.js";

const USAGE = `Usage: pg-capstan worker FILE [OPTION...]    Runs the tasks and workflows of FILE until SIGTERM
       pg-capstan declare FILE                Applies its queue settings and schedules

FILE exports a Capstan, or a task or workflow of one.

  -q, --queue NAME          Serve only this queue; repeat it, or separate names with commas
  -c, --concurrency N       How many jobs and workflows run at once (10)
      --consumer-group NAME
      --drain-timeout TIME  How long handlers may finish after SIGTERM (25s)
      --timeout TIME        How long after a kill the work runs elsewhere (30s)
      --log-format FORMAT   text or json (text)
      --log-level LEVEL     debug, info, warn or error (info)
      --health-port PORT    Answer HTTP requests with 200 while healthy, and otherwise 503
      --health-host HOST    The address to answer on (127.0.0.1)
  -h, --help
  -v, --version`;

const OPTIONS = {
  queue: { type: "string", short: "q", multiple: true },
  concurrency: { type: "string", short: "c" },
  "consumer-group": { type: "string" },
  "drain-timeout": { type: "string" },
  timeout: { type: "string" },
  "log-format": { type: "string" },
  "log-level": { type: "string" },
  "health-port": { type: "string" },
  "health-host": { type: "string", default: "127.0.0.1" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

class UsageError extends CapstanError {}

function oneOf<Choice extends string>(option: string, text: string | undefined, choices: readonly Choice[]) {
  const choice = choices.find((it) => it === text?.toLowerCase());
  if (text !== undefined && !choice) throw new UsageError(`--${option} must be one of ${choices.join(", ")}`);
  return choice;
}

function wholeNumber(option: string, text: string | undefined, least: number, most: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new UsageError(`--${option} must be a whole number from ${least} to ${most}, not "${text}"`);
}

/** A bare number is seconds here, as in other commands. */
function time(option: string, text: string | undefined): number | undefined {
  try {
    return text === undefined ? undefined : milliseconds(/^[\d.]+$/.test(text) ? `${text}s` : text, option);
  } catch {
    throw new UsageError(`--${option} must be a time such as 30s, not "${text}"`);
  }
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new UsageError(toStored(error).message.split(". ")[0]);
  }
}

async function load(file: string): Promise<Capstan> {
  if (!existsSync(file)) throw new UsageError(`there is no file ${file}`);
  const module = (await import(pathToFileURL(file).href)) as Record<string, unknown>;
  const exported = [module, module.default].flatMap((it) => Object.values(Object(it) as object) as unknown[]);
  const candidates = exported.flatMap((it) => [it, (Object(it) as { app?: unknown }).app]);
  const [app, another] = new Set(candidates.filter((it) => it instanceof Capstan));
  if (!app || another) throw new UsageError(`${file} must export one Capstan, as in: export const app = new Capstan()`);
  return app;
}

async function run(args: string[]): Promise<void> {
  const { values, positionals } = parse(args);
  if (values.help || values.version) return console.log(values.help ? USAGE : PACKAGE_VERSION);
  const [command, file, ...extra] = positionals;
  if ((command !== "worker" && command !== "declare") || !file || extra.length > 0) {
    throw new UsageError("expected: pg-capstan worker FILE. See pg-capstan --help");
  }
  const level = oneOf("log-level", values["log-level"], LOG_LEVELS);
  const format = oneOf("log-format", values["log-format"], ["text", "json"]);
  const healthPort = wholeNumber("health-port", values["health-port"], 0, 65535);
  const options = {
    queues: values.queue?.flatMap((names) => names.split(",").map((name) => name.trim())),
    concurrency: wholeNumber("concurrency", values.concurrency, 1, 100_000),
    consumerGroup: values["consumer-group"],
    drainTimeout: time("drain-timeout", values["drain-timeout"]),
    timeout: time("timeout", values.timeout),
  };

  const app = await load(file);
  if (level ?? format) app.core.logger = createLogger({ level, format });
  if (command === "declare") return app.verify().then(() => app.declare());
  if (app.core.tasks.size + app.core.workflows.size === 0) throw new UsageError(`${file} defines no task or workflow`);
  const worker = app.worker(options);
  if (healthPort !== undefined) {
    const server = await serveHealth(worker, healthPort, values["health-host"]).catch((error: unknown) => {
      throw new CapstanError(`cannot answer health checks: ${toStored(error).message}`);
    });
    const { address: host, port } = server.address() as AddressInfo;
    app.core.logger.info({ message: "answering health checks", host, port });
  }
  await worker.serve();
}

export async function main(args: string[]): Promise<never> {
  let status = 0;
  try {
    await run(args);
  } catch (error) {
    console.error(error instanceof CapstanError ? `pg-capstan: ${error.message}` : error);
    status = error instanceof UsageError ? 2 : 1;
  }
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  // A handler that ignored its signal, or a pool of the application's, would keep the process alive.
  process.exit(status);
}
