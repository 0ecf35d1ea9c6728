// An agent that streams its plan, waits for an approval, and researches side by side. Its first run is approved.
// Its second is cancelled, and cleans up.
import { setTimeout as sleep } from "node:timers/promises";
import { CancelledError, Capstan } from "pg-capstan";

const app = new Capstan();

/**
 * Stands in for a language model.
 * @param {string} answer
 * @param {AbortSignal} signal
 */
async function* model(answer, signal) {
  for (const token of answer.split(/(?= )/)) yield await sleep(20, token, { signal });
}

const research = app.workflow("research", (ctx, /** @type {string} */ topic) =>
  ctx.step("search", () => `notes on ${topic}`, { timeout: "1 minute" }),
);

const agent = app.workflow("agent", async (ctx, /** @type {string[]} */ topics) => {
  await ctx.step("plan", async ({ write, signal }) => {
    for await (const token of model(`I will look into ${topics.join(" and ")}.`, signal)) await write("plan", token);
  });
  await ctx.closeStream("plan");
  try {
    if (!(await ctx.receive("approval", { timeout: "2 days" }))) return [];
    return await ctx.all(await Promise.all(topics.map((topic) => ctx.start(research, topic))));
  } catch (error) {
    if (error instanceof CancelledError) await ctx.step("clean up", () => console.log("cleaned up"));
    throw error;
  }
});

/** @param {string[]} topics */
async function startAndShowPlan(topics) {
  const run = await agent.start(topics);
  for await (const { value, replacesFrom } of run.stream("plan")) {
    process.stdout.write(`${replacesFrom === undefined ? "" : "\n(again) "}${value}`);
  }
  console.log();
  return run;
}

await app.worker().start();

const approved = await startAndShowPlan(["tides", "winds"]);
await approved.send("approval", true);
console.log((await approved.result()).join(", "));

const cancelled = await startAndShowPlan(["sea monsters"]);
await cancelled.cancel({ graceful: true, children: true });
await cancelled.result().catch((error) => console.log(error.status));

await app.close();
