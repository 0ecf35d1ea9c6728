import { randomBytes } from "node:crypto";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";

export const newSecret = (): string => randomBytes(32).toString("base64url");

export class SessionCookie {
  constructor(private readonly origins: URL[]) {}

  get(context: Context): string | undefined {
    return getCookie(context, this.#name(context));
  }

  set(context: Context, value: string): void {
    const secure = this.origins.length > 0 && this.origins.every((origin) => origin.protocol === "https:");
    setCookie(context, this.#name(context), value, { httpOnly: true, sameSite: "Strict", path: "/", secure });
  }

  delete(context: Context): void {
    deleteCookie(context, this.#name(context), { path: "/" });
  }

  // Browsers share cookies among a host's ports, and one person may run a dashboard for each of several databases.
  #name(context: Context): string {
    return `capstan_${new URL(context.req.url).port}`;
  }
}
