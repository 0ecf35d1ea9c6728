// Concurrent calls of one shape share a statement, and so a round trip and a commit.
import { setImmediate } from "node:timers";
import { type Deferred, deferred } from "../async.js";
import { ConnectionError } from "./faults.js";
import type { Parameter, Row, Shape } from "./statements.js";

const MOST_CALLS = 1000;
const MOST_CHARACTERS = 4_000_000;
const MOST_IN_FLIGHT = 2;

export type Send = (text: string, values: Parameter[]) => Promise<Row[]>;

export const sizeOf = (values: Parameter[]): number => values.reduce((sum, it) => sum + (it?.length ?? 0), 0);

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

export class SharedCalls {
  readonly #waiting: { values: Parameter[]; rows: Deferred<Row[]> }[] = [];
  #inFlight = 0;

  constructor(
    private readonly shape: Shape,
    private readonly send: Send,
  ) {}

  /** Travels with the calls of the same turn of the event loop, and those made while the server is busy. */
  call(values: Parameter[]): Promise<Row[]> {
    const rows = deferred<Row[]>();
    if (this.#waiting.push({ values, rows }) === 1) setImmediate(() => void this.#flush());
    return rows.promise;
  }

  async #flush(): Promise<void> {
    while (this.#waiting.length > 0 && this.#inFlight < MOST_IN_FLIGHT) {
      const calls = this.#waiting.splice(
        0,
        fitting(this.#waiting, (call) => sizeOf(call.values)),
      );
      const values = calls.map((call) => call.values);
      this.#inFlight++;
      try {
        const results =
          calls.length === 1
            ? [await this.send(this.shape.text, values[0]!)]
            : await sendTogether(this.send, this.shape, values);
        calls.forEach((call, index) => call.rows.resolve(results[index]!));
      } catch (error) {
        // The server has undone them all. One by one, a call that is refused or blocked troubles no other.
        const goAlone = calls.length > 1 && !(error instanceof ConnectionError);
        for (const call of calls) {
          if (goAlone) call.rows.resolve(this.send(this.shape.text, call.values));
          else call.rows.reject(error);
        }
      }
      this.#inFlight--;
    }
  }
}
