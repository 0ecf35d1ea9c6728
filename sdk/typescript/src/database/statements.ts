// The SQL for a call or a query. Every parameter and column travels as text, so that all drivers, and any type
// parsers that the application has set, give the same result.
import pg from "pg";
import { toInterval } from "../duration.js";
import { EncodingError } from "../errors.js";
import { FUNCTIONS, VIEWS, type Views } from "../generated/api.js";
import { isStorable, toPlainJson } from "../values.js";

/** The SQL type of each argument or column, by its name. */
export type Types = Record<string, string>;

export interface Signature {
  arguments: Types;
  returns: Types | string;
  isSet: boolean;
  isProcedure: boolean;
  level: string;
}

export type Parameter = string | null;
export type Row = (string | null)[];
/** Reads a `jsonb` column. */
export type JsonReader = (text: string | null) => unknown;

export function arrayLiteral(items: readonly Parameter[]): string {
  return `{${items.map((item) => (item === null ? "NULL" : `"${item.replace(/["\\]/g, "\\$&")}"`)).join(",")}}`;
}

function toArrayParameter(value: unknown, itemType: string, name: string): string {
  if (!Array.isArray(value)) throw new TypeError(`${name} must be an array`);
  const items = value.map((item, index) => toParameter(item, itemType, `${name}[${index}]`));
  return itemType === "jsonb" ? `[${items.join(",")}]` : arrayLiteral(items);
}

// Formatting a date takes as long as the rest of a call, and a busy process sends the same millisecond many times.
let lastInstant = { time: NaN, text: "" };

function toInstant(date: Date, name: string): string {
  const time = date.getTime();
  if (Number.isNaN(time)) throw new TypeError(`${name} is an invalid Date`);
  if (time !== lastInstant.time) lastInstant = { time, text: date.toISOString() };
  return lastInstant.text;
}

function toParameter(value: unknown, type: string, name: string): Parameter {
  if (type === "jsonb") return toPlainJson(value, name);
  if (value === null || value === undefined) return null;
  if (type.endsWith("[]")) return toArrayParameter(value, type.slice(0, -2), name);
  if (type === "timestamptz" && value instanceof Date) return toInstant(value, name);
  if (typeof value === "object" || typeof value === "function") throw new TypeError(`${name} must be of type ${type}`);
  const text = type === "interval" ? toInterval(value, name) : String(value);
  if (!isStorable(text)) throw new EncodingError(`cannot store ${name}: it holds a NUL or half a surrogate pair`);
  return text;
}

function fromText(text: string, type: string): string {
  return type === "jsonb[]" ? `ARRAY(SELECT pg_catalog.jsonb_array_elements(${text}::jsonb))` : `${text}::${type}`;
}

function toText(column: string, type: string): string {
  if (type === "void") return "''::text";
  if (type === "timestamptz" || type === "interval") return `pg_catalog.date_part('epoch', ${column})::text`;
  return type.endsWith("[]") ? `pg_catalog.to_json(${column}::text[])::text` : `${column}::text`;
}

const LATEST_DATE = 8.64e15;

export const dateAt = (epochSeconds: string): Date =>
  new Date(Math.max(-LATEST_DATE, Math.min(LATEST_DATE, Math.floor(Number(epochSeconds) * 1000 + 0.0005))));

function readValue(text: string | null, type: string, readJson: JsonReader): unknown {
  if (type === "jsonb") return readJson(text);
  if (text === null) return null;
  switch (type) {
    case "void":
      return undefined;
    case "boolean":
      return text === "true";
    case "smallint":
    case "integer":
    case "real":
    case "double precision":
    case "numeric":
      return Number(text);
    case "interval":
      return Math.round(Number(text) * 1e6) / 1000;
    case "timestamptz":
      return dateAt(text);
    default:
      if (!type.endsWith("[]")) return text;
      return (JSON.parse(text) as Row).map((item) => readValue(item, type.slice(0, -2), readJson));
  }
}

/** The select list for the relation `r`, and how to read its rows. */
export class Projection {
  readonly list: string;
  readonly #columns: [string, string][];

  constructor(readonly returns: Types | string) {
    this.#columns = typeof returns === "string" ? [] : Object.entries(returns);
    const columns = this.#columns.map(([name, type]) => toText(`r."${name}"`, type));
    this.list =
      typeof returns === "string"
        ? `${toText("r.value", returns)} AS c0`
        : columns.map((column, index) => `${column} AS c${index}`).join(", ");
  }

  read(row: Row, readJson: JsonReader): unknown {
    if (typeof this.returns === "string") return readValue(row[0] ?? null, this.returns, readJson);
    const result: Record<string, unknown> = {};
    this.#columns.forEach(([name, type], index) => (result[name] = readValue(row[index] ?? null, type, readJson)));
    return result;
  }
}

// A statement for many calls holds the locks of them all, so it gives way quickly.
const BRIEF_LOCK_WAITS = "(SELECT pg_catalog.set_config('lock_timeout', '50ms', true)) IS NOT NULL";

/** A function with a particular set of arguments. */
export class Shape {
  /** For one call. */
  readonly text: string;
  /** For many calls, which $1 has as a JSON array. The last column counts them from 1. */
  readonly textForMany: string;
  readonly #signature: Signature;
  readonly #projection: Projection;
  readonly #types: string[];

