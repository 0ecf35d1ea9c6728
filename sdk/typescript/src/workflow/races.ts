// Tells when a call has lost a `Promise.race`, so that a receive which nobody waits for takes no message.
//
// The language gives no notice of that, but two things can be seen on a promise. `await` and each of Promise's
// combinators read its `constructor`. And `race` passes the same fulfilment function to the `then` of every entrant,
// where `all` passes a different one to each.
import { ignore } from "../async.js";

/** Counts who wants the outcome of one call. */
export class Interest {
  #wanted = 0;
  #hasLost = false;

  constructor(private readonly onChange: (isLost: boolean) => void = ignore) {}

  gain(): void {
    this.#wanted++;
    if (!this.#hasLost) return;
    this.#hasLost = false;
    this.onChange(false);
  }

  drop(): void {
    if (--this.#wanted > 0 || this.#hasLost) return;
    this.#hasLost = true;
    this.onChange(true);
  }
}

type Handler = ((value: never) => unknown) | null | undefined;

interface Race {
  entrants: Interest[];
  /** False for `Promise.any`, which goes on after a rejection. */
  endsOnRejection: boolean;
  onRejected: Handler;
}

const INTEREST = Symbol("interest");
type Watched = Promise<unknown> & { [INTEREST]: Interest };

const races = new WeakMap<object, Race>();
let isInsideThen = false;
/** The promise whose `constructor` was read last. A combinator calls its `then` straight afterwards. */
let justRead: Promise<unknown> | undefined;

function nativeThen(promise: Promise<unknown>, onFulfilled: Handler, onRejected: Handler): Promise<unknown> {
  isInsideThen = true;
  try {
    return Promise.prototype.then.call(promise, onFulfilled as () => unknown, onRejected as () => unknown);
  } finally {
    isInsideThen = false;
  }
}

function enter(promise: Watched, onFulfilled: object, onRejected: Handler): void {
  const race = races.get(onFulfilled) ?? { entrants: [], endsOnRejection: true, onRejected };
  races.set(onFulfilled, race);
  race.entrants.push(promise[INTEREST]);
  race.endsOnRejection &&= race.onRejected === onRejected;
  const decide = () => {
    if (race.entrants.length > 1) for (const entrant of race.entrants.splice(0)) entrant.drop();
  };
  void nativeThen(promise, decide, () => race.endsOnRejection && decide());
}

const WATCHED = Object.create(Promise.prototype, {
  constructor: {
    get(this: Watched) {
      if (!isInsideThen) {
        this[INTEREST]?.gain();
        // eslint-disable-next-line @typescript-eslint/no-this-alias
        justRead = this;
      }
      return Promise;
    },
  },
  then: {
    value(this: Watched, onFulfilled: Handler, onRejected: Handler) {
      if (justRead === this && onFulfilled && onRejected) enter(this, onFulfilled, onRejected);
      justRead = undefined;
      return watched(nativeThen(this, onFulfilled, onRejected), this[INTEREST]);
    },
  },
}) as object;

/** The same promise. It, and those that `then` derives from it, report to `interest`. */
export function watched<T>(promise: Promise<T>, interest: Interest): Promise<T> {
  (promise as Watched)[INTEREST] = interest;
  return Object.setPrototypeOf(promise, WATCHED) as Promise<T>;
}

/** As `Promise.race`, but the losers are also told when the winner is a promise of the workflow's own. */
export function race<T extends readonly unknown[]>(branches: T): Promise<Awaited<T[number]>> {
  const isWatched = (branch: unknown) => branch instanceof Promise && INTEREST in branch;
  const entrants = branches.map((it) => (isWatched(it) ? it : watched((async () => it)(), new Interest())));
  return Promise.race(entrants) as Promise<Awaited<T[number]>>;
}
