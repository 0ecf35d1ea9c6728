// Works on the queue "emails" until SIGTERM.
import { Capstan } from "pg-capstan";

const app = new Capstan();

// Named like its queue, so it also gets the jobs that have no name.
app.task({ name: "emails", queue: "emails" }, (/** @type {{ to: string }} */ { to }) => {
  if (!to.includes("@")) throw new Error(`not an address: ${to}`);
  console.log(`sent to ${to}`);
});

await app.worker({ concurrency: 20 }).serve();
await app.close();
