// The order of things within one run of a workflow.
//
// The workflow gets one outcome at a time, and runs until it awaits again before it gets the next. Only when it has
// had them all does the next call go to the server, and calls that record go one after another. So a replay meets the
// outcomes in the order of the first run, whatever the timing of either.
//
// A run that must end early is not unwound by an exception, which the workflow's own catch and finally blocks would
// see. Its promises are left pending, and the garbage collector takes them.
import { nextTick } from "node:process";
import { setImmediate } from "node:timers/promises";
import { atMost, type Deferred, deferred, ignore, LazyAbort, never } from "../async.js";
import type { FunctionName } from "../database/database.js";
import { sqlstateOf } from "../database/faults.js";
import { fitting } from "../database/sharing.js";
import { CancelledError, LeaseLostError, Snooze, StoppedError, WrongStateError } from "../errors.js";
import type { Arguments, Results } from "../generated/api.js";
import { JsonText } from "../values.js";
import type { Host } from "../worker/work.js";
import { type Call, History, mismatch, type Outcome } from "./history.js";
import { Interest, watched } from "./races.js";

export type Ending = { output: unknown } | { error: unknown } | { continueWith: JsonText | undefined };

/** Why the scheduler has returned. An interruption is the runner's own business, and never reaches the workflow. */
export type Halt = Ending | { interruption: unknown } | "suspended" | "replayed";

export type Ask = (position: number) => Promise<{ status: string | null; value: unknown }>;

/** A call that others of its shape may join, since the server makes them in order and repeating them changes nothing. */
interface Joinable {
  name: "workflow_record_step" | "workflow_start";
  args: Record<string, unknown>;
  done: (result: unknown) => void;
}

type Turn = Joinable | (() => Promise<void> | void);

// A wait that ends within this time is not worth a replay.
const LINGER_MS = 1000;
// How often waits are looked at while a step keeps the run from suspending.
const POLL_MS = 200;

// A long replay lets heartbeats through after this many outcomes.
const OUTCOMES_IN_A_ROW = 1000;

/** Calls back when no promise callback is left to run: a tick that is asked for from one comes after them all. */
const afterMicrotasks = (callback: () => void) => void Promise.resolve(callback).then(nextTick);

const shapeId = ({ name, args }: Joinable) =>
  name +
  Object.keys(args)
    .filter((key) => args[key] !== undefined)
    .join();
const sizeOf = ({ args }: Joinable) =>
  Object.values(args).reduce((sum: number, it) => sum + (it instanceof JsonText ? it.text.length : 0), 0);

function countJoinable(first: Joinable, turns: Turn[]): number {
  const id = shapeId(first);
  return fitting(turns, (turn) => (typeof turn !== "function" && shapeId(turn) === id ? sizeOf(turn) : Infinity));
}

export class Scheduler {
  readonly history = new History();
  stopped: StoppedError | undefined;
  /** How to stop each step that is running. */
  readonly onStop = new Set<(error: StoppedError) => void>();
  /** Ends the steps' pauses between tries. */
  readonly leaving = new LazyAbort<true>();
  hasRecorded = false;
  isSuspending = false;
  #turns: Turn[] = [];
  readonly #running = new Set<Call>();
  /** The waits that have no outcome yet. `due` is when the server's deadline will have passed. */
  readonly #waits = new Map<Call, { ask: Ask; afterMs: number; due?: number }>();
  readonly #losers: Call[] = [];
  /** Abandoned waits that may yet keep the run from suspending. */
  readonly #mayBeRegistered: number[] = [];
  #ending: Ending | undefined;
  #interruption: { interruption: unknown } | undefined;
  #isWorkflowsTurn = false;
  #owesCancel = false;
  #lookedAt = 0;
  #changed: Deferred<void> | undefined;

  /** Without a host it only replays. */
  constructor(
    readonly host: Host | undefined,
    readonly lease: string,
    public cancelPending: boolean,
  ) {}

