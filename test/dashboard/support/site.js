// Databases and dashboards on the server that the PG* variables name. They last until the file's tests have ended.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pg from "pg";

export const ROOT = fileURLToPath(new URL("../../../", import.meta.url));
export const PROGRAM = `${ROOT}dashboard/bin/pg-capstan-dashboard.js`;
export const PASSWORD = randomUUID();
export const PATIENCE = 60_000;

const endings = [];
export const atEnd = (end) => endings.unshift(end);
after(async () => {
  for (const end of endings) await end();
});

/** Returns the first truthy answer. */
export async function eventually(ask) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await pause(50)) {
    const answer = await ask();
    if (answer) return answer;
  }
  throw new Error(`gave up waiting for ${ask}`);
}

async function connect(database) {
  const client = new pg.Client({ database });
  await client.connect();
  return client;
}

export async function newDatabase({ extension = true } = {}) {
  const name = `db_${randomUUID().slice(0, 8)}`;
  const server = await connect("postgres");
  await server.query(`CREATE DATABASE ${name}`);
  await server.end();
  const client = await connect(name);
  atEnd(() => client.end());
  if (extension) await client.query("CREATE EXTENSION pg_capstan");
  const run = (text, ...values) => client.query(text, values);
  const column = async (text, ...values) =>
    (await client.query({ text, values, rowMode: "array" })).rows.map(([it]) => it);
  return {
    name,
    run,
    column,
    value: async (...query) => (await column(...query))[0],
    async role(label, level, queues = null) {
      const role = `${name}_${label}`;
      await run(`CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD}'`);
      if (level)
        await run(
          `SELECT capstan.grant_access($1, $2${queues ? ", $3" : ""})`,
          role,
          level,
          ...(queues ? [queues] : []),
        );
      return role;
    },
  };
}

export function start(command, args, options) {
  const child = spawn(command, args, { stdio: ["ignore", "pipe", "inherit"], ...options });
  const exit = once(child, "exit");
  atEnd(() => (child.kill(), exit));
  return child;
}

export async function newDashboard(db, args = [], { env = {}, program = PROGRAM } = {}) {
  const child = start(program, ["--port=0", ...args], { env: { ...process.env, PGDATABASE: db.name, ...env } });
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  await eventually(() => lines.length > 0 || child.exitCode !== null);
  const link = /^Open (\S+)$/.exec(lines[0])[1];
  return { child, link, url: new URL("/", link).href, log: () => lines.slice(1).map((line) => JSON.parse(line)) };
}

/** Unlike fetch, it sends any header as given. */
export async function http(url, { body, headers = {} } = {}) {
  const outgoing = request(url, {
    method: body === undefined ? "GET" : "POST",
    headers: { ...(body !== undefined && { "content-type": "application/json" }), ...headers },
  });
  const [response] = await once(outgoing.end(body && JSON.stringify(body)), "response");
  const text = Buffer.concat(await response.toArray()).toString();
  return { status: response.statusCode, headers: response.headers, text, json: () => JSON.parse(text) };
}

export const cookieOf = (response) => ({ cookie: response.headers["set-cookie"][0].split(";")[0] });
