import type { Reads } from "../api.js";
import { relative, sentence } from "../format.js";

const ADVICE: Record<string, string> = {
  paused: "Resume it to go on.",
  not_due: "",
  empty: "",
  ordered: "Let that job finish, or retry or cancel it.",
  version: "Run a worker of that version, or resume the workflows on another.",
};

/** What queue_explain found, and what to do about it. */
export function explain(
  { reason, detail, next_change_at }: Reads["queue"]["explanations"][number],
  running: number,
): string {
  if (reason === "ready") {
    return running > 0
      ? "Workers are busy and work is waiting. More workers would shorten the wait."
      : "Work is ready, but no worker is taking it. Start one, or check the queue name that it uses.";
  }
  const next = next_change_at ? `That changes ${relative(next_change_at)}.` : "";
  return [sentence(detail ?? reason), next, ADVICE[reason] ?? "Raise the limit to run more."].join(" ").trim();
}
