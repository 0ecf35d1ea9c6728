// What to offer. It is only a courtesy: PostgreSQL refuses the rest.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Reads } from "./api.js";

export type Level = "monitor" | "viewer" | "producer" | "worker" | "admin";

function matches(pattern: string, queue: string): boolean {
  const [first = "", ...parts] = pattern.split("*");
  const last = parts.pop();
  if (last === undefined) return queue === first;
  let end = queue.startsWith(first) ? first.length : Infinity;
  for (const part of parts) end = queue.includes(part, end) ? queue.indexOf(part, end) + part.length : Infinity;
  return end <= queue.length - last.length && queue.endsWith(last);
}

export const Session = createContext<Reads["session"]>(undefined!);

/** Whether the role holds a level on a queue, or with no queue named, on any. */
export function useMay(): (level: Level, queue?: string) => boolean {
  const { grants, readOnly } = useContext(Session);
  return (level, queue) =>
    !(readOnly && level !== "monitor" && level !== "viewer") &&
    grants.some(
      (grant) =>
        grant.level === level && (queue === undefined || grant.queues.some((pattern) => matches(pattern, queue))),
    );
}
