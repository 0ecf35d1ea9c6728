import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { eventually, newDatabase, ROOT, start } from "./support/site.js";

test("the demo has a past, and traffic with tenants, a batch and a waiting workflow", async () => {
  const db = await newDatabase();
  await db.run(readFileSync(`${ROOT}dashboard/demo/past.sql`, "utf8"));
  assert.ok(await db.value("SELECT count(*) >= 55 FROM capstan.queue_history(by_name => false) WHERE acked > 0"));
  const traffic = start("node", [`${ROOT}dashboard/demo/traffic.js`], { env: { ...process.env, PGDATABASE: db.name } });
  const signs = [
    "SELECT FROM capstan.queue_counters WHERE queue = 'webhooks' AND acked > 0",
    "SELECT FROM capstan.batches",
    'SELECT FROM capstan.workflows WHERE waiting_for @> \'[{"topic": "approval"}]\'',
  ];
  for (const sign of signs) await eventually(() => db.value(`SELECT EXISTS (${sign})`));
  assert.equal(traffic.exitCode, null);
});
