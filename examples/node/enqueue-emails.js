// Enqueues an email for each address on the command line, and prints the jobs' ids.
import { Capstan } from "pg-capstan";

const app = new Capstan();
const payloads = process.argv.slice(2).map((to) => ({ to }));
for (const job of await app.enqueueMany("emails", payloads, { queue: "emails" })) console.log(job.id);
await app.close();
