// What must compile and what must not. The linter `tsc` checks it; it never runs.
import type { NodePgDatabase } from "drizzle-orm/node-postgres";
import type { Knex } from "knex";
import type { Transaction } from "kysely";
import type pg from "pg";
import { Capstan, type Connection } from "pg-capstan";
import type { TransactionSql } from "postgres";
import * as v from "valibot";
import { z } from "zod";

declare function is<Expected>(value: Expected): void;
declare const pool: pg.Pool;
declare const transactions: [pg.PoolClient, TransactionSql, NodePgDatabase, Transaction<object>, Knex.Transaction];
is<Connection[]>(transactions);

const app = new Capstan(pool);
const double = app.task("double", async ({ n }: { n: number }) => n * 2);
is<number>(await (await double.enqueue({ n: 1 })).result());
// @ts-expect-error The payload has another type.
await double.enqueue({ n: "1" });
// @ts-expect-error The payload is missing.
await double.enqueue();
// @ts-expect-error The result is a number.
is<string>(await (await double.enqueue({ n: 1 })).result());
// @ts-expect-error There is no such option.
await double.enqueue({ n: 1 }, { attempts: 3 });
// @ts-expect-error A schedule's payload is checked too.
app.schedule({ name: "hourly", cron: "@hourly", run: double, payload: { n: "1" } });
await app.task("bare", () => {}).enqueue();

const parsed = app.task({ name: "zod", schema: z.string().transform(Number) }, (n) => is<number>(n));
await parsed.enqueue("1");
// @ts-expect-error The caller gives the schema's input, not its output.
await parsed.enqueue(1);

const child = app.workflow({ name: "valibot", schema: v.object({ n: v.number() }) }, (_ctx, { n }) => n.toFixed());
app.workflow("parent", async (ctx) => {
  is<[string, unknown]>(await ctx.all([await ctx.start(child, { n: 1 }), "an id"]));
  is<Date>(await ctx.step("now", async () => new Date()));
  // @ts-expect-error A child's input is checked.
  await ctx.start(child, { n: "1" });
  // @ts-expect-error So is a job's payload.
  await ctx.enqueue(double, {});
});

is<boolean | null>(await app.sql.queue_pause({ queue: "mail" }));
// @ts-expect-error The argument `queue` is required.
await app.sql.queue_pause({});
