// For a team: each person's queries run on connections made with their own role and password, kept only in memory.
import { getConnInfo } from "@hono/node-server/conninfo";
import type { Context, Hono } from "hono";
import pg from "pg";
import { newSecret, type SessionCookie } from "./cookies.js";
import { Database, settingsOf } from "./database.js";
import type { Gate, Visitor } from "./gate.js";
import { digest } from "./guards.js";
import { bodyOf } from "./input.js";
import { logAction } from "./log.js";
import type { CommonOptions } from "./options.js";
import { databaseDown, messageOf, Problem, sqlstateOf } from "./problems.js";

const SESSION_LIFE = 12 * 3600_000;
const TRIES_A_MINUTE = 10;
const MOST_SIGNING_IN = 8;

class RoleDatabase extends Database {
  isRefused = false;

  protected override refusedLogin(error: unknown): Problem {
    this.isRefused = true;
    return new Problem("signed_out", messageOf(error));
  }
}

interface Session extends Visitor {
  database: RoleDatabase;
  login: string;
  expiry: NodeJS.Timeout;
}

export class RoleGate implements Gate {
  readonly mode = "role";
  readonly #settings: pg.PoolConfig;
  readonly #sessions = new Map<string, Session>();
  readonly #tries = new Map<string, number>();
  readonly #forgetting = setInterval(() => this.#tries.clear(), 60_000).unref();
  #signingIn = 0;

  constructor(
    private readonly options: CommonOptions,
    private readonly cookie: SessionCookie,
  ) {
    const settings = settingsOf(options);
    // Without a name, each role would land in the database that is named like it.
    this.#settings = { ...settings, database: new pg.Client(settings).database };
  }

  admit(context: Context): Visitor | undefined {
    const session = this.#sessions.get(this.cookie.get(context) ?? "");
    return session?.database.isRefused ? undefined : session;
  }

  addRoutes(app: Hono): void {
    app.post("/api/sign-in", async (context) => {
      const { role, password } = await bodyOf(context);
      if (typeof role !== "string" || typeof password !== "string" || !/^[^\0]{1,63}$/.test(role) || !password) {
        throw new Problem("invalid", "give a role and its password");
      }
      try {
        await this.#limited(`${getConnInfo(context).remote.address} ${role}`, () => this.#verify(role, password));
      } catch (error) {
        logAction(this.options, { user: role, action: "sign_in", error: messageOf(Object(error).cause ?? error) });
        throw error;
      }
      logAction(this.options, { user: role, action: "sign_in" });
      this.cookie.set(context, this.#open(role, password));
      return context.json({});
    });
    app.post("/api/sign-out", async (context) => {
      await this.#end(this.cookie.get(context) ?? "");
      this.cookie.delete(context);
      return context.json({});
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#forgetting);
    await Promise.all([...this.#sessions.keys()].map((id) => this.#end(id)));
  }

  async #limited(source: string, verify: () => Promise<void>): Promise<void> {
    const tries = this.#tries.get(source) ?? 0;
    if (tries >= TRIES_A_MINUTE || this.#signingIn >= MOST_SIGNING_IN) {
      throw new Problem("too_many", "too many tries to sign in", "Wait for a minute.");
    }
    this.#tries.set(source, tries + 1);
    this.#signingIn++;
    await verify().finally(() => this.#signingIn--);
    this.#tries.delete(source);
  }

  async #verify(user: string, password: string): Promise<void> {
    let wasAsked = false;
    const answer = () => ((wasAsked = true), password);
    const client = new pg.Client({ ...this.#settings, user, password: answer, connectionTimeoutMillis: 10_000 });
    client.on("error", () => undefined);
    try {
      await client.connect();
    } catch (cause) {
      if (!/^(28|42501)/.test(sqlstateOf(cause))) throw databaseDown(cause);
      throw Object.assign(new Problem("signed_out", "PostgreSQL refused this role and password"), { cause });
    } finally {
      await client.end();
    }
    // With trust, peer or cert, the server vouches for this process and has learnt nothing of the person.
    if (!wasAsked) {
      const hint = "In pg_hba.conf, have connections from the dashboard use scram-sha-256 or ldap.";
      throw new Problem("forbidden", "PostgreSQL asked for no password, so anyone could sign in as this role", hint);
    }
  }

  #open(user: string, password: string): string {
    const id = newSecret();
    const login = digest(`${user}\0${password}`).toString("hex");
    const database =
      [...this.#sessions.values()].find((it) => it.login === login && !it.database.isRefused)?.database ??
      new RoleDatabase({ ...this.#settings, user, password }, this.options.queryTimeout);
    const expiry = setTimeout(() => void this.#end(id), SESSION_LIFE).unref();
    this.#sessions.set(id, { user, database, login, expiry });
    return id;
  }

  async #end(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    if (!session) return;
    this.#sessions.delete(id);
    clearTimeout(session.expiry);
    if (![...this.#sessions.values()].some((it) => it.database === session.database)) await session.database.close();
  }
}
