export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogEntry {
  message: string;
  [field: string]: unknown;
}

/** `console`, and the loggers of pino, winston and bunyan, fit as they are. */
export type Logger = Record<LogLevel, (entry: LogEntry) => void>;

export interface LoggerOptions {
  /** The default is "info". */
  level?: LogLevel | undefined;
  /** The default is "text". */
  format?: "text" | "json" | undefined;
}

// Values are quoted, so that a user's text cannot begin a line or steer the terminal.
const quoted = (value: unknown) => (/^[\w.:/@-]+$/.test(String(value)) ? String(value) : JSON.stringify(value));

function asText(time: string, level: string, { message, ...fields }: LogEntry): string {
  const pairs = Object.entries(fields).filter(([, value]) => value !== undefined);
  return [time, level.toUpperCase().padEnd(5), message, ...pairs.map(([key, it]) => `${key}=${quoted(it)}`)].join(" ");
}

/** A logger that writes one line to stderr for each entry. */
export function createLogger({ level: least = "info", format = "text" }: LoggerOptions = {}): Logger {
  const method = (level: LogLevel) => (entry: LogEntry) => {
    if (LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)) return;
    const time = new Date().toISOString();
    const line = format === "json" ? JSON.stringify({ time, level, ...entry }) : asText(time, level, entry);
    process.stderr.write(`${line}\n`);
  };
  return { debug: method("debug"), info: method("info"), warn: method("warn"), error: method("error") };
}