  /** Takes the next position, and resolves when the workflow may have the outcome. */
  request<T>(name: string, kind: Call["kind"], perform: Call["perform"], read: (outcome: Outcome) => T): Promise<T> {
    this.refuseInsideStep(name);
    const call: Call = { name, kind, perform, read, result: deferred(), position: -1, state: "open", isLost: false };
    // The workflow may await other things before it looks at this one.
    call.result.promise.catch(ignore);
    this.#place(call);
    return watched(call.result.promise as Promise<T>, new Interest((isLost) => this.#noteInterest(call, isLost)));
  }

  wait<T>(name: string, afterMs: number, ask: Ask, read: (outcome: Outcome) => T): Promise<T> {
    const perform = (call: Call) => {
      this.#waits.set(call, { ask, afterMs });
      this.#turns.push(() => this.#ask(call));
    };
    return this.request(name, name === "capstan.recv" ? "receive" : "wait", perform, read);
  }

  /** The workflow's own code runs only in answer to an outcome. At any other time, the caller is a step's body. */
  refuseInsideStep(name: string): void {
    if (this.#isWorkflowsTurn || this.onStop.size === 0) return;
    const where = "inside a step, or after awaiting something that is not of the context";
    throw new TypeError(`"${name}" is called ${where}, so a replay would not reach it at the same point`);
  }

  call<Name extends FunctionName>(name: Name, args: Omit<Arguments[Name], "lease">): Promise<Results[Name]> {
    const { core, policy } = this.host!;
    return core.db.call(name, { lease: this.lease, ...args } as Arguments[Name], policy);
  }

  /** Runs the body when no other call of this run is at the server. */
  inTurn(body: () => Promise<void>): void {
    this.#push(body);
  }

  /** Resolves once the call is made. `done` runs before any later call is. */
  join<Name extends Joinable["name"]>(name: Name, args: Arguments[Name], done: (result: Results[Name]) => void) {
    return new Promise<void>((resolve) => {
      this.#push({ name, args, done: (result) => resolve(done(result as Results[Name])) });
    });
  }

  answer(call: Call, outcome: Outcome): void {
    this.hasRecorded = true;
    this.history.answer(call, outcome);
  }

  /** Starts work that goes on beside the workflow, once the replay has caught up. An error interrupts the run. */
  launch(call: Call, work: () => Promise<void>): void {
    this.#push(async () => {
      if (this.#ending && call.isLost) return;
      if (this.leaving.reason) return this.interrupt(new Snooze(0));
      if (call.kind === "step" && this.cancelPending && (await this.#takesCancel(call))) return;
      this.#running.add(call);
      const leave = () => {
        this.#running.delete(call);
        this.#notify();
      };
      work().then(leave, (error: unknown) => {
        this.interrupt(error);
        leave();
      });
    });
  }

  end(ending: Ending): Promise<never> {
    this.#ending ??= ending;
    this.#notify();
    return never();
  }

  /** The steps that are running may finish and be recorded, and no other begins. */
  interrupt(interruption: unknown): void {
    this.#interruption ??= { interruption };
    this.leaving.abort(true);
    this.#notify();
  }

  drain(): void {
    this.leaving.abort(true);
    this.#notify();
  }

  stop(error: StoppedError): void {
    this.stopped ??= error;
    for (const stop of this.onStop) stop(error);
    this.#interruption = { interruption: error };
    this.drain();
  }

  async run(workflow: () => Promise<unknown>): Promise<Halt> {
    try {
      await this.#letWorkflowRun(() => {
        workflow().then(
          (output) => void this.end({ output }),
          (error: unknown) => void this.end({ error }),
        );
      });
      for (let count = 1; ; count++) {
        const halt = await this.#advance();
        if (halt) return halt;
        if (count % OUTCOMES_IN_A_ROW === 0) await setImmediate();
      }
    } catch (interruption) {
      if (interruption instanceof LeaseLostError) this.stop(new StoppedError("lease_lost"));
      return { interruption };
    } finally {
      this.#turns = [];
      this.#interruption ??= { interruption: undefined };
      if (this.#running.size > 0) this.stop(this.stopped ?? new StoppedError("cancelled"));
    }
  }

  #letWorkflowRun(resume: () => void): Promise<void> {
    this.#isWorkflowsTurn = true;
    resume();
    return new Promise((resolve) => {
      afterMicrotasks(() => {
        this.#isWorkflowsTurn = false;
        resolve();
      });
    });
  }

  #advance(): Halt | Promise<Halt | void> {
    if (this.stopped) return { interruption: this.stopped };
    const isOver = this.#interruption ?? this.#ending;
    if (!isOver) {
      for (const call of this.#losers.splice(0)) if (call.isLost && call.state === "open") this.#abandon(call);
      const ready = this.history.takeReady();
      if (ready) return this.#letWorkflowRun(() => this.#deliver(ready.call, ready.outcome));
    }
    if (!this.host) return isOver ?? "replayed";
    if (this.#turns.length > 0) return this.#takeTurn();
    if (!isOver) return this.#waits.size > 0 ? this.#idle() : this.#change();
    for (const call of this.#running) if (!call.isLost) return this.#change();
    return isOver;
  }

  #place(call: Call): void {
    if (this.#ending || this.#interruption) return;
    try {
      const isRecorded = this.history.place(call);
      if (this.#owesCancel && call.kind !== "other" && call.state === "open") {
        this.#owesCancel = false;
        this.history.answer(call, { status: "cancelled" }, -1);
      } else if (!isRecorded) {
        call.perform(call);
      } else if (call.state === "open") {
        // It was abandoned, and will be again when the race that it lost is replayed.
        this.#waits.set(call, { ask: () => Promise.reject(abandonedTooSoon(call)), afterMs: Infinity });
      }
    } catch (error) {
      this.interrupt(error);
    }
    this.#notify();
  }

  #deliver(call: Call, outcome: Outcome): void {
    try {
      if (outcome.status !== "cancelled") return call.result.resolve(call.read(outcome));
      if (call.isLost) this.#passCancelOn();
      throw new CancelledError("the workflow was cancelled");
    } catch (error) {
      call.result.reject(error);
    }
  }

  /** The server tells of a cancel once. If that is at a call which nobody awaits, another raises it. */
  #passCancelOn(): void {
    const call = [...this.#waits.keys()].find((it) => !it.isLost);
    if (!call) return void (this.#owesCancel = true);
    this.#abandon(call);
    this.history.answer(call, { status: "cancelled" }, -1);
  }

  #noteInterest(call: Call, isLost: boolean): void {
    call.isLost = isLost;
    if (isLost && call.kind === "receive") this.#losers.push(call);
    if (isLost || call.state !== "abandoned") return;
    // The workflow awaits it after all, as a loop that reminds until it gets an answer does.
    call.state = "open";
    this.#place(call);
  }

  #abandon(call: Call): void {
    const { position } = call;
    call.state = "abandoned";
    this.#waits.delete(call);
    if (this.history.at(position)) return;
    // During a replay an earlier run has nearly always dealt with it.
    if (this.hasRecorded) this.#turns.unshift(() => this.#unregister(position));
    else this.#mayBeRegistered.push(position);
  }

  async #unregister(position: number): Promise<void> {
    await this.call("workflow_abandon_wait", { step_id: position }).catch((error: unknown) => {
      if (!(error instanceof WrongStateError)) throw error; // It lost before the server had heard of it.
    });
  }

  async #takesCancel(call: Call): Promise<boolean> {
    if (!(await this.call("workflow_check_cancel", { step_id: call.position }))) return false;
    this.cancelPending = false;
    this.answer(call, { status: "cancelled" });
    return true;
  }

