// Small tools for promises and signals.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LONGEST_TIMER } from "./duration.js";

export const ignore = (): void => {};

/** A promise that nothing refers to, so that whatever awaits it can be collected. */
export const never = (): Promise<never> => new Promise(ignore);

export interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T | Promise<T>): void;
  reject(error: unknown): void;
}

export function deferred<T = void>(): Deferred<T> {
  const result = {} as Deferred<T>;
  result.promise = new Promise((resolve, reject) => {
    result.resolve = resolve;
    result.reject = reject;
  });
  return result;
}

/** Sleeps, but no longer than until the signal is aborted. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return sleep(Math.min(ms, LONGEST_TIMER), undefined, { signal }).catch(ignore);
}

/** Waits for the promise, but no longer than `ms`. */
export async function atMost(ms: number, promise: Promise<unknown>): Promise<void> {
  const done = new AbortController();
  await Promise.race([promise, pause(ms, done.signal)]).finally(() => done.abort());
}

/** Settles as the promise does, or rejects with the signal's reason if that comes first. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** An AbortController that is made only if someone asks for its signal, since most handlers never do. */
export class LazyAbort<Reason> {
  reason: Reason | undefined;
  #controller: AbortController | undefined;

  get signal(): AbortSignal {
    if (!this.#controller) setMaxListeners(0, (this.#controller = new AbortController()).signal);
    if (this.reason) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  abort(reason: Reason): void {
    this.reason ??= reason;
    this.#controller?.abort(this.reason);
  }
}

/** Lets a limited number of bodies run at once, in the order of their arrival. */
export class Semaphore {
  readonly #waiting = new Set<() => void>();

  constructor(private free: number) {}

  async run<T>(body: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.#waiting.add(resolve));
    try {
      return await body();
    } finally {
      const [next] = this.#waiting;
      if (next) this.#waiting.delete(next);
      else this.free++;
      next?.();
    }
  }
}
