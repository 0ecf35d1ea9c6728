import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { serve } from "@hono/node-server";
import express from "express";
import fastify from "fastify";
import { Hono } from "hono";
import { createDashboard } from "../../dashboard/dist/server/index.js";
import { newPage } from "./support/pages.js";
import { atEnd, http, newDatabase } from "./support/site.js";

const db = await newDatabase();
const path = "/admin/jobs";
const address = { port: 0, host: "127.0.0.1" };
const viewer = await db.role("viewer", "viewer");
const PEOPLE = {
  ann: { user: "ann" },
  bob: { user: "bob", role: viewer },
  cy: { user: "cy", readOnly: true },
  di: { user: "di", role: undefined },
};

// Each host finds the person its own way, and the dashboard gets them from the host's own kind of request.
const HOSTS = {
  Express: {
    authenticate: (request) => request.person,
    listen: (dashboard) =>
      express()
        .use(express.json(), (request, _response, next) => ((request.person = PEOPLE[request.get("x-person")]), next()))
        .use(path, dashboard.express)
        .listen(address),
  },
  Fastify: {
    authenticate: (request) => request.person,
    async listen(dashboard) {
      const app = fastify().addHook(
        "onRequest",
        async (request) => void (request.person = PEOPLE[request.headers["x-person"]]),
      );
      await app.register(dashboard.fastify, { prefix: path }).listen(address);
      return app.server;
    },
  },
  Hono: {
    authenticate: async (context) => context.get("person"),
    listen(dashboard) {
      const app = new Hono().use(
        (context, next) => (context.set("person", PEOPLE[context.req.header("x-person")]), next()),
      );
      return serve({
        fetch: app.all(`${path}/*`, dashboard.hono).fetch,
        port: 0,
        hostname: address.host,
        overrideGlobalObjects: false,
      });
    },
  },
};

for (const [name, { authenticate, listen }] of Object.entries(HOSTS)) {
  test(`it works under a path in ${name}, for those whom the host lets in`, async (t) => {
    const log = [];
    const dashboard = createDashboard({
      path,
      authenticate,
      database: { database: db.name },
      origin: "https://ops.example",
      log: (it) => log.push(it),
    });
    const server = await listen(dashboard);
    if (!server.listening) await once(server, "listening");
    atEnd(() => (server.close(), server.closeAllConnections(), dashboard.close()));
    const url = `http://127.0.0.1:${server.address().port}${path}`;
    await db.run("SELECT capstan.queue_enqueue($1, '{}')", name);

    const page = await newPage(t, url, { extraHTTPHeaders: { "x-person": "ann" } });
    await page.follow("Queues", page.getByRole("navigation", { name: "Screens" }));
    await page.follow(name);
    await page.reload();
    await page.press("Pause");
    await page.shows(`${name} paused`);
    assert.deepEqual(
      log.map(({ user, action }) => [user, action]),
      [["ann", "queue_pause"]],
    );

    const statuses = async (headers) => [
      (await http(`${url}/api/queues`, { headers })).status,
      (
        await http(`${url}/api/actions/queue_resume`, {
          headers: { ...headers, "content-type": "application/vnd.pg-capstan+json" },
          body: { calls: [{ queue: name }] },
        })
      ).status,
    ];
    assert.deepEqual(await statuses({}), [401, 401]);
    assert.deepEqual(await statuses({ "x-person": "bob" }), [200, 403]);
    assert.deepEqual(await statuses({ "x-person": "cy" }), [200, 403]);
    assert.deepEqual(await statuses({ "x-person": "di" }), [401, 401]);
    assert.deepEqual(await statuses({ "x-person": "ann", host: "other.example" }), [403, 403]);
    assert.deepEqual(
      await statuses({ "x-person": "ann", host: "ops.example", origin: "https://ops.example" }),
      [200, 200],
    );
  });
}

test("it cannot be mounted without authentication", () => {
  assert.throws(() => createDashboard({ path }), /needs authenticate/);
});
