export type Metadata = Record<string, unknown>;

export interface EnqueueCall {
  readonly kind: "job" | "workflow";
  readonly name: string | undefined;
  /** Undefined for a message to a topic. */
  readonly queue: string | undefined;
  /** Add to this before calling `next`, and the run finds it there. */
  readonly metadata: Metadata;
}

export interface RunCall {
  readonly kind: "job" | "workflow";
  readonly id: string;
  readonly name: string;
  readonly queue: string;
  readonly attempt: number;
  readonly metadata: Metadata;
}

/** Each hook must call `next` and return what that gives. */
export interface Middleware {
  enqueue?<T>(call: EnqueueCall, next: () => Promise<T>): Promise<T>;
  /** Surrounds one attempt of a job, or one run of a workflow: from its claim until it settles or suspends. */
  run?<T>(call: RunCall, next: () => Promise<T>): Promise<T>;
}

type Hook<Call> = <T>(call: Call, next: () => Promise<T>) => Promise<T>;

/** The hooks of one kind. The first that was added is the outermost. */
export class Hooks<Call> {
  readonly #hooks: Hook<Call>[] = [];

  add(hook: Hook<Call> | undefined): void {
    if (hook) this.#hooks.push(hook);
  }

  around<T>(call: Call, action: () => Promise<T>, from = 0): Promise<T> {
    const hook = this.#hooks[from];
    return hook ? hook(call, () => this.around(call, action, from + 1)) : action();
  }
}
