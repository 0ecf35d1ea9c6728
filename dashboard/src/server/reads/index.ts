// What GET /api/NAME answers. The interface takes its types from here.
import type { Transaction } from "../database.js";
import { batch, batches, batchQueues } from "./batches.js";
import { history } from "./history.js";
import { failures, job, jobs } from "./jobs.js";
import { overview } from "./overview.js";
import { queue, queues } from "./queues.js";
import { schedule, schedules, ticks } from "./schedules.js";
import { value } from "./values.js";
import { workers } from "./workers.js";
import { steps, stream, workflow, workflows } from "./workflows.js";

async function access(db: Transaction) {
  const grants = await db.ifAllowed(() =>
    db.rows<{ level: string; queues: string[] }>("SELECT level, queues FROM capstan.my_access()"),
  );
  const names = await db.row<{ database: string; role: string }>(
    "SELECT current_database() AS database, current_user AS role",
  );
  return { ...names, grants: grants ?? [] };
}

const clock = (db: Transaction) => db.row<{ now: Date }>("SELECT capstan.now() AS now");

export const READS = {
  ...{ access, clock, overview, history, queues, queue, jobs, failures, job, value },
  ...{
    batches,
    batch,
    "batch-queues": batchQueues,
    workflows,
    workflow,
    steps,
    stream,
    schedules,
    schedule,
    ticks,
    workers,
  },
};

type AsJson<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

export type Reads = { [Name in keyof typeof READS]: AsJson<Awaited<ReturnType<(typeof READS)[Name]>>> } & {
  session: Awaited<ReturnType<typeof access>> & { user: string; mode: "token" | "role" | "host"; readOnly: boolean };
};
