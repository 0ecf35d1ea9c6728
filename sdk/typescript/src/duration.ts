/** Milliseconds, or text with units such as "500ms", "30 seconds" or "1 day 12 hours". */
export type Duration = number | string;

const SECOND = 1000;
const DAY = 86_400 * SECOND;
const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, 60 * SECOND],
  [/^(h|hrs?|hours?)$/, 3600 * SECOND],
  [/^(d|days?)$/, DAY],
  [/^(w|weeks?)$/, 7 * DAY],
  [/^(mons?|months?)$/, 30 * DAY],
  [/^(y|yrs?|years?)$/, 365 * DAY],
];

/** A longer delay makes Node's timers fire at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

/** NaN for text in any other form, which the server may still understand. */
export function parseDuration(duration: Duration): number {
  if (typeof duration !== "string") return duration;
  let total: number | undefined;
  const rest = duration.toLowerCase().replace(/(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)[\s,]*/g, (_, amount, unit: string) => {
    total = (total ?? 0) + Number(amount) * (UNITS.find(([names]) => names.test(unit))?.[1] ?? NaN);
    return "";
  });
  return rest.trim() === "" ? (total ?? NaN) : NaN;
}

function refusal(name: string, duration: unknown): TypeError {
  const shown = typeof duration === "string" ? JSON.stringify(duration) : String(duration);
  return new TypeError(`${name} must be a number of milliseconds or text such as "30 seconds", not ${shown}`);
}

export function milliseconds(duration: Duration, name: string): number {
  const result = parseDuration(duration);
  if (!Number.isFinite(result) || result < 0) throw refusal(name, duration);
  return result;
}

/** Text goes to the server unchanged, so that a month follows the calendar. It would read "30" as seconds. */
export function toInterval(duration: unknown, name: string): string {
  if (typeof duration === "number" && Number.isFinite(duration)) return `${duration.toFixed(3)} milliseconds`;
  if (typeof duration === "string" && Number.isNaN(Number(duration))) return duration;
  throw refusal(name, duration);
}
