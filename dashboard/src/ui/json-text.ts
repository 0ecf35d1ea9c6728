// JSON is handled as text and never as numbers, which would lose digits.

const TOKEN = /"(?:[^"\\]|\\.?)*"?|[{}[\],:]|[^\s"{}[\],:]+/g;
const DEEPEST_INDENT = 20;

export interface Token {
  text: string;
  kind?: "key" | "string" | "literal";
}

/** Indents JSON text, which may have been cut off. */
export function layOut(json: string): Token[] {
  const words = json.match(TOKEN) ?? [];
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return words.map((text, index): Token => {
    const [before = "", after = ""] = [words[index - 1], words[index + 1]];
    if (/^[{[]$/.test(text)) return (depth++, { text: /^[}\]]$/.test(after) ? text : text + newLine() });
    if (/^[}\]]$/.test(text)) return (depth--, { text: /^[{[]$/.test(before) ? text : newLine() + text });
    if (text === ",") return { text: text + newLine() };
    if (text === ":") return { text: ": " };
    return { text, kind: after === ":" ? "key" : text.startsWith('"') ? "string" : "literal" };
  });
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** An object whose values are JSON text already. */
export const objectText = (fields: Record<string, string>): string =>
  `{${Object.entries(fields).map(([key, text]) => `${JSON.stringify(key)}:${text}`)}}`;

/** What a payload must contain, from JSON or from `user.id = 42`. */
export function containment(typed: string): string | undefined {
  if (isJson(typed)) return typed;
  const [, path, value] = /^"?([^{[="\s:]+)"?\s*[=:]\s*(.+)$/.exec(typed.trim()) ?? [];
  if (path === undefined || value === undefined) return undefined;
  return path
    .split(".")
    .reduceRight((text, key) => objectText({ [key]: text }), isJson(value) ? value : JSON.stringify(value));
}
