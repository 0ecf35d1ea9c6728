// Five-step workflows a second, each begun, run and awaited in this process.
import assert from "node:assert/strict";
import { countOf, inParallel, openCapstan, secondsFor } from "./common.js";

const STEPS = ["one", "two", "three", "four", "five"];
const IN_FLIGHT = 128;

/** @type {(step: (name: string, body: () => Promise<number>) => Promise<number>) => Promise<number>} */
async function fiveSteps(step) {
  let total = 0;
  for (const name of STEPS) total = await step(name, async () => total + 1);
  return total;
}

/**
 * @param {import("./common.js").Setting} setting
 * @param {(input: unknown) => Promise<number>} run
 * @param {{ succeeded: string, steps: string }} rows
 * @returns {import("./common.js").Trial}
 */
function timed({ client, payload }, run, rows) {
  let total = 0;
  return async (count) => {
    let left = count;
    const seconds = await secondsFor(() =>
      inParallel(IN_FLIGHT, async () => {
        while (left-- > 0) assert.equal(await run(payload), STEPS.length);
      }),
    );
    total += count;
    assert.equal(await countOf(client, rows.succeeded), total, "succeeded workflows");
    assert.equal(await countOf(client, rows.steps), total * STEPS.length, "recorded steps");
    return count / seconds;
  };
}

/** @type {Record<string, import("./common.js").System>} */
export const systems = {
  async capstan(setting) {
    const app = openCapstan(setting.url);
    /** @type {import("pg-capstan").Workflow<unknown, number>} */
    const five = app.workflow("five", (context) => fiveSteps((name, body) => context.step(name, body)));
    await app.worker({ concurrency: 2 * IN_FLIGHT }).start();
    return timed(setting, (input) => five.run(input), {
      succeeded: "capstan.workflows WHERE status = 'succeeded'",
      steps: "capstan.workflow_steps",
    });
  },

  // A direct call, with no queue and no tracing, is its quickest way to run a workflow.
  async DBOS(setting) {
    const { DBOS } = await import("@dbos-inc/dbos-sdk");
    /** @type {(input: unknown) => Promise<number>} */
    const body = () => fiveSteps((name, step) => DBOS.runStep(step, { name }));
    const five = DBOS.registerWorkflow(body, { name: "five" });
    DBOS.setConfig({
      name: "bench",
      systemDatabaseUrl: setting.url,
      systemDatabasePoolSize: 10,
      enableOTLP: false,
      tracingEnabled: false,
      logLevel: "error",
    });
    await DBOS.launch();
    return timed(setting, five, {
      succeeded: "dbos.workflow_status WHERE status = 'SUCCESS'",
      steps: "dbos.operation_outputs",
    });
  },
};
