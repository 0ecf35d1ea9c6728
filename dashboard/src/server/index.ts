// The dashboard as a part of another application, behind that application's authentication.
import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "./app.js";
import { Database, settingsOf } from "./database.js";
import type { Gate } from "./gate.js";
import type { DashboardOptions } from "./options.js";

export type { DashboardOptions, Identity, LoggedAction } from "./options.js";

interface FastifyScope {
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, body: unknown, done: (error: null) => void) => void,
  ): void;
  all(path: string, handle: (request: { raw: IncomingMessage }, reply: FastifyReply) => Promise<void>): void;
}

interface FastifyReply {
  raw: ServerResponse;
  hijack(): void;
}

export interface Dashboard {
  /** `app.use(path, dashboard.express)` */
  express(request: IncomingMessage & { originalUrl: string }, response: ServerResponse): Promise<void>;
  /** `app.register(dashboard.fastify, { prefix: path })` */
  fastify(scope: object): Promise<void>;
  /** `app.all(path + "/*", dashboard.hono)` */
  hono(context: { req: { raw: Request } }): Promise<Response>;
  /** Closes its connections. */
  close(): Promise<void>;
}

export function createDashboard<HostRequest>(options: DashboardOptions<HostRequest>): Dashboard {
  if (typeof options?.authenticate !== "function") {
    throw new TypeError("createDashboard needs authenticate, a function that says who is making a request");
  }
  if (typeof options.path !== "string" || !/^(\/[\w.~-]+)*\/?$/.test(options.path)) {
    throw new TypeError('createDashboard needs the path under which it is mounted, such as "/admin/jobs"');
  }
  const database = new Database(settingsOf(options), options.queryTimeout);
  const gate: Gate = {
    mode: "host",
    async admit(context) {
      const identity = await options.authenticate((context.env as { host: HostRequest }).host);
      if (!identity) return undefined;
      const { user, role, readOnly } = identity;
      if (typeof user !== "string" || !user) throw new TypeError("authenticate must return { user } or nothing");
      // A look-up that found no role must not end in the rights of the role that connects.
      if ("role" in identity && typeof role !== "string") return undefined;
      return { user, role, readOnly, database };
    },
    close: () => database.close(),
  };
  const app = createApp(gate, options, options.path.replace(/\/$/, ""));
  const listenerFor = (host: unknown) =>
    getRequestListener((request) => app.fetch(request, { host }), { overrideGlobalObjects: false });

  return {
    express(request, response) {
      request.url = request.originalUrl;
      return listenerFor(request)(request, response);
    },
    async fastify(instance) {
      const scope = instance as FastifyScope;
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser("*", (_request, _body, done) => done(null));
      for (const route of ["/", "/*"]) {
        scope.all(route, (request, reply) => {
          reply.hijack();
          return listenerFor(request)(request.raw, reply.raw);
        });
      }
    },
    hono: async (context) => app.fetch(context.req.raw, { host: context }),
    close: () => gate.close(),
  };
}
