// Bundles GraphiQL into graphiql/bundle, which the Go package embeds.
import { rm } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "graphiql/bundle";
await rm(outdir, { recursive: true, force: true });

/** @type {import("esbuild").BuildOptions} */
const options = { outdir, bundle: true, minify: true, logLevel: "warning", loader: { ".ttf": "dataurl" } };

await build({
  ...options,
  entryPoints: {
    "editor.worker": "monaco-editor/editor/editor.worker.js",
    "json.worker": "monaco-editor/languages/features/json/json.worker.js",
    "graphql.worker": "monaco-graphql/esm/graphql.worker.js",
  },
  format: "iife",
});
// Last, because the Go package and make take main.js to mean a whole bundle.
await build({ ...options, entryPoints: { main: "graphiql/offline.js" }, format: "esm" });
