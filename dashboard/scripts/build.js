// Compiles the server and bundles the interface into dist. It checks no types, so it needs no built client package.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" });

const { metafile } = await build({
  entryPoints: { app: "src/ui/main.tsx", style: "src/ui/styles/index.css", icon: "src/ui/icon.svg" },
  outdir: "dist/assets",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".woff2": "file", ".svg": "copy" },
  legalComments: "none",
  metafile: true,
});
copyFileSync("src/ui/index.html", "dist/assets/index.html");
copyFileSync("../LICENSE", "LICENSE");

const folders = Object.keys(metafile.inputs).flatMap(
  (input) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
);
const notices = [...new Set(folders)].sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.replace("node_modules/", "")}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
});
writeFileSync("dist/BUNDLED-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n`));
