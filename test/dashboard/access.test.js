import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { assertAccessible, newPage } from "./support/pages.js";
import { newScene } from "./support/scene.js";
import { cookieOf, eventually, http, newDashboard, PASSWORD } from "./support/site.js";

const db = await newScene();
const { url, log } = await newDashboard(db, ["--sign-in"]);

const signIn = (role, password = PASSWORD, to = url) => http(`${to}api/sign-in`, { body: { role, password } });
const pause = (queue, headers) => http(`${url}api/actions/queue_pause`, { headers, body: { calls: [{ queue }] } });
const menuOf = (page) => page.getByRole("navigation", { name: "Screens" }).getByRole("link").allInnerTexts();

async function signedIn(t, role) {
  const page = await newPage(t, url);
  await page.type({ role, password: PASSWORD }, page);
  await page.press("Sign in");
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  return page;
}

test("a wrong password is refused, a right one leads to the page that was asked for, and signing out ends it", async (t) => {
  const role = await db.role("ann", "admin");
  const page = await newPage(t, `${url}queue?name=feed`);
  await page.type({ role, password: "wrong" }, page);
  await page.press("Sign in");
  await page.shows("refused this role and password");
  await assertAccessible(page);
  await page.type({ password: PASSWORD }, page);
  await page.press("Sign in");
  await page.press("Pause");
  assert.equal((await eventually(() => log().find((it) => it.action === "queue_pause"))).user, role);
  assert.doesNotMatch(JSON.stringify(log()), new RegExp(PASSWORD));
  const [{ name, value }] = await page.context().cookies();
  await page.press("Sign out");
  await page.shows("Sign in with your PostgreSQL role");
  assert.equal((await http(`${url}api/queues`, { headers: { cookie: `${name}=${value}` } })).status, 401);
});

test("a monitor is offered no payload and no action, and gets none", async (t) => {
  const role = await db.role("monitor", "monitor");
  const page = await signedIn(t, role);
  assert.deepEqual(await menuOf(page), ["Overview", "Queues", "Batches", "Workers"]);
  for (const [path, text] of [
    ["./", "exports is stuck"],
    ["queue?name=mail", "acme"],
    ["workers", "Work in mail"],
    ["batch?name=launch", "2 of 5"],
    ["job?id=1", "needs the level viewer"],
  ]) {
    await page.goto(path);
    await page.shows(text);
    assert.deepEqual(await page.buttons(), path === "workers" ? ["Search"] : []);
  }
  const headers = cookieOf(await signIn(role));
  for (const path of ["job?id=1", "jobs?queue=mail", "download?of=payload&id=1", "workflow?id=order-1"]) {
    assert.equal((await http(`${url}api/${path}`, { headers })).status, 403, path);
  }
  assert.equal((await pause("mail", headers)).status, 403);
});

test("a viewer reads every screen and is offered no action", async (t) => {
  const page = await signedIn(t, await db.role("viewer", "viewer"));
  const screens = {
    "./": "Throughput",
    "job?id=1": '"n"',
    "jobs?queue=mail&state=failures": "no such host",
    "workflow?id=ship-1": "No steps",
    schedules: "nightly",
    "schedule?name=nightly": "Next ticks",
    workers: "3 jobs in mail",
  };
  for (const [path, text] of Object.entries(screens)) {
    await page.goto(path);
    await page.shows(text);
    assert.deepEqual(
      (await page.buttons()).filter((it) => it !== "Search"),
      [],
      path,
    );
  }
});

test("an admin of some queues sees and changes only those", async (t) => {
  const role = await db.role("mailer", "admin", ["ma*"]);
  const page = await signedIn(t, role);
  await page.shows("mail has failures");
  assert.doesNotMatch(await page.getByRole("main").innerText(), /exports/);
  await page.goto("queues");
  await page.shows("1 queue.");
  await page.follow("mail");
  await page.getByRole("button", { name: "Configure" }).waitFor();
  await page.goto("workers");
  await page.shows("3 jobs in mail");
  await page.goto("queue?name=exports");
  await page.shows("You may not see or do this");
  await page.goto("workflow?id=order-1");
  await page.shows("Not found");
  assert.equal((await pause("exports", cookieOf(await signIn(role)))).status, 403);
});

test("a role without a level is told which grant it lacks", async (t) => {
  const role = await db.role("nobody");
  await (await signedIn(t, role)).shows(`SELECT capstan.grant_access('${role}', 'monitor')`);
});

test("the process's own credentials let nobody in", async () => {
  assert.equal((await signIn(process.env.PGUSER, "")).status, 400);
  assert.equal((await signIn(process.env.PGUSER, "wrong")).status, 401);
  assert.equal((await http(`${url}api/queues`)).status, 401);
});

test("a session ends once its role may no longer log in", async () => {
  const role = await db.role("leaver", "admin");
  const headers = cookieOf(await signIn(role));
  assert.equal((await http(`${url}api/queues`, { headers })).status, 200);
  await db.run(`ALTER ROLE ${role} NOLOGIN`);
  await db.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", role);
  await eventually(async () => (await http(`${url}api/queues`, { headers })).status === 401);
});

test("repeated wrong passwords are held off", async () => {
  const role = await db.role("forgetful", "admin");
  const statuses = [];
  while (statuses.length < 25 && !statuses.includes(429)) statuses.push((await signIn(role, "wrong")).status);
  assert.deepEqual([statuses[0], statuses.at(-1)], [401, 429]);
});

test("a server that asks for no password lets nobody in", async (t) => {
  const authenticationOkAndReady = Buffer.from("5200000008000000005a0000000549", "hex");
  const trusting = createServer((socket) => socket.once("data", () => socket.write(authenticationOkAndReady)).resume());
  await once(trusting.listen(0, "127.0.0.1"), "listening");
  t.after(() => trusting.close());
  const other = await newDashboard(db, ["--sign-in"], { env: { PGPORT: trusting.address().port } });
  const answer = await signIn("postgres", "anything", other.url);
  assert.equal(answer.status, 403);
  assert.match(answer.json().hint, /pg_hba/);
});

test("read-only offers no action and accepts none", async (t) => {
  const other = await newDashboard(db, ["--read-only"]);
  const page = await newPage(t, other.link);
  await page.goto("queue?name=mail");
  await page.shows("acme");
  assert.deepEqual(await page.buttons(), []);
  const request = { headers: cookieOf(await http(other.link)), body: { calls: [{ queue: "mail" }] } };
  assert.equal((await http(`${other.url}api/actions/queue_pause`, request)).status, 403);
});
