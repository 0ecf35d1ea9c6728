import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { newPage } from "./support/pages.js";
import {
  atEnd,
  cookieOf,
  eventually,
  http,
  newDashboard,
  newDatabase,
  PASSWORD,
  PROGRAM,
  ROOT,
  start,
} from "./support/site.js";

const db = await newDatabase();
const { link, url } = await newDashboard(db);
const session = cookieOf(await http(link));
const pause = (headers) => http(`${url}api/actions/queue_pause`, { headers, body: { calls: [{ queue: "q" }] } });

async function listening(server, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server.address().port;
}

test("the link's token becomes a cookie, and without it the API answers 401", async (t) => {
  assert.match(link, /^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{43}$/);
  const exchange = await http(link);
  assert.equal(exchange.headers.location, "./");
  assert.match(exchange.headers["set-cookie"][0], /HttpOnly; SameSite=Strict/);
  assert.equal((await http(`${url}?token=wrong`)).headers["set-cookie"], undefined);
  assert.equal((await http(`${url}api/queues`, { headers: session })).status, 200);
  for (const path of ["queues", "session", "download?of=payload&id=1", "jobs?queue=q"]) {
    assert.equal((await http(`${url}api/${path}`)).status, 401);
  }
  assert.equal((await pause({ cookie: `${session.cookie}x` })).status, 401);
  await (await newPage(t, url)).shows("Open the link that pg-capstan-dashboard printed");
});

test("requests from other sites and for other hosts are refused", async () => {
  const forgeries = [
    { origin: "https://other.example" },
    { origin: "null" },
    { origin: "http://127.0.0.1:1", "sec-fetch-site": "same-site" },
    { "content-type": "text/plain" },
    { host: "other.example" },
  ];
  for (const forged of forgeries)
    assert.equal((await pause({ ...session, ...forged })).status, 403, JSON.stringify(forged));
  assert.equal((await http(link, { headers: { host: "other.example" } })).status, 403);
  assert.deepEqual((await pause({ ...session, origin: new URL(url).origin })).json(), [true]);
});

test("pages and answers carry a strict policy, and answers are not cached", async () => {
  for (const path of ["", "api/queues", "api/nothing"]) {
    const { headers } = await http(url + path, { headers: session });
    assert.match(
      headers["content-security-policy"],
      /^default-src 'none'; script-src 'self'; .*frame-ancestors 'none'/,
    );
    assert.doesNotMatch(headers["content-security-policy"], /unsafe/);
    assert.equal(headers["cache-control"], path ? "no-store" : "no-cache");
  }
});

test("bad requests are answered with their cause", async () => {
  const cases = [
    ["jobs", undefined, 400, /queue is missing/],
    ["jobs?queue=q&after=nonsense", undefined, 400, /cursor|after/],
    ["jobs?queue=%00", undefined, 400, /0x00/],
    ["constructor", undefined, 404, /no resource/],
    ["actions/grant_access", { calls: [{}] }, 404, /no action/],
    ["actions/queue_pause", { calls: "all" }, 400, /calls must be/],
    ["actions/queue_pause", { calls: [{ colour: 1 }] }, 400, /colour/],
    ["actions/queue_enqueue", { calls: [{ queue: "q", payload: "{" }] }, 400, /json/],
  ];
  for (const [path, body, status, message] of cases) {
    const answer = await http(`${url}api/${path}`, { headers: session, body });
    assert.equal(answer.status, status, path);
    assert.match(answer.json().message, message);
  }
});

