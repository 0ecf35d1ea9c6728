// Writes inside the transactions of other libraries.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PrismaPg } from "@prisma/adapter-pg";
import prisma from "@prisma/client";
import { drizzle as drizzleOnPg } from "drizzle-orm/node-postgres";
import { drizzle as drizzleOnPostgresJs } from "drizzle-orm/postgres-js";
import knex from "knex";
import { CamelCasePlugin, Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import { KeyHeldError } from "pg-capstan";
import postgres from "postgres";
import { setUp } from "./support.js";

/** Each gives how to run a transaction, and how to disconnect. */
const LIBRARIES = {
  "node-postgres"() {
    const client = new pg.Client();
    const connected = client.connect();
    async function transact(body) {
      await connected;
      await client.query("BEGIN");
      await body(client).catch((error) => client.query("ROLLBACK").then(() => Promise.reject(error)));
      await client.query("COMMIT");
    }
    return [transact, () => client.end()];
  },
  "postgres.js"() {
    const sql = postgres({ transform: postgres.camel });
    return [(body) => sql.begin(body), () => sql.end()];
  },
  "Drizzle on node-postgres"() {
    const db = drizzleOnPg(new pg.Pool());
    return [(body) => db.transaction(body), () => db.$client.end()];
  },
  "Drizzle on postgres.js"() {
    const db = drizzleOnPostgresJs(postgres());
    return [(body) => db.transaction(body), () => db.$client.end()];
  },
  Kysely() {
    const db = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool() }), plugins: [new CamelCasePlugin()] });
    return [(body) => db.transaction().execute(body), () => db.destroy()];
  },
  Knex() {
    const db = knex({ client: "pg", connection: {} });
    return [(body) => db.transaction(body), () => db.destroy()];
  },
  Prisma() {
    const db = new prisma.PrismaClient({ adapter: new PrismaPg({}) });
    return [(body) => db.$transaction(body, { maxWait: 60_000, timeout: 60_000 }), () => db.$disconnect()];
  },
};

for (const [library, open] of Object.entries(LIBRARIES)) {
  test(`work commits and rolls back with a transaction of ${library}`, async (t) => {
    const { app, queue } = setUp(t);
    const [transact, close] = open();
    t.after(close);
    const payload = { text: "'? $1 \\", snake_case: [1] };
    let ids;
    async function write(connection) {
      const options = { queue, connection, delay: "1 hour" };
      const one = await app.enqueue("task", payload, { ...options, dedupKey: "key" });
      const many = await app.enqueueMany("task", [payload], { ...options, partitionKeys: ["a"] });
      await (await app.start("flow", payload, options)).send("topic", 1, { connection });
      ids = [one.id, many[0].id];
    }
    const stored = async () => [
      (await app.select("jobs", { where: { queue }, orderBy: "id" })).map((job) => [job.id, job.payload]),
      (await app.select("workflows", { where: { queue } })).map((workflow) => workflow.input),
    ];

    await assert.rejects(
      transact((tx) => write(tx).then(() => Promise.reject(new Error("undo")))),
      /undo/,
    );
    assert.deepEqual(await stored(), [[], []]);
    await transact(write);
    assert.deepEqual(await stored(), [ids.map((id) => [id, payload]), [payload]]);
    await assert.rejects(transact(write), KeyHeldError);
  });
}
