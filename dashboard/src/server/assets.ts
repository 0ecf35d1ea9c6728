// The built interface, from memory.
import { readdirSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { gzipSync } from "node:zlib";
import type { Context } from "hono";
import { digest } from "./guards.js";
import { found } from "./input.js";

const FOLDER = new URL("../assets/", import.meta.url);
const TYPES: Record<string, string> = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

function load(name: string) {
  const plain = new Uint8Array(readFileSync(new URL(name, FOLDER)));
  const gzipped = new Uint8Array(gzipSync(plain));
  return { plain, gzipped, tag: `W/"${digest(Buffer.from(plain).toString("latin1")).toString("base64url")}"` };
}

export function loadAssets(): (context: Context, name: string) => Response {
  const assets = new Map(readdirSync(FOLDER).map((name) => [name, load(name)]));
  return (context, name) => {
    const { plain, gzipped, tag } = found(assets.get(name), `asset "${name}"`);
    const headers = { "Cache-Control": "no-cache", ETag: tag, Vary: "Accept-Encoding" };
    if (context.req.header("If-None-Match") === tag) return context.body(null, 304, headers);
    context.header("Content-Type", TYPES[extname(name)]);
    if (!context.req.header("Accept-Encoding")?.includes("gzip")) return context.body(plain, 200, headers);
    return context.body(gzipped, 200, { ...headers, "Content-Encoding": "gzip" });
  };
}
