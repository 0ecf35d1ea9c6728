// What keeps other sites out: checks of Host and Origin, and the headers of every response.
import { createHash, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { CommonOptions } from "./options.js";
import { Problem } from "./problems.js";

export const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
export const isSecret = (given: string | undefined, secret: string): boolean =>
  given !== undefined && timingSafeEqual(digest(given), digest(secret));

export function originsOf({ origin = [] }: CommonOptions): URL[] {
  return [origin].flat().map((text) => {
    if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text);
    throw new TypeError(`the origin must be a URL such as https://ops.example.com, not "${text}"`);
  });
}

/** Another site can point a name of its own at this address, but it cannot be served from an address or localhost. */
export function checkHost(request: Request, origins: URL[]): void {
  const { hostname } = new URL(request.url);
  if (hostname === "localhost" || isIP(hostname.replace(/^\[|\]$/g, ""))) return;
  if (origins.some((origin) => origin.hostname === hostname)) return;
  const hint = "If that is its name, give its URL as --origin, or as the option origin.";
  throw new Problem("forbidden", `the dashboard does not answer to the host ${hostname}`, hint);
}

export function refuseForgeries(origins: URL[]): MiddlewareHandler {
  return (context, next) => {
    const { origin, "sec-fetch-site": site, "content-type": type = "" } = context.req.header();
    const isOwn = (url: URL) =>
      url.host === new URL(context.req.url).host || origins.some((it) => it.origin === url.origin);
    const isForeign = site
      ? site !== "same-origin" && site !== "none"
      : origin !== undefined && !(URL.canParse(origin) && isOwn(new URL(origin)));
    if (isForeign) throw new Problem("forbidden", "requests from other sites are refused");
    // A form on another site cannot send such a type, and a script there would have to ask first.
    if (context.req.method === "POST" && !/^application\/([\w.-]+\+)?json\s*(;|$)/.test(type)) {
      throw new Problem("forbidden", "the body must have the type application/json");
    }
    return next();
  };
}

export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    fontSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: "DENY",
  referrerPolicy: "same-origin",
  strictTransportSecurity: false, // It would bind the whole of the host's domain.
});
