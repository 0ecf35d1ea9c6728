// Enqueues one job for each address on the command line, and prints their ids.
import pg from "pg";

const client = new pg.Client();
await client.connect();
try {
  // Stringify payloads yourself: pg would send an array as a SQL array, and a string as bare text.
  const payloads = process.argv.slice(2).map((to) => JSON.stringify({ to }));
  const { rows } = await client.query("SELECT capstan.queue_enqueue_batch('emails', $1) AS id", [payloads]);
  for (const { id } of rows) console.log(id);
} finally {
  await client.end();
}
