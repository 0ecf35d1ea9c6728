// Writes what the package takes from the rest of the repository: its typed layer, from ../api.json, and its licence.
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";

const path = (name) => new URL(`../${name}`, import.meta.url);
const api = JSON.parse(readFileSync(path("../api.json"), "utf8"));
const { version } = JSON.parse(readFileSync(path("package.json"), "utf8"));

// What an argument of each SQL type accepts, and what a column of it gives. Any other type travels as text.
const TYPES = {
  bigint: ["string | number | bigint", "string"],
  boolean: ["boolean", "boolean"],
  "double precision": ["number", "number"],
  integer: ["number", "number"],
  interval: ["Duration", "number"],
  jsonb: ["unknown", "unknown"],
  numeric: ["number", "number"],
  real: ["number", "number"],
  smallint: ["number", "number"],
  timestamptz: ["Date | string", "Date"],
  void: ["never", "void"],
};
const element = (type) => TYPES[type.replace("[]", "")] ?? ["string", "string"];
const accepted = (type) => (type.endsWith("[]") ? `readonly (${element(type)[0]} | null)[]` : element(type)[0]);
const given = (type) => element(type)[1] + (type.endsWith("[]") ? "[]" : "");

const comment = (text) => (text ? `/** ${text.replaceAll("*/", "*\\/")} */ ` : "");
const block = (lines, indent = "") => `{\n${lines.map((line) => `${indent}  ${line};\n`).join("")}${indent}}`;
// An app of NULL stands for the workers that name none.
const argument = ({ name, type, default: value }) =>
  value === null
    ? `${name}: ${accepted(type)}${name === "app" ? " | null" : ""}`
    : `${name}?: ${accepted(type)} | null | undefined`;
const column = ({ name, type, description }) => `${comment(description)}${name}: ${given(type)} | null`;

// A function with one OUT parameter returns that value, not a record.
const columnsOf = ({ result }) => (result.type === "record" || result.columns.length > 1 ? result.columns : []);

function resultOf(it) {
  const { is_set, type } = it.result;
  if (columnsOf(it).length > 0) return block(columnsOf(it).map(column), "  ") + (is_set ? "[]" : "");
  if (is_set) return `${given(type)}[]`;
  return type === "void" ? "void" : `${given(type)} | null`;
}

function method({ name, description, level, arguments: list }) {
  const optional = list.every((it) => it.default !== null) ? "?" : "";
  const parameters = `args${optional}: Arguments["${name}"], options?: CallOptions`;
  return `${comment(`${description} Level: ${level}.`)}${name}(${parameters}): Promise<Results["${name}"]>`;
}

const argumentsOf = (it) => (it.arguments.length ? block(it.arguments.map(argument), "  ") : "Record<string, never>");
const typesOf = (list) => Object.fromEntries(list.map(({ name, type }) => [name, type]));
const table = (list, describe) => JSON.stringify(Object.fromEntries(list.map((it) => [it.name, describe(it)])));
// What to grant for the levels that several others include.
const GRANT_FOR = { any: "worker", reader: "producer" };
const signature = (it) => ({
  arguments: typesOf(it.arguments),
  returns: columnsOf(it).length > 0 ? typesOf(columnsOf(it)) : it.result.type,
  isSet: it.result.is_set,
  isProcedure: it.is_procedure,
  level: GRANT_FOR[it.level] ?? it.level,
});

mkdirSync(path("src/generated"), { recursive: true });
writeFileSync(
  path("src/generated/api.ts"),
  `// Written by scripts/generate.mjs from api.json.
import type { CallOptions } from "../database/connections.js";
import type { Signature, Types } from "../database/statements.js";
import type { Duration } from "../duration.js";

export const EXTENSION_VERSION = "${api.version}";
export const PACKAGE_VERSION = "${version}";

/** The arguments of each SQL function. */
export interface Arguments ${block(api.functions.map((it) => `${it.name}: ${argumentsOf(it)}`))}

/** What each SQL function returns. A bigint is a string, and an interval is milliseconds. */
export interface Results ${block(api.functions.map((it) => `${it.name}: ${resultOf(it)}`))}

/** Every SQL function, under its own name. */
export interface SqlApi ${block(api.functions.map(method))}

/** A row of each view. */
export interface Views ${block(
    api.views.map((it) => `${comment(it.description)}${it.name}: ${block(it.columns.map(column), "  ")}`),
  )}

export const FUNCTIONS: Record<keyof Arguments, Signature> = ${table(api.functions, signature)};

export const VIEWS: Record<keyof Views, Types> = ${table(api.views, (it) => typesOf(it.columns))};
`,
);
copyFileSync(path("../../LICENSE"), path("LICENSE"));