  async #ask(call: Call): Promise<void> {
    const wait = this.#waits.get(call);
    if (!wait || this.#ending || this.#interruption) return;
    if (call.isLost && this.history.at(call.position)) return void this.#waits.delete(call);
    const { status, value } = await wait.ask(call.position);
    this.#lookedAt = performance.now();
    wait.due ??= this.#lookedAt + wait.afterMs + 1;
    if (status === "pending") return;
    this.#waits.delete(call);
    this.answer(call, { status, output: value });
  }

  #lookAgain(): void {
    const calls = [...this.#waits.keys()].sort((a, b) => Number(a.isLost) - Number(b.isLost));
    for (const call of calls) this.#turns.push(() => this.#ask(call));
    this.#lookedAt = performance.now();
  }

  /** Nothing is ready: sleeps until something may be, or suspends. */
  async #idle(): Promise<Halt | void> {
    let soonest = Infinity;
    let isWaiting = false;
    for (const [call, { due }] of this.#waits) {
      if (due === undefined) return void this.#turns.push(() => this.#ask(call));
      if (due > this.#lookedAt && !call.isLost) soonest = Math.min(soonest, due);
      isWaiting ||= !call.isLost;
    }
    if (!isWaiting) return this.#change();
    const now = performance.now();
    const lingers = soonest - now <= LINGER_MS && !this.host!.skip && !this.leaving.reason;
    if (this.#running.size > 0 || lingers) {
      const nextLook = Math.min(soonest, this.#lookedAt + POLL_MS);
      return nextLook > now ? atMost(Math.ceil(nextLook - now), this.#change()) : this.#lookAgain();
    }
    this.isSuspending = true;
    if (await this.call("workflow_suspend", {})) return "suspended";
    this.isSuspending = false;
    for (const position of this.#mayBeRegistered.splice(0)) await this.#unregister(position);
    this.#lookAgain();
  }

  async #takeTurn(): Promise<void> {
    const first = this.#turns[0]!;
    if (typeof first === "function") {
      this.#turns.shift();
      return first();
    }
    const turns = this.#turns.splice(0, this.#turns.length > 1 ? countJoinable(first, this.#turns) : 1) as Joinable[];
    const { core, policy } = this.host!;
    if (turns.length > 1) {
      const calls = turns.map((turn) => turn.args as Arguments[Joinable["name"]]);
      // After a refusal they go one by one, so that those before the refused one are kept.
      const results = await core.db.callInOrder(first.name, calls, policy).catch((error: unknown) => {
        if (!sqlstateOf(error)) throw error;
      });
      if (results) return turns.forEach((turn, index) => turn.done(results[index]));
    }
    for (const turn of turns)
      turn.done(await core.db.call(turn.name, turn.args as Arguments[Joinable["name"]], policy));
  }

  #push(turn: Turn): void {
    this.#turns.push(turn);
    this.#notify();
  }

  /** Resolves after the next change, once the code that made it has run on as far as it can. */
  #change(): Promise<void> {
    return (this.#changed ??= deferred()).promise;
  }

  #notify(): void {
    if (this.#changed) afterMicrotasks(this.#changed.resolve);
    this.#changed = undefined;
  }
}

const abandonedTooSoon = ({ position, name }: Call) =>
  mismatch(`step ${position}, "${name}", lost a race in the history, but is awaited now`);
