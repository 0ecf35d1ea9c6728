// What a driver's error means: whether it will pass, and which of this package's errors it is.
import * as errors from "../errors.js";
import { EXTENSION_VERSION } from "../generated/api.js";

const CLASSES: Record<string, typeof errors.DatabaseError> = {
  QC001: errors.LeaseLostError,
  QC002: errors.WorkflowCancelledError,
  QC003: errors.KeyHeldError,
  QC004: errors.NotFoundError,
  QC005: errors.InUseError,
  QC006: errors.ReplayMismatchError,
  QC007: errors.WrongStateError,
};

const PASSING = /^(08|53|40001|40P01|55000|55P03|57P0[1235]|25006)/;
const ENDS_THE_SESSION = /^(08|57P0)/;

/** The connection failed. If `wasSent`, the statement may have taken effect. */
export class ConnectionError extends errors.CapstanError {
  constructor(
    cause: unknown,
    readonly wasSent: boolean,
  ) {
    const what = wasSent ? "lost the connection" : "cannot connect";
    super(`${what} to PostgreSQL: ${errors.toStored(cause).message}`, { cause });
  }
}

type Report = errors.ServerReport & { message: string };
type PrismaMeta = Report & { driverAdapterError?: { cause: unknown } };

/** What the server said, if the error comes from there. */
export function reportOf(error: unknown): Report | undefined {
  if (error instanceof errors.DatabaseError) return error;
  const { code, severity, meta } = Object(error) as { code?: unknown; severity?: unknown; meta?: PrismaMeta };
  // Prisma wraps it in one of two ways, by its engine.
  if (meta) return meta.driverAdapterError ? reportOf(meta.driverAdapterError.cause) : meta.code ? meta : undefined;
  return typeof code === "string" && typeof severity === "string" ? (error as Report) : undefined;
}

export const sqlstateOf = (error: unknown): string => reportOf(error)?.code ?? "";

export const isPassing = (error: unknown): boolean =>
  error instanceof ConnectionError || PASSING.test(sqlstateOf(error));

function remedyFor({ code, message, hint }: Report, role: string): string | undefined {
  if (code === "3F000") return "pg_capstan is not installed in this database: run CREATE EXTENSION pg_capstan";
  if (code === "42883" && message.includes("capstan.")) {
    return `this package needs pg_capstan ${EXTENSION_VERSION}: install it and run ALTER EXTENSION pg_capstan UPDATE`;
  }
  if (code === "55000" && hint) return `${message}. ${hint}`;
  if (code !== "42501") return undefined;
  return hint ? `${message}. ${hint}` : `${message}: run SELECT capstan.grant_access(${role})`;
}

/** For an error on one of the package's own connections. `grant` is the arguments that would allow the call. */
export function translate(error: unknown, grant: string): Error {
  const report = reportOf(error);
  if (!report || ENDS_THE_SESSION.test(report.code)) return new ConnectionError(error, true);
  const remedy = remedyFor(report, grant);
  if (remedy) return new errors.SetupError(remedy, report, { cause: error });
  return new (CLASSES[report.code] ?? errors.DatabaseError)(report.message, report, { cause: error });
}

/** On the caller's connection all but the extension's own codes stay as they are, since its library may act on them. */
export function translateOwnCodes(error: unknown): unknown {
  const report = reportOf(error);
  const Class = report && CLASSES[report.code];
  return Class ? new Class(report.message, report, { cause: error }) : error;
}
