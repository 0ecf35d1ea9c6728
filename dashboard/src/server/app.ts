// The routes. Every page lies directly under the mount path and refers to the rest by relative URLs.
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { act } from "./actions.js";
import { loadAssets } from "./assets.js";
import type { Gate, Visitor } from "./gate.js";
import { checkHost, originsOf, refuseForgeries, strictHeaders } from "./guards.js";
import { bodyOf, chosen } from "./input.js";
import type { CommonOptions } from "./options.js";
import { Problem, toProblem } from "./problems.js";
import { READS } from "./reads/index.js";
import { wholeValue } from "./reads/values.js";

const PAGES = /^(queues?|jobs?|batch(es)?|workflows?|schedules?|workers)$/;
const LARGEST_BODY = 20 * 2 ** 20;
const LARGEST_ANONYMOUS_BODY = 8192;

const limitBody = (maxSize: number) =>
  bodyLimit({ maxSize, onError: () => new Problem("too_large", `the body is over ${maxSize} bytes`).toResponse() });

export function respondTo(error: unknown): Response {
  const problem = toProblem(error);
  if (problem.kind === "internal") console.error(error);
  return problem.toResponse();
}

/** Tabs that ask the same at once share one query, but never one that began before an action. */
class SharedReads {
  readonly #running = new WeakMap<object, Map<string, Promise<string>>>();

  get({ database, role }: Visitor, url: string, read: () => Promise<string>): Promise<string> {
    const running = this.#running.get(database) ?? new Map<string, Promise<string>>();
    this.#running.set(database, running);
    const key = JSON.stringify([role, url]);
    if (!running.has(key))
      running.set(
        key,
        read().finally(() => running.delete(key)),
      );
    return running.get(key)!;
  }

  forget({ database }: Visitor): void {
    this.#running.delete(database);
  }
}

export function createApp(gate: Gate, options: CommonOptions, path = ""): Hono {
  const origins = originsOf(options);
  const asset = loadAssets();
  const shared = new SharedReads();
  const app = new Hono().basePath(path);

  async function admit(context: Context): Promise<Visitor> {
    const visitor = await gate.admit(context);
    if (!visitor) throw new Problem("signed_out", "you are not signed in", gate.mode);
    return visitor;
  }

  app.onError(respondTo);
  app.use(strictHeaders, async (context, next) => {
    checkHost(context.req.raw, origins);
    await next();
    if (!context.res.headers.has("Cache-Control")) context.header("Cache-Control", "no-store");
  });
  app.use("/api/*", refuseForgeries(origins));
  app.use("/api/sign-in", limitBody(LARGEST_ANONYMOUS_BODY));
  gate.addRoutes?.(app);

  app.get("/api/session", async (context) => {
    const { user, readOnly, database, role } = await admit(context);
    const about = await database.transaction({ role }, (db) => READS.access(db));
    return context.json({ ...about, user, mode: gate.mode, readOnly: Boolean(options.readOnly || readOnly) });
  });
  app.get("/api/download", async (context) => {
    const { database, role } = await admit(context);
    const text = await database.transaction({ role }, (db) => wholeValue(db, context.req.query()));
    return context.body(text, 200, { "Content-Type": "application/json", "Content-Disposition": "attachment" });
  });
  app.get("/api/:name", async (context) => {
    const visitor = await admit(context);
    const read = chosen(READS, context.req.param("name"), "resource");
    const text = await shared.get(visitor, context.req.url, () =>
      visitor.database.transaction(visitor, async (db) => JSON.stringify(await read(db, context.req.query()))),
    );
    return context.body(text, 200, { "Content-Type": "application/json" });
  });
  app.post("/api/actions/:name", async (context) => {
    const visitor = await admit(context);
    let results: unknown[] = [];
    const refusal = await limitBody(LARGEST_BODY)(context, async () => {
      results = await act(options, visitor, context.req.param("name"), (await bodyOf(context)).calls);
    });
    shared.forget(visitor);
    return refusal ?? Response.json(results);
  });

  app.get("/assets/:name", (context) => asset(context, context.req.param("name")));
  app.get("*", (context) => {
    const { pathname, search } = new URL(context.req.url);
    if (pathname === path) return context.redirect(`./${path.split("/").at(-1)}/${search}`);
    const page = pathname.slice(path.length + 1);
    if (page !== "" && !PAGES.test(page)) throw new Problem("not_found", "there is no such page");
    return asset(context, "index.html");
  });
  return app;
}