test("a wrong or unsafe command line is refused before anything listens", () => {
  const cases = [
    [["--host=dashboard.invalid"], /needs --sign-in/],
    [["--metrics", "--origin=https://ops.example"], /CAPSTAN_METRICS_TOKEN/],
    [["--origin=ops.example"], /must be a URL/],
    [["--port=high"], /--port/],
    [["--query-timeout=0"], /timeout/],
    [["dbname=shop"], /one URL/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = spawnSync(PROGRAM, args, { encoding: "utf8", timeout: 60_000 });
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});

test("many tabs share four connections, and a query that hangs times out", async () => {
  const own = await newDatabase();
  const other = await newDashboard(own, ["--query-timeout=1"]);
  const headers = cookieOf(await http(other.link));
  await Promise.all(Array.from({ length: 60 }, (_, n) => http(`${other.url}api/jobs?queue=q${n}`, { headers })));
  const connections =
    "SELECT count(*)::int FROM pg_stat_activity WHERE datname = $1 AND application_name = 'pg-capstan-dashboard'";
  assert.ok([1, 2, 3, 4].includes(await own.value(connections, own.name)));
  await own.run("BEGIN; LOCK capstan.workflow");
  const answer = await http(`${other.url}api/workflow?id=w`, { headers });
  await own.run("ROLLBACK");
  assert.deepEqual([answer.status, answer.json().kind], [504, "timeout"]);
});

test("a screen says when the extension, the database or the dashboard is away, and recovers by itself", async (t) => {
  const own = await newDatabase({ extension: false });
  const role = await own.role("owner");
  const sockets = new Set();
  const relay = createServer((socket) => {
    const server = connect(process.env.PGPORT, process.env.PGHOST);
    for (const it of [socket, server]) sockets.add(it.on("error", () => undefined));
    socket.pipe(server).pipe(socket);
  });
  const cut = () => (relay.close(), sockets.forEach((socket) => socket.destroy()));
  t.after(cut);
  const port = await listening(relay);
  const other = await newDashboard(own, [`postgresql://${role}:${PASSWORD}@127.0.0.1:${port}/${own.name}`]);
  const page = await newPage(t, other.link);
  await page.shows("Run CREATE EXTENSION pg_capstan");
  await own.run(`CREATE EXTENSION pg_capstan; SELECT capstan.grant_access('${role}', 'admin')`);
  await page.follow("Workers", page.getByRole("navigation", { name: "Screens" }));
  await page.shows("No workers");
  cut();
  await page.shows("The database cannot be reached");
  await own.run("SELECT capstan.worker_register('returned')");
  await listening(relay, port);
  await page.shows("returned");
  other.child.kill();
  await page.shows("The dashboard's server cannot be reached");
});

test("metrics are served only on request, and need the token if there is one", async () => {
  assert.equal((await http(`${url}metrics`)).status, 404);
  const own = await newDatabase();
  const metrics = `${(await newDashboard(own, ["--metrics"], { env: { CAPSTAN_METRICS_TOKEN: "secret" } })).url}metrics`;
  const headers = { authorization: "Bearer secret" };
  assert.equal((await http(metrics)).status, 401);
  assert.match((await http(metrics, { headers })).text, /^# HELP capstan_/);
  await own.run("DROP EXTENSION pg_capstan");
  assert.equal((await http(metrics, { headers })).status, 503);
});

test("Prometheus scrapes it with the example's configuration, and reads every name back", async () => {
  const own = await newDatabase();
  const names = ['say "hi"', "back\\slash\\", "two\nlines", "\\n", '"} 1\ncapstan_forged 1', "队列🙂", "x".repeat(255)];
  await own.run("SELECT capstan.queue_enqueue_batch(name, '{1,2,3}') FROM unnest($1::text[]) AS name", names);
  await own.run("SELECT capstan.refresh_queue_stats()");
  const env = { PGUSER: await own.role("prometheus", "monitor"), PGPASSWORD: PASSWORD };
  const { host } = new URL((await newDashboard(own, ["--metrics"], { env })).url);

  const folder = mkdtempSync(`${tmpdir()}/capstan-prometheus-`);
  atEnd(() => rmSync(folder, { recursive: true }));
  const example = `${ROOT}examples/prometheus`;
  const configuration = readFileSync(`${example}/prometheus.yml`, "utf8").replace("127.0.0.1:8400", host);
  assert.ok(configuration.includes(host));
  writeFileSync(
    `${folder}/prometheus.yml`,
    configuration.replace("15s", "3s").replace("alerts.yml", `${example}/alerts.yml`),
  );
  const probe = createServer();
  const address = `127.0.0.1:${await listening(probe)}`;
  await once(probe.close(), "close");
  start(
    "prometheus",
    [`--web.listen-address=${address}`, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"],
    { cwd: folder },
  );

  const query = new URLSearchParams({ query: 'capstan_entries{state="ready", kind="job"}' });
  const samples = await eventually(async () => {
    const answer = await http(`http://${address}/api/v1/query?${query}`).catch(() => undefined);
    return answer?.status === 200 && answer.json().data.result.length > 0 && answer.json().data.result;
  });
  assert.deepEqual(
    Object.fromEntries(samples.map((it) => [it.metric.queue, it.value[1]])),
    Object.fromEntries(names.map((name) => [name, "3"])),
  );
});
