// Works on the queue "emails" until SIGTERM.
import { Worker } from "./worker.js";

const worker = new Worker({ queue: "emails", concurrency: 20 }, async ({ payload }) => {
  if (!payload.to.includes("@")) throw new Error(`not an address: ${payload.to}`);
  console.log(`sent to ${payload.to}`);
});
worker.start();
process.once("SIGTERM", () => worker.stop());
