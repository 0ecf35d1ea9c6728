// Usage: node main.js WORKLOAD SYSTEM URL PAYLOAD OPTIONS. Reads a count on each line, runs a trial of
// that size, and prints its figure.
import { createInterface } from "node:readline";
import pg from "pg";

const [workload, system, url, payload, options] = process.argv.slice(2);
const client = new pg.Client(url);
await client.connect();

/** @type {{ systems: Record<string, import("./common.js").System> }} */
const { systems } = await import(`./${workload}.js`);
const trial = await systems[system]({ url, client, payload: JSON.parse(payload), ...JSON.parse(options) });

for await (const line of createInterface({ input: process.stdin })) console.log(await trial(Number(line)));
process.exit();
