// An action is one or more calls of a SQL function in one transaction. PostgreSQL decides whether the role may.
import { EncodingError, JsonText, type SqlApi } from "pg-capstan";
import type { Visitor } from "./gate.js";
import { isObject } from "./input.js";
import { logAction } from "./log.js";
import type { CommonOptions } from "./options.js";
import { messageOf, Problem } from "./problems.js";

const ACTIONS = [
  "batch_cancel",
  "partition_configure",
  "queue_cancel",
  "queue_cancel_all",
  "queue_configure",
  "queue_enqueue",
  "queue_pause",
  "queue_purge",
  "queue_purge_all",
  "queue_redrive",
  "queue_redrive_all",
  "queue_resume",
  "queue_update",
  "queue_update_all",
  "schedule_backfill",
  "schedule_create",
  "schedule_delete",
  "schedule_pause",
  "schedule_resume",
  "schedule_trigger",
  "schedule_update",
  "worker_recover",
  "workflow_cancel",
  "workflow_cancel_all",
  "workflow_fork",
  "workflow_resume",
  "workflow_resume_all",
  "workflow_rewind",
  "workflow_send",
] as const satisfies (keyof SqlApi)[];

export type Action = (typeof ACTIONS)[number];
type Arguments = Record<string, unknown>;

const MOST_CALLS = 500;
/** These arrive as JSON text, so that their numbers keep every digit. */
const JSON_ARGUMENTS = ["payload", "message", "metadata", "filter"];
const UNLOGGED_ARGUMENTS = ["payload", "message", "metadata"];

function mapValues(args: Arguments, names: string[], change: (value: unknown) => unknown): Arguments {
  return Object.fromEntries(Object.entries(args).map(([name, it]) => [name, names.includes(name) ? change(it) : it]));
}

export async function act(options: CommonOptions, visitor: Visitor, name: string, calls: unknown): Promise<unknown[]> {
  const action = ACTIONS.find((it) => it === name);
  if (!action) throw new Problem("not_found", `there is no action "${name}"`);
  if (!Array.isArray(calls) || !calls.every(isObject) || calls.length === 0 || calls.length > MOST_CALLS) {
    throw new Problem("invalid", `calls must be an array of 1 to ${MOST_CALLS} objects`);
  }
  const { user, role, database } = visitor;
  const entry = { user, role, action, arguments: calls.map((it) => mapValues(it, UNLOGGED_ARGUMENTS, () => "…")) };
  const results: unknown[] = [];
  try {
    if (options.readOnly || visitor.readOnly) throw new Problem("forbidden", "this dashboard is read-only");
    await database.transaction({ role, writes: true }, async ({ sql, connection }) => {
      for (const args of calls) {
        const given = mapValues(args, JSON_ARGUMENTS, (text) => new JsonText(String(text)));
        results.push(await sql[action](given as never, { connection }));
      }
    });
  } catch (error) {
    logAction(options, { ...entry, error: messageOf(error) });
    throw error instanceof TypeError || error instanceof EncodingError ? new Problem("invalid", error.message) : error;
  }
  if (!calls.every((args) => args.dry_run === true)) logAction(options, { ...entry, results });
  return results;
}