  constructor(
    readonly name: keyof typeof FUNCTIONS,
    readonly keys: string[],
  ) {
    const signature = (this.#signature = FUNCTIONS[name]);
    this.#projection = new Projection(signature.returns);
    this.#types = keys.map((key) => {
      if (!Object.hasOwn(signature.arguments, key)) throw new TypeError(`${name} has no option "${key}"`);
      return signature.arguments[key]!;
    });
    const call = (value: (type: string, index: number) => string) =>
      `capstan.${name}(${keys.map((key, index) => `"${key}" => ${value(this.#types[index]!, index)}`).join(", ")})`;
    const one = call((type, index) => fromText(`$${index + 1}::text`, type));
    const each = call((type, index) => (type === "jsonb" ? `a->${index}` : fromText(`(a->>${index})`, type)));
    const alias = typeof signature.returns === "string" ? "r (value)" : "r";
    const { returns, isSet, isProcedure } = signature;
    if (isProcedure) this.text = `CALL ${one}`;
    else if (typeof returns === "string" && returns !== "void" && !isSet) this.text = `SELECT ${toText(one, returns)} AS c0`;
    else this.text = `SELECT ${this.#projection.list} FROM ${one} AS ${alias}`;
    this.textForMany = `SELECT ${this.#projection.list}, n::text
      FROM pg_catalog.jsonb_array_elements($1::jsonb) WITH ORDINALITY AS calls (a, n), LATERAL ${each} AS ${alias}
      WHERE ${BRIEF_LOCK_WAITS}`;
  }

  parameters(args: Record<string, unknown>): Parameter[] {
    return this.keys.map((key, index) => toParameter(args[key], this.#types[index]!, key));
  }

  /** One call's element in the array of `textForMany`. */
  element(parameters: Parameter[]): string {
    let text = "[";
    for (let index = 0; index < parameters.length; index++) {
      if (index > 0) text += ",";
      text += this.#types[index] === "jsonb" ? parameters[index] : JSON.stringify(parameters[index]);
    }
    return `${text}]`;
  }

  read(rows: Row[], readJson: JsonReader): unknown {
    if (this.#signature.isProcedure) return readOutParameters(rows[0] ?? [], this.#signature.returns as Types);
    if (this.#signature.isSet) return rows.map((row) => this.#projection.read(row, readJson));
    return rows[0] && this.#projection.read(rows[0], readJson);
  }
}

const parseTextArray = pg.types.getTypeParser(1009 as number) as (text: string) => string[];

// CALL has no select list in which to make JSON of an array.
function readOutParameters(row: Row, types: Types): unknown {
  const read = (value: unknown, type: string) =>
    typeof value === "string" && type === "text[]" ? parseTextArray(value) : value;
  return Object.fromEntries(Object.entries(types).map(([name, type], index) => [name, read(row[index], type)]));
}

/** Shapes by the function's name and then each argument's, so that finding one builds no text. */
class ShapeTree {
  shape: Shape | undefined;
  readonly #branches = new Map<string, ShapeTree>();

  branch(name: string): ShapeTree {
    let branch = this.#branches.get(name);
    if (!branch) this.#branches.set(name, (branch = new ShapeTree()));
    return branch;
  }
}

const shapes = new ShapeTree();

/** An argument that is undefined is left out. */
export function shapeOf(name: keyof typeof FUNCTIONS, args: Record<string, unknown>): Shape {
  let tree = shapes.branch(name);
  for (const key in args) if (args[key] !== undefined) tree = tree.branch(key);
  return (tree.shape ??= new Shape(name, givenKeys(args)));
}

const givenKeys = (args: Record<string, unknown>) => Object.keys(args).filter((key) => args[key] !== undefined);

export interface Selection<View extends keyof Views> {
  /** Columns and the values that they must have. An array stands for any of its values. */
  where?: { [Column in keyof Views[View]]?: Views[View][Column] | readonly Views[View][Column][] | undefined };
  orderBy?: keyof Views[View] | readonly (keyof Views[View])[];
  descending?: boolean;
  limit?: number;
}

export function selectFrom<View extends keyof Views>(view: View, selection: Selection<View>) {
  if (!Object.hasOwn(VIEWS, view)) throw new TypeError(`there is no view "${view}"`);
  const types = VIEWS[view];
  const column = (name: string) => {
    if (!Object.hasOwn(types, name)) throw new TypeError(`${view} has no column "${name}"`);
    return `r."${name}"`;
  };
  const values: Parameter[] = [];
  const parameter = (value: unknown, type: string, name: string) =>
    fromText(`$${values.push(toParameter(value, type, name))}::text`, type);

  const conditions = Object.entries(selection.where ?? {}).flatMap(([name, value]) => {
    const [left, type] = [column(name), types[name]!];
    if (value === undefined) return [];
    if (value === null) return `${left} IS NULL`;
    const isChoice = Array.isArray(value) && type !== "jsonb" && !type.endsWith("[]");
    return `${left} = ${isChoice ? `ANY (${parameter(value, `${type}[]`, name)})` : parameter(value, type, name)}`;
  });
  const order = [selection.orderBy ?? []]
    .flat()
    .map((it) => column(String(it)) + (selection.descending ? " DESC" : ""));
  const projection = new Projection(types);
  let text = `SELECT ${projection.list} FROM capstan.${view} AS r`;
  if (conditions.length > 0) text += ` WHERE ${conditions.join(" AND ")}`;
  if (order.length > 0) text += ` ORDER BY ${order.join(", ")}`;
  if (selection.limit !== undefined) text += ` LIMIT ${parameter(selection.limit, "bigint", "limit")}`;
  return { text, values, projection };
}
