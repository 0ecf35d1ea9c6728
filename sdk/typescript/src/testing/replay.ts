import type { Capstan } from "../capstan.js";
import type { Workflow } from "../client/definitions.js";
import { NotFoundError } from "../errors.js";
import { decode, fromPlainJson } from "../values.js";
import { mismatch, type RecordedStep } from "../workflow/history.js";
import { Scheduler } from "../workflow/scheduler.js";
import { play } from "../workflow/workflow-run.js";

/** What a workflow has recorded. It is plain JSON, to be kept in a file beside the tests. */
export interface History {
  id: string;
  input: unknown;
  metadata?: unknown;
  /** In the order recorded. */
  steps: RecordedStep[];
}

const HISTORY = `
  SELECT jsonb_build_object('id', workflow_id, 'input', input, 'metadata', metadata, 'steps', ARRAY(
    SELECT (SELECT jsonb_object_agg(key, value) FROM (VALUES
      ('step_id', to_jsonb(step_id)), ('step_name', to_jsonb(step_name)), ('status', to_jsonb(s.status)),
      ('output', s.output), ('error', s.error), ('child_id', to_jsonb(child_id))) AS fields (key, value)
      WHERE value IS NOT NULL)
    FROM capstan.workflow_steps AS s WHERE s.workflow_id = w.workflow_id ORDER BY s.finished_at, step_id))
  FROM capstan.workflows AS w WHERE workflow_id = $1`;

/** A workflow's history, for `replay`. It takes the level admin. */
export async function historyOf(app: Capstan, workflowId: string): Promise<History> {
  const [row] = await app.core.db.query(HISTORY, [workflowId], { repeatable: true });
  if (!row) throw new NotFoundError(`there is no workflow "${workflowId}"`, { code: "QC004" });
  return fromPlainJson(row[0]!) as History;
}

/**
 * Runs today's code against a stored history, with no database and without running any step. Raises
 * ReplayMismatchError if the code would not replay it.
 */
export async function replay<Input>(workflow: Workflow<Input, unknown>, history: History): Promise<void> {
  const { id, input, metadata, steps } = decode(JSON.stringify(history)) as History;
  const scheduler = new Scheduler(undefined, "", false);
  scheduler.history.load(steps);
  const { name, queue } = workflow;
  const identity = { id, name, queue, attempt: 1, metadata: Object(metadata ?? {}) as Record<string, unknown> };
  const halt = await play(scheduler, workflow.app.core.workflows.get(name)!, identity, input);
  if (typeof halt === "object" && "interruption" in halt) throw halt.interruption;
  const unused = scheduler.history.firstUnused();
  if (!unused) return;
  const error = mismatch(
    `the history has step ${unused.step_id}, "${unused.step_name}", which the code does not reach`,
  );
  throw Object.assign(error, typeof halt === "object" && "error" in halt ? { cause: halt.error } : {});
}
