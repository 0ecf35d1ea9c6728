import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Worker } from "../worker/worker.js";

/** Answers any request with 200 while the worker is healthy, and otherwise with 503. */
export async function serveHealth(worker: Worker, port: number, host: string): Promise<Server> {
  const server = createServer((_request, response) => {
    response.writeHead(worker.isHealthy ? 200 : 503, { "content-type": "application/json" });
    response.end(JSON.stringify({ healthy: worker.isHealthy, running: worker.running }));
  });
  await once(server.listen(port, host), "listening");
  return server;
}
