// The statement at the heart of a worker: the acks of finished jobs and the next claim, in one commit.
import type { Core } from "../core.js";
import type { Row } from "../database/statements.js";
import type { JsonText } from "../values.js";
import type { Work } from "./work.js";

export type Kind = "job" | "workflow";

export interface Claim {
  kind: Kind;
  queue: string;
  worker: string;
  count: number;
  consumerGroup: string | undefined;
}

export interface Ack {
  work: Work;
  result: JsonText | undefined;
}

const seconds = (instant: string) => `pg_catalog.date_part('epoch', ${instant})`;
const secondsLeft = (instant: string) => `${seconds(instant)} - ${seconds("capstan.now()")}`;

// As part of an argument the acks come before the claim, and need no node of their own in the plan.
const statementsAround = (acks: string) => ({
  none: `SELECT WHERE ${acks} < 0`,
  job: `SELECT lease, ${secondsLeft("lease_expires_at")}, id, name, payload, metadata, attempt, max_attempts,
               partition_key, ${seconds("enqueued_at")}, ${secondsLeft("timeout_at")}, batch
        FROM capstan.queue_claim($2, $3, max_jobs => $4 + 0 * ${acks}::integer, consumer_group => $5)`,
  workflow: `SELECT lease, ${secondsLeft("lease_expires_at")}, workflow_id, name, input, metadata, attempt, steps,
                    cancel_pending
             FROM capstan.workflow_claim($2, $3, max_workflows => $4 + 0 * ${acks}::integer, app => $5, app_version => $6)`,
});

const WITHOUT_RESULTS = statementsAround("capstan.queue_ack_batch($1)");
const WITH_RESULTS = statementsAround(
  "(SELECT count(capstan.queue_ack((a->>0)::uuid, a->1)) FROM pg_catalog.jsonb_array_elements($1) AS a)",
);

const PATIENCE_MS = 60_000;

/** The rows of a claim, in the columns above. It never waits for work, so that the acks commit at once. */
export function exchange({ db, app, appVersion }: Core, acks: Ack[], claim: Claim | undefined): Promise<Row[]> {
  const hasResults = acks.some((ack) => ack.result);
  const values: (string | null)[] = [
    hasResults
      ? `[${acks.map(({ work, result }) => `["${work.lease}"${result ? `,${result.text}` : ""}]`).join(",")}]`
      : `{${acks.map(({ work }) => work.lease).join(",")}}`,
  ];
  if (claim) {
    const scope = claim.kind === "job" ? [claim.consumerGroup] : [app, appVersion];
    values.push(claim.queue, claim.worker, String(claim.count), ...scope.map((it) => it ?? null));
  }
  return db.aside.query((hasResults ? WITH_RESULTS : WITHOUT_RESULTS)[claim?.kind ?? "none"], values, {
    timeout: PATIENCE_MS,
    level: "worker",
  });
}
