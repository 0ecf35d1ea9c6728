// A workflow's calls, by position, and the order in which their outcomes reach it.
import type { Deferred } from "../async.js";
import { ReplayMismatchError } from "../errors.js";

export interface Outcome {
  status?: string | null | undefined;
  output?: unknown;
  error?: unknown;
  child_id?: string | null | undefined;
}

export interface RecordedStep extends Outcome {
  step_id: number;
  step_name: string;
}

/** One call on the context. */
export interface Call {
  readonly name: string;
  /** A graceful cancel can take the place of a step or a wait. A receive is a wait that consumes something. */
  readonly kind: "step" | "wait" | "receive" | "other";
  /** Does the work, if the history does not have its outcome. */
  readonly perform: (call: Call) => void;
  /** Makes the outcome a value for the workflow, or throws. */
  readonly read: (outcome: Outcome) => unknown;
  readonly result: Deferred<unknown>;
  position: number;
  state: "open" | "answered" | "abandoned";
  /** It has lost a race, and nothing else awaits it. */
  isLost: boolean;
}

export const mismatch = (message: string): Error => new ReplayMismatchError(message, { code: "QC006" });

export class History {
  nextPosition = 0;
  readonly #recorded = new Map<number, { step: RecordedStep; order: number }>();
  #nextOrder = 0;
  /** Outcomes that the workflow has asked for and not yet got, the earliest last once sorted. */
  readonly #ready: { call: Call; outcome: Outcome; order: number }[] = [];
  #isSorted = true;

  load(steps: readonly RecordedStep[]): void {
    steps.forEach((step, order) => this.#recorded.set(step.step_id, { step, order }));
    this.#nextOrder = steps.length;
  }

  at(position: number): RecordedStep | undefined {
    return this.#recorded.get(position)?.step;
  }

  /** The first recorded step that the workflow has not asked for. */
  firstUnused(): RecordedStep | undefined {
    return [...this.#recorded.values()].find(({ step }) => step.step_id >= this.nextPosition)?.step;
  }

  /** Gives the call the next position. True if the history has it. */
  place(call: Call): boolean {
    call.position = this.nextPosition++;
    const recorded = this.#recorded.get(call.position);
    if (!recorded) return false;
    const { step, order } = recorded;
    const isCancel = step.step_name === "capstan.cancel" && call.kind !== "other";
    if (step.step_name !== call.name && !isCancel) {
      throw mismatch(`step ${call.position} is "${call.name}", but the history has "${step.step_name}"`);
    }
    if (step.status !== "abandoned") this.answer(call, step, order);
    return true;
  }

  /** New outcomes must be given in the order of their commits. */
  answer(call: Call, outcome: Outcome, order = this.#nextOrder++): void {
    call.state = "answered";
    this.#isSorted &&= order < (this.#ready.at(-1)?.order ?? Infinity);
    this.#ready.push({ call, outcome, order });
  }

  takeReady(): { call: Call; outcome: Outcome } | undefined {
    if (!this.#isSorted) this.#ready.sort((a, b) => b.order - a.order);
    this.#isSorted = true;
    return this.#ready.pop();
  }
}
