// Typed calls of the SQL API, repeated after a passing error where that is safe.
import { setMaxListeners } from "node:events";
import type pg from "pg";
import { deferred, pause } from "../async.js";
import { CapstanError, OutcomeUnknownError } from "../errors.js";
import { type Arguments, FUNCTIONS, type Results, type SqlApi, type Views } from "../generated/api.js";
import { decode, fromPlainJson } from "../values.js";
import { type CallOptions, queryOn } from "./connections.js";
import { ConnectionError, isPassing, translateOwnCodes } from "./faults.js";
import { Pool, type QueryOptions } from "./pool.js";
import { sendTogether, SharedCalls } from "./sharing.js";
import { type JsonReader, type Row, type Selection, selectFrom, type Shape, shapeOf } from "./statements.js";

export type FunctionName = keyof Arguments;

export interface Policy extends CallOptions, QueryOptions {
  /** The call does no harm if it is made again after a lost reply. */
  repeatable?: boolean;
  /** The call may share a statement with others of its shape. */
  shared?: boolean;
  /** The call waits or keeps leases alive, so it must neither take nor queue for the application's connections. */
  aside?: boolean;
  /** Repeats the call after passing errors until this is aborted, instead of for `retryFor`. */
  until?: AbortSignal;
  /** JSON comes back as it is stored, and SQL NULL as null. Otherwise tags are read, and SQL NULL is undefined. */
  plain?: boolean;
}

const readPlain: JsonReader = (text) => (text === null ? null : fromPlainJson(text));
const readTagged: JsonReader = (text) => (text === null ? undefined : decode(text));

// Not a limit that is reached: each worker and the waiting calls use a fixed few.
const MOST_CONNECTIONS_ASIDE = 100;

/** The pause before the try that follows this many failures. */
export const backoff = (failures: number): number => Math.min(20 * 2 ** failures, 1000) * (1 - Math.random() / 2);

export class Database {
  main: Pool;
  aside: Pool;
  readonly #closing = new AbortController();
  readonly #shared = new Map<Shape, SharedCalls>();
  readonly #traffic = { inFlight: 0 };
  #unfinished = 0;
  readonly #finished = deferred();

  /** @internal The declarations must not need the types of pg. */
  constructor(
    source: pg.Pool | pg.PoolConfig,
    private readonly retryFor: number,
  ) {
    this.main = "connect" in source ? Pool.borrow(source) : Pool.open({ allowExitOnIdle: true, ...source });
    this.aside = this.main.sibling(MOST_CONNECTIONS_ASIDE);
    setMaxListeners(0, this.#closing.signal);
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  async call<Name extends FunctionName>(name: Name, args: Arguments[Name], policy: Policy): Promise<Results[Name]> {
    const shape = shapeOf(name, args);
    const values = shape.parameters(args);
    const { level } = FUNCTIONS[name];
    const rows = await (policy.shared && !policy.connection
      ? this.#repeating(policy, () => this.#sharedCalls(shape).call(values))
      : this.query(shape.text, values, { level, ...policy }));
    return shape.read(rows, policy.plain ? readPlain : readTagged) as Results[Name];
  }

  /** Makes calls that have the same arguments in one statement, in this order. */
  async callInOrder<Name extends FunctionName>(name: Name, calls: Arguments[Name][], policy: Policy) {
    const shape = shapeOf(name, calls[0]!);
    const values = calls.map((args) => shape.parameters(args));
    const results = await sendTogether((text, json) => this.query(text, json, policy), shape, values);
    return results.map((rows) => shape.read(rows, readTagged) as Results[Name]);
  }

  async select<View extends keyof Views>(view: View, selection: Selection<View>, policy: Policy) {
    const { text, values, projection } = selectFrom(view, selection);
    const rows = await this.query(text, values, { ...policy, repeatable: true });
    return rows.map((row) => projection.read(row, policy.plain ? readPlain : readTagged) as Views[View]);
  }

  query(text: string, values: (string | null)[], policy: Policy): Promise<Row[]> {
    if (!policy.connection) {
      return this.#repeating(policy, () => (policy.aside ? this.aside : this.main).query(text, values, policy));
    }
    return queryOn(policy.connection, text, values).catch((error: unknown) => {
      throw translateOwnCodes(error);
    });
  }

  api(): SqlApi {
    const method = (name: FunctionName) => (args: Arguments[FunctionName] | undefined, options?: CallOptions) =>
      this.call(name, args ?? {}, { connection: options?.connection, plain: true });
    const names = Object.keys(FUNCTIONS) as FunctionName[];
    return Object.fromEntries(names.map((name) => [name, method(name)])) as unknown as SqlApi;
  }

  /** Ends the calls that wait, and lets the others finish. */
  async close(): Promise<void> {
    this.#closing.abort(new CapstanError("the client has been closed"));
    if (this.#unfinished > 0) await this.#finished.promise;
    await Promise.all([this.main.close(), this.aside.close()]);
  }

  #sharedCalls(shape: Shape): SharedCalls {
    let calls = this.#shared.get(shape);
    if (!calls) {
      const { level } = FUNCTIONS[shape.name];
      calls = new SharedCalls(shape, (text, values) => this.main.query(text, values, { level }), this.#traffic);
      this.#shared.set(shape, calls);
    }
    return calls;
  }

  async #repeating(policy: Policy, attempt: () => Promise<Row[]>): Promise<Row[]> {
    this.closing.throwIfAborted();
    let deadline: number | undefined;
    for (let failures = 0; ; failures++) {
      this.#unfinished++;
      try {
        return await attempt();
      } catch (error) {
        if (error instanceof ConnectionError && error.wasSent && !policy.repeatable) {
          throw new OutcomeUnknownError(`${error.message}; the call may or may not have taken effect`, {
            cause: error,
          });
        }
        deadline ??= performance.now() + this.retryFor;
        const isPatient = policy.until ? !policy.until.aborted : performance.now() < deadline;
        // A server that has never answered is more likely a wrong address than an outage.
        if (!isPassing(error) || !isPatient || !(this.main.hasConnected || this.aside.hasConnected)) throw error;
        await pause(backoff(failures), this.closing);
        if (this.closing.aborted || policy.signal?.aborted) throw error;
      } finally {
        if (--this.#unfinished === 0 && this.closing.aborted) this.#finished.resolve();
      }
    }
  }
}
