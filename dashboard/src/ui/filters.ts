import { containment, isJson, objectText } from "./json-text.js";
import type { Params } from "./router.js";

/** A filter of the SQL API, with each value as JSON text. */
export type Filter = Record<string, string>;

export const CONTAINMENT_HELP = 'Search by a field, as in user.id = 42, or by JSON, as in {"user": {"id": 42}}.';

/** Reads the named parameters of the URL. Undefined if one that must be JSON is not. */
export function filterFrom(params: Params, texts: string[], documents: string[]): Filter | undefined {
  const filter: Filter = {};
  for (const name of texts) if (params[name]) filter[name] = JSON.stringify(params[name]);
  for (const name of documents.filter((it) => params[it])) {
    const text = containment(params[name]!);
    if (!text || !isJson(text)) return undefined;
    filter[name] = text;
  }
  return filter;
}

export const filterText = objectText;
