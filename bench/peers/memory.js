// Megabytes of heap that one worker holds, after a collection, once it has run that many more jobs.
import { countOf, openCapstan } from "./common.js";

const BATCH = 1000;

/** @type {Record<string, import("./common.js").System>} */
export const systems = {
  async capstan({ url, client, payload }) {
    const app = openCapstan(url);
    let onJob = () => {};
    /** @type {import("pg-capstan").Task<unknown, void>} */
    const task = app.task("job", () => onJob());
    await app.worker({ concurrency: 100 }).start();
    return async (count) => {
      for (let left = count; left > 0; left -= BATCH) {
        let unhandled = BATCH;
        const handled = new Promise((resolve) => (onJob = () => void (--unhandled === 0 && resolve(undefined))));
        await Promise.all([task.enqueueMany(Array(BATCH).fill(payload)), handled]);
      }
      while ((await countOf(client, "capstan.jobs")) > 0);
      globalThis.gc?.();
      return process.memoryUsage().heapUsed / 2 ** 20;
    };
  },
};
