import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { newPage } from "./support/pages.js";
import { atEnd, newDashboard, newDatabase, ROOT } from "./support/site.js";

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });
const npm = (cwd, ...args) => run(cwd, "npm", ...args, "--prefer-offline", "--no-audit", "--no-fund");

test("packed from a fresh clone, it installs elsewhere beside the packed client, with types, and serves", async (t) => {
  const folder = mkdtempSync(`${tmpdir()}/capstan-package-`);
  atEnd(() => rmSync(folder, { recursive: true }));
  const [clone, project] = [`${folder}/clone`, `${folder}/project`];
  const files = run(
    ROOT,
    "git",
    "ls-files",
    "--cached",
    "--others",
    "--exclude-standard",
    "LICENSE",
    "sdk",
    "dashboard",
  );
  for (const file of files.trim().split("\n")) cpSync(ROOT + file, `${clone}/${file}`);
  mkdirSync(project);

  npm(`${clone}/dashboard`, "ci");
  npm(`${clone}/dashboard`, "pack", `--pack-destination=${project}`);
  npm(`${ROOT}sdk/typescript`, "pack", "--ignore-scripts", `--pack-destination=${project}`);
  const packed = readdirSync(project).map((name) => `./${name}`);
  writeFileSync(`${project}/package.json`, '{"type": "module"}');
  npm(project, "install", ...packed);
  assert.match(
    readFileSync(`${project}/node_modules/pg-capstan-dashboard/dist/BUNDLED-LICENSES.txt`, "utf8"),
    /^preact$/m,
  );

  const source = `import { createDashboard } from "pg-capstan-dashboard";
    await createDashboard({ path: "/jobs", authenticate: (request: { name: string }) => ({ user: request.name }) }).close();
    // @ts-expect-error It must be given.
    void (() => createDashboard({ path: "/jobs" }));`;
  writeFileSync(`${project}/host.ts`, source);
  run(
    project,
    `${clone}/dashboard/node_modules/.bin/tsc`,
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "host.ts",
  );
  rmSync(clone, { recursive: true });
  run(project, "node", "host.js");

  const db = await newDatabase();
  await db.run("SELECT capstan.queue_enqueue('packed', '{}')");
  const page = await newPage(
    t,
    (await newDashboard(db, [], { program: `${project}/node_modules/.bin/pg-capstan-dashboard` })).link,
  );
  await page.goto("jobs");
  await page.shows("#1");
});
