// Bundles the page: node build.js FOLDER. The same sources always give the same bytes.

import { cp, readFile } from "node:fs/promises";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "dist";
const preactLicence = await readFile("node_modules/preact/LICENSE", "utf8");

await build({
  entryPoints: { app: "src/app.tsx", pair: "src/pair.tsx", style: "src/styles/index.css" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox115", "safari16"],
  banner: { js: `/*! This file includes Preact.\n\n${preactLicence}*/` },
  logLevel: "warning",
});
await cp("static", outdir, { recursive: true });
