import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { newDatabase } from "./site.js";

export async function newScene() {
  const db = await newDatabase();
  execFileSync("psql", [
    "-Xq",
    "-v",
    "ON_ERROR_STOP=1",
    "-f",
    fileURLToPath(new URL("scene.sql", import.meta.url)),
    db.name,
  ]);
  return db;
}
