import type { Core } from "../core.js";
import type { CallOptions } from "../database/connections.js";
import type { Views } from "../generated/api.js";

/** Jobs that are counted together. Add one with the option `batch: batch.name`. */
export class BatchHandle {
  readonly #core: Core;

  /** @internal */
  constructor(
    core: Core,
    readonly name: string,
  ) {
    this.#core = core;
  }

  /** Says that no more jobs will be added. The batch finishes when it is sealed and all of its jobs have ended. */
  async seal({ connection }: CallOptions = {}): Promise<void> {
    await this.#core.db.call("batch_seal", { batch: this.name }, { connection, repeatable: true });
  }

  async cancel({ connection }: CallOptions = {}): Promise<void> {
    await this.#core.db.call("batch_cancel", { batch: this.name }, { connection, repeatable: true });
  }

  /** The batch's row of the view `batches`. */
  async describe({ connection }: CallOptions = {}): Promise<Views["batches"] | undefined> {
    return (await this.#core.db.select("batches", { where: { batch: this.name } }, { connection }))[0];
  }
}
