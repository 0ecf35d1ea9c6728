import type { CommonOptions, LoggedAction } from "./options.js";

const toStandardOutput = (action: LoggedAction) => console.log(JSON.stringify(action));

export function logAction({ log = toStandardOutput }: CommonOptions, action: Omit<LoggedAction, "time">): void {
  log({ time: new Date().toISOString(), ...action });
}
