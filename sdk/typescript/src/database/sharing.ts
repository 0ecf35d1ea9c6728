// Concurrent calls of one shape share a statement, and so a round trip and a commit.
import { setImmediate } from "node:timers";
import { type Deferred, deferred } from "../async.js";
import { ConnectionError } from "./faults.js";
import { type Parameter, type Row, type Shape, shapeOf } from "./statements.js";

const MOST_CALLS = 1000;
const MOST_CHARACTERS = 4_000_000;
const MOST_IN_FLIGHT = 2;
// So many calls go to an idle server in two halves, and this process works on one while the server works on the other.
const WORTH_HALVING = 96;

export type Send = (text: string, values: Parameter[]) => Promise<Row[]>;

const sizeOf = (values: Parameter[]): number => values.reduce((sum, it) => sum + (it?.length ?? 0), 0);

/** How many of the first items may travel in one statement: at least one. */
export function fitting<T>(items: readonly T[], size: (item: T) => number): number {
  let count = 0;
  for (let total = 0; count < Math.min(items.length, MOST_CALLS); count++) {
    total += size(items[count]!);
    if (total > MOST_CHARACTERS && count > 0) break;
  }
  return count;
}

/** The rows of each call. They run in this order, and all take effect or none. */
export async function sendTogether(send: Send, shape: Shape, calls: Parameter[][]): Promise<Row[][]> {
  const rows = await send(shape.textForMany, [`[${calls.map((call) => shape.element(call)).join(",")}]`]);
  const results = calls.map((): Row[] => []);
  for (const row of rows) results[Number(row.at(-1)) - 1]!.push(row);
  return results;
}

/** Enqueues that have no key and differ only in their payloads are one bulk enqueue, which costs the server less. */
function sendInBulk(send: Send, { name, keys }: Shape, calls: Parameter[][]): Promise<Row[][]> | undefined {
  if (name !== "queue_enqueue" || keys.some((key) => key.endsWith("_key"))) return undefined;
  const [first, at] = [calls[0]!, keys.indexOf("payload")];
  if (!calls.every((call) => call.every((value, index) => index === at || value === first[index]))) return undefined;
  const bulk = shapeOf("queue_enqueue_batch", Object.fromEntries(keys.with(at, "payloads").map((key) => [key, true])));
  const payloads = `[${calls.map((call) => call[at]).join(",")}]`;
  return send(bulk.text, first.with(at, payloads)).then((rows) => rows.map((row) => [row]));
}

interface Waiting {
  values: Parameter[];
  rows: Deferred<Row[]>;
}

export class SharedCalls {
  readonly #waiting: Waiting[] = [];
  #inFlight = 0;

  constructor(
    private readonly shape: Shape,
    private readonly send: Send,
    /** Counts the statements of every shape. */
    private readonly traffic: { inFlight: number },
  ) {}

  /** Travels with the calls of the same turn of the event loop, and those made while the server is busy. */
  call(values: Parameter[]): Promise<Row[]> {
    const rows = deferred<Row[]>();
    if (this.#waiting.push({ values, rows }) === 1) setImmediate(this.#flush);
    return rows.promise;
  }

  readonly #flush = (): void => {
    while (this.#waiting.length > 0 && this.#inFlight < MOST_IN_FLIGHT) {
      const count = fitting(this.#waiting, (call) => sizeOf(call.values));
      const halves = this.traffic.inFlight === 0 && count >= WORTH_HALVING;
      void this.#sendAll(this.#waiting.splice(0, halves ? count >> 1 : count));
    }
  };

  async #sendAll(calls: Waiting[]): Promise<void> {
    const { send, shape } = this;
    const values = calls.map((call) => call.values);
    this.#inFlight++;
    this.traffic.inFlight++;
    try {
      const results =
        calls.length === 1
          ? [await send(shape.text, values[0]!)]
          : await (sendInBulk(send, shape, values) ?? sendTogether(send, shape, values));
      calls.forEach((call, index) => call.rows.resolve(results[index]!));
    } catch (error) {
      // The server has undone them all. One by one, a call that is refused or blocked troubles no other.
      const goAlone = calls.length > 1 && !(error instanceof ConnectionError);
      for (const call of calls) {
        if (goAlone) call.rows.resolve(send(shape.text, call.values));
        else call.rows.reject(error);
      }
    }
    this.#inFlight--;
    this.traffic.inFlight--;
    this.#flush();
  }
}
