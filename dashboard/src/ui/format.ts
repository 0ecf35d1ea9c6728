const whole = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const zone = dated.resolvedOptions().timeZone;
export const number = (value: number): string => whole.format(value);
export const compact = (value: number): string => short.format(value);
export const dateTime = (time: string | number): string => dated.format(new Date(time));
export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text: string): string =>
  text.replace(/^[a-z]+\b(?![_.:])/, capitalised).replace(/(?<=[^.?!])$/, ".");
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const labelOf = (name: string): string => capitalised(name.replaceAll("_", " "));
export const sum = (values: (number | null)[]): number => values.reduce<number>((total, it) => total + (it ?? 0), 0);

const UNITS = [
  [86_400_000, "d", "day"],
  [3_600_000, "h", "hour"],
  [60_000, "min", "minute"],
  [1000, "s", "second"],
  [1, "ms", "millisecond"],
] as const;

/** Rounded, for reading. */
export function duration(milliseconds: number): string {
  const [size, unit] = UNITS.find(([size]) => milliseconds >= size) ?? UNITS[4];
  const amount = milliseconds / size;
  return `${number(amount < 10 ? Math.round(amount * 10) / 10 : Math.round(amount))} ${unit}`;
}

/** Exact, and valid as an interval. */
export function interval(milliseconds: number): string {
  const [size, , unit] = UNITS.find(([size]) => milliseconds % size === 0) ?? UNITS[4];
  return milliseconds === 0 ? "0 seconds" : `${milliseconds / size} ${unit}${milliseconds === size ? "" : "s"}`;
}

export function relative(time: string): string {
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead) < 1000) return "now";
  const [size, unit] = UNITS.find(([size]) => Math.abs(ahead) >= size)!;
  const amount = `${number(Math.floor(Math.abs(ahead) / size))} ${unit}`;
  return ahead > 0 ? `in ${amount}` : `${amount} ago`;
}

export function bytes(count: number): string {
  return count < 1000
    ? `${count} B`
    : count < 1e6
      ? `${Math.round(count / 1000)} kB`
      : `${(count / 1e6).toFixed(1)} MB`;
}
