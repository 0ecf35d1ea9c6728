// Every failure becomes a status and a body that says what happened and what to do.
import type { ContentfulStatusCode } from "hono/utils/http-status";

const STATUSES = {
  invalid: 400,
  signed_out: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  too_many: 429,
  internal: 500,
  database_down: 503,
  not_installed: 503,
  timeout: 504,
} satisfies Record<string, ContentfulStatusCode>;

export type ProblemKind = keyof typeof STATUSES;

export class Problem extends Error {
  constructor(
    readonly kind: ProblemKind,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }

  toResponse(): Response {
    return Response.json({ kind: this.kind, message: this.message, hint: this.hint }, { status: STATUSES[this.kind] });
  }
}

export function messageOf(error: unknown): string {
  // Node reports a refusal on each of a host's addresses in one error that has no message.
  if (error instanceof AggregateError) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function sqlstateOf(error: unknown): string {
  const { code } = Object(error) as { code?: unknown };
  return typeof code === "string" && /^[0-9A-Z]{2}[0-9P][0-9A-Z]{2}$/.test(code) ? code : "";
}

export const databaseDown = (error: unknown): Problem =>
  new Problem("database_down", messageOf(error), "Check that PostgreSQL is running, and the connection settings.");

const UPDATE = "Run ALTER EXTENSION pg_capstan UPDATE, and use the dashboard of the same version.";
const KINDS: [sqlstate: RegExp, kind: ProblemKind, hint?: string][] = [
  [/^(42501|25006)/, "forbidden"],
  [/^QC004/, "not_found"],
  [/^(QC|40|55P03)/, "conflict"],
  [/^3F000/, "not_installed", "Run CREATE EXTENSION pg_capstan in this database, as a superuser."],
  [/^(42883|42P01|42703|55000)/, "not_installed", UPDATE],
  [/^57014/, "timeout", "Narrow the search, or give the dashboard a longer query timeout."],
  [/^(08|53|57P)/, "database_down"],
  [/^(22|23|42|54|0A)/, "invalid"],
];

export function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  const sqlstate = sqlstateOf(error);
  const [, kind = "internal", advice] = KINDS.find(([pattern]) => pattern.test(sqlstate)) ?? [];
  const { hint, detail } = Object(error) as { hint?: string; detail?: string };
  const isMissingObject = kind === "not_installed" && sqlstate !== "55000";
  return new Problem(kind, messageOf(error), isMissingObject ? advice : (hint ?? advice ?? detail));
}
