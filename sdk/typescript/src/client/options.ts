// The package's options are the SQL arguments, in camel case.
import type { CallOptions } from "../database/connections.js";
import type { Duration } from "../duration.js";
import type { Arguments } from "../generated/api.js";
import type { Metadata } from "../middleware.js";

type CamelCase<Name> = Name extends `${infer Head}_${infer Tail}` ? `${Head}${Capitalize<CamelCase<Tail>>}` : Name;

/** The arguments of a SQL function, but for those left out. */
export type OptionsOf<Name extends keyof Arguments, LeftOut extends string> = {
  [Key in keyof Arguments[Name] as Key extends LeftOut ? never : CamelCase<Key>]: Arguments[Name][Key];
};

export interface JobOptions {
  /** The default is "default". */
  queue?: string | undefined;
  /** Higher goes first. The default is 0. */
  priority?: number | undefined;
  delay?: Duration | undefined;
  runAt?: Date | undefined;
  /** From now, how long the job is worth running. */
  expiresIn?: Duration | undefined;
  /** How long one attempt may take. */
  timeout?: Duration | undefined;
  maxAttempts?: number | undefined;
  /** The pause before the first retry. Each later one is twice as long. */
  backoffBase?: Duration | undefined;
  leaseDuration?: Duration | undefined;
  /** The tenant, for a queue's limits and turns. */
  partitionKey?: string | undefined;
  /** Jobs with the same key run one at a time, in order. */
  orderKey?: string | undefined;
  dedupKey?: string | undefined;
  /** What to do if another job holds `dedupKey`. The default, "error", raises KeyHeldError. */
  onConflict?: "error" | "keep" | "replace" | undefined;
  /** Holds `dedupKey` this long, even after the job has finished. */
  dedupFor?: Duration | undefined;
  /** The name of a batch that is open. */
  batch?: string | undefined;
  /** The jobs that must succeed first. */
  dependsOn?: readonly (string | { readonly id: string })[] | undefined;
  /** Plain JSON that travels beside the payload. */
  metadata?: Metadata | undefined;
}

export interface EnqueueOptions extends JobOptions, CallOptions {}

/** A key applies to every job. Give a list, with an element for each payload, for keys that differ. */
export interface EnqueueManyOptions extends Omit<EnqueueOptions, "dedupKey"> {
  partitionKeys?: readonly (string | null)[] | undefined;
  orderKeys?: readonly (string | null)[] | undefined;
  dedupKeys?: readonly (string | null)[] | undefined;
}

export interface Debouncing {
  /** Calls with the same key are folded into one, with the last call's payload. */
  key: string;
  /** How long after the last call it runs. */
  period: Duration;
  /** The longest that it may be put off, from the first call. */
  maxWait?: Duration | undefined;
}

type NotDebounced = "delay" | "runAt" | "dedupKey" | "onConflict" | "dedupFor" | "batch" | "dependsOn" | "deadline";

export interface DebounceOptions extends Debouncing, Omit<EnqueueOptions, NotDebounced> {}

export interface WorkflowOptions {
  /** Starting an id again changes nothing. The default is a new one. */
  id?: string | undefined;
  /** "error" raises InUseError if the id exists. The default is "keep". */
  ifExists?: "keep" | "error" | undefined;
  /** The default is "default". */
  queue?: string | undefined;
  priority?: number | undefined;
  delay?: Duration | undefined;
  runAt?: Date | undefined;
  /** Cancels the workflow this long after its first claim. */
  timeout?: Duration | undefined;
  deadline?: Date | undefined;
  /** Makes the timeout or the deadline a graceful cancel. */
  gracefulTimeout?: boolean | undefined;
  /** How many runs in a row may record nothing. The default is 100. */
  maxAttempts?: number | undefined;
  partitionKey?: string | undefined;
  orderKey?: string | undefined;
  /** Allows one active workflow for each key. */
  dedupKey?: string | undefined;
  onConflict?: "error" | "keep" | undefined;
  /** Plain JSON to find the workflow by. */
  attributes?: Metadata | undefined;
  metadata?: Metadata | undefined;
  /** The application that is to run it. The default is this one. */
  app?: string | undefined;
  appVersion?: string | undefined;
}

export interface StartOptions extends WorkflowOptions, CallOptions {}

export interface WorkflowDebounceOptions extends Debouncing, Omit<StartOptions, Exclude<NotDebounced, "deadline">> {}

export interface WaitOptions {
  /** Raises TimeoutError after this long. The default is to wait for ever. */
  timeout?: Duration | undefined;
  signal?: AbortSignal | undefined;
}

export const DEFAULT_QUEUE = "default";

/** Options over defaults, where an option that is undefined counts as left out. */
export function withDefaults<Options extends object>(defaults: object, options: Options | undefined): Options {
  if (!options) return defaults as Options;
  const merged: Record<string, unknown> = { ...defaults };
  for (const [key, value] of Object.entries(options)) {
    if (value !== undefined) merged[key] = key === "metadata" ? { ...(merged[key] as object), ...value } : value;
  }
  return merged as Options;
}

/** The defaults that still apply when a call is debounced. */
export function forDebounce(defaults: object): object {
  const unset = { delay: undefined, runAt: undefined, onConflict: undefined, dedupFor: undefined };
  return { ...defaults, ...unset };
}

const argumentNames = new Map<string, string>();

function argumentName(option: string): string {
  let name = argumentNames.get(option);
  if (!name) argumentNames.set(option, (name = option.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)));
  return name;
}

export function toArguments(options: object): Record<string, unknown> {
  const result: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(options)) result[argumentName(key)] = value;
  return result;
}

export const unlessEmpty = (metadata: Metadata): Metadata | undefined =>
  Object.keys(metadata).length > 0 ? metadata : undefined;
