// Values to JSON and back, as sdk/PROTOCOL.md describes: what JSON would change is tagged or refused.
import { randomUUID } from "node:crypto";
import { types } from "node:util";
import { EncodingError } from "./errors.js";

const TAG = "$capstan";
const DEEPEST = 1000;

/** JSON text, which goes to a `jsonb` argument as it is. */
export class JsonText {
  constructor(readonly text: string) {}
}

export const isStorable = (text: string): boolean => text.isWellFormed() && !text.includes("\0");

/** An object that has lost nothing but the name of its class when only its fields come back. */
function hasOnlyFields(value: object): boolean {
  let prototype = Object.getPrototypeOf(value) as object | null;
  for (; prototype && Object.getPrototypeOf(prototype); prototype = Object.getPrototypeOf(prototype) as object) {
    if (Reflect.ownKeys(prototype).length > 1) return false;
  }
  return true;
}

class Inspection {
  needsTags = false;
  readonly #keys: (string | number)[] = [];
  readonly #ancestors: object[] = [];

  constructor(
    readonly name: string,
    readonly allowsTags: boolean,
  ) {}

  visit(value: unknown): void {
    switch (typeof value) {
      case "string":
        return isStorable(value) ? undefined : this.#refuse("holds a NUL or half a surrogate pair");
      case "number":
        return Number.isFinite(value) ? undefined : this.#refuse(`is ${value}`);
      case "boolean":
        return;
      case "bigint":
        return this.#tag("a bigint");
      case "object":
        return value === null ? undefined : this.#visitObject(value);
      default:
        this.#refuse(value === undefined ? "is undefined" : `is a ${typeof value}`);
    }
  }

  #visitObject(value: object): void {
    const isArray = Array.isArray(value);
    if (!isArray && Object.getPrototypeOf(value) !== Object.prototype) {
      if (types.isUint8Array(value)) return this.#tag("bytes");
      if (types.isDate(value)) {
        return Number.isNaN(value.getTime()) ? this.#refuse("is an invalid Date") : this.#tag("a Date");
      }
      if (!hasOnlyFields(value)) this.#refuse(`is an instance of ${value.constructor.name}, not plain data`);
    }
    if (this.#ancestors.includes(value)) this.#refuse("contains itself");
    if (this.#ancestors.push(value) > DEEPEST) throw new EncodingError(`${this.name} is over ${DEEPEST} levels deep`);
    if (isArray) {
      for (let index = 0; index < value.length; index++) this.#visitMember(index, value[index]);
    } else {
      for (const key of Object.keys(value)) {
        if (key === TAG && this.allowsTags) this.#refuse(`has the reserved key ${TAG}`);
        if (!isStorable(key)) this.#refuse("has a key with a NUL or half a surrogate pair");
        const member = (value as Record<string, unknown>)[key];
        if (member !== undefined) this.#visitMember(key, member);
      }
    }
    this.#ancestors.pop();
  }

  #visitMember(key: string | number, member: unknown): void {
    this.#keys.push(key);
    this.visit(member);
    this.#keys.pop();
  }

  #tag(what: string): void {
    if (!this.allowsTags) this.#refuse(`is ${what}, where only plain JSON will do`);
    this.needsTags = true;
  }

  #refuse(problem: string): never {
    const path = this.#keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
    throw new EncodingError(`cannot store ${this.name}${path}: it ${problem}`);
  }
}

// It reads the holder, since a Date's and a Buffer's toJSON have been applied to the second argument.
function withTags(this: Record<string, unknown>, key: string): unknown {
  const value = this[key];
  if (typeof value === "bigint") return { [TAG]: "bigint", value: String(value) };
  if (types.isDate(value)) return { [TAG]: "date", value: value.toISOString() };
  if (types.isUint8Array(value)) return { [TAG]: "bytes", value: Buffer.from(value).toString("base64") };
  return value;
}

function stringify(value: unknown, inspection: Inspection): string {
  inspection.visit(value);
  return inspection.needsTags ? JSON.stringify(value, withTags) : JSON.stringify(value);
}

/** A payload or a message, where undefined is null. `name` begins the path in an EncodingError. */
export function encode(value: unknown, name: string): JsonText {
  return new JsonText(stringify(value ?? null, new Inspection(name, true)));
}

/** A result or an output, where undefined is SQL NULL. */
export function encodeOutput(value: unknown, name: string): JsonText | undefined {
  return value === undefined ? undefined : encode(value, name);
}

export function toPlainJson(value: unknown, name: string): string {
  return value instanceof JsonText ? value.text : stringify(value, new Inspection(name, false));
}

const MAY_HOLD_LONG_INTEGER = /(?:^|[\s:,[])-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = randomUUID();

function markIfLong(token: string): string {
  if (!/^-?\d{16,}$/.test(token)) return token;
  const digitsOfDouble = Number(token)
    .toExponential()
    .replace(/\.|e.*/g, "");
  return digitsOfDouble === token.replace(/0+$/, "") ? token : `{"${LONG_INTEGER}":"${token}"}`;
}

function untag(object: Record<string, unknown>): unknown {
  const { [TAG]: tag, value } = object;
  if (typeof value !== "string") return object;
  if (tag === "bigint" && /^-?\d+$/.test(value)) return BigInt(value);
  if (tag === "date" && !Number.isNaN(Date.parse(value))) return new Date(value);
  return tag === "bytes" ? Buffer.from(value, "base64") : object;
}

function parse(text: string, readsTags: boolean): unknown {
  const hasLongInteger = MAY_HOLD_LONG_INTEGER.test(text);
  if (!hasLongInteger && !(readsTags && text.includes(TAG))) return JSON.parse(text);
  return JSON.parse(hasLongInteger ? text.replace(STRING_OR_NUMBER, markIfLong) : text, (_key, value: unknown) => {
    if (typeof value !== "object" || value === null) return value;
    if (LONG_INTEGER in value) return BigInt((value as Record<string, string>)[LONG_INTEGER]!);
    return readsTags && TAG in value ? untag(value) : value;
  });
}

export const decode = (text: string): unknown => parse(text, true);
export const fromPlainJson = (text: string): unknown => parse(text, false);
