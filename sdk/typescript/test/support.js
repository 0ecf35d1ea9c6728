// The tests run as an admin that is no superuser, on the database that the PG* variables name.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Capstan } from "pg-capstan";

/** An app that is closed after the test, a queue that no other test uses, and what the app has logged. */
export function setUp(t, options = {}) {
  const logs = [];
  const log = (entry) => logs.push(entry);
  const app = new Capstan({ logger: { debug: log, info: log, warn: log, error: log }, ...options });
  t.after(() => app.close());
  return { app, logs, queue: randomUUID() };
}

export async function eventually(probe) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(10)) {
    const result = await probe();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${probe}`);
}

export const suspended = (handle) => eventually(async () => (await handle.status()) === "suspended");

export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
