import { useEffect, useState } from "preact/hooks";
import type { Action } from "../server/actions.js";
import type { ProblemKind } from "../server/problems.js";
import type { Reads } from "../server/reads/index.js";
import { type GivenParams, href } from "./router.js";
import { Store } from "./store.js";

export type { Action, Reads };
export type Arguments = Record<string, unknown>;

export class Failure extends Error {
  constructor(
    readonly kind: ProblemKind | "unreachable",
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

export const toFailure = (error: unknown): Failure =>
  error instanceof Failure ? error : new Failure("invalid", (error as Error).message);

/** Counts the actions taken here. Each makes every screen read again. */
export const changes = new Store(0);
export const announceChange = (): void => changes.set(changes.value + 1);
export const isLive = new Store(true);
/** Set when the server has refused the session. Its hint is the way to sign in. */
export const signedOut = new Store<Failure | undefined>(undefined);

async function request<T>(url: string, init?: RequestInit): Promise<T> {
  const unreachable = () => new Failure("unreachable", "", "Check the network, and that the dashboard is running.");
  const response = await fetch(url, init).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  if (response?.ok && body !== undefined) return body as T;
  if (!body?.kind) throw unreachable();
  const failure = new Failure(body.kind, body.message, body.hint);
  if (failure.kind === "signed_out" && !init) signedOut.set(failure);
  throw failure;
}

export const read = <Name extends keyof Reads>(name: Name, params?: GivenParams): Promise<Reads[Name]> =>
  request(href(`api/${name}`, params));

// The host's own JSON parser leaves a body of this type alone.
export const post = <T>(path: string, body: object): Promise<T> =>
  request(`./api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/vnd.pg-capstan+json" },
    body: JSON.stringify(body),
  });

export const callEach = <T>(action: Action, calls: Arguments[]): Promise<T[]> => post(`actions/${action}`, { calls });
export const call = async <T>(action: Action, args: Arguments): Promise<T> => (await callEach<T>(action, [args]))[0]!;

export interface Reading<T> {
  data?: T | undefined;
  failure?: Failure | undefined;
  /** Differs when the data answers another question, or follows an action. */
  epoch?: string | undefined;
}

const RETRY_AFTER = 2000;
const SHARE_OF_TIME_READING = 0.1;

/** Reads again `every` so many milliseconds while the tab is shown, and less often if the answer is slow. */
export function useRead<Name extends keyof Reads>(
  name: Name,
  params: GivenParams = {},
  every = 2000,
): Reading<Reads[Name]> {
  const url = href(name, params);
  const [state, setState] = useState<Reading<Reads[Name]> & { url?: string }>({});
  useEffect(() => {
    let timer: number | undefined;
    let latest = 0;
    async function load() {
      clearTimeout(timer);
      const [number, epoch, began] = [++latest, `${changes.value} ${url}`, performance.now()];
      const outcome = await read(name, params).then(
        (data) => ({ data, epoch, failure: undefined }),
        (error: unknown) => ({ failure: toFailure(error) }),
      );
      if (number !== latest) return;
      setState((before) => ({ ...(before.url === url && before), ...outcome, url }));
      const pause = outcome.failure ? RETRY_AFTER : every;
      if (pause < Infinity)
        wait(Math.max(pause, Math.min((performance.now() - began) / SHARE_OF_TIME_READING, 15_000)));
    }
    function wait(pause: number) {
      timer = window.setTimeout(() => (document.hidden || !isLive.value ? wait(500) : void load()), pause);
    }
    const stopListening = changes.listen(load);
    void load();
    return () => {
      latest = -1;
      clearTimeout(timer);
      stopListening();
    };
  }, [url, every]);
  return state.url === url ? state : {};
}
