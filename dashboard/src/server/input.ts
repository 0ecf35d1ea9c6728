import type { Context } from "hono";
import { Problem } from "./problems.js";

export type Query = Record<string, string | undefined>;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export async function bodyOf(context: Context): Promise<Record<string, unknown>> {
  const body: unknown = await context.req.json().catch(() => undefined);
  if (!isObject(body)) throw new Problem("invalid", "the body must be a JSON object");
  return body;
}

export function required(query: Query, name: string): string {
  const value = query[name];
  if (!value) throw new Problem("invalid", `the parameter ${name} is missing`);
  return value;
}

export function chosen<T>(choices: Record<string, T>, name: string, what: string): T {
  if (!Object.hasOwn(choices, name)) throw new Problem("not_found", `there is no ${what} "${name}"`);
  return choices[name]!;
}

export function found<T>(row: T | undefined, what: string, hint?: string): T {
  if (row === undefined) throw new Problem("not_found", `there is no ${what}`, hint);
  return row;
}
