// Compares the schema on standard input with the baseline, and fails if it would break a client.
// Usage: fleetgraph schema | node schema.js [--renew]. With --renew, that schema becomes the baseline.
import { readFile, writeFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { CriticalityLevel, diff } from "@graphql-inspector/core";
import { buildASTSchema, buildSchema, lexicographicSortSchema, parse, printSchema, visit } from "graphql";

const { values } = parseArgs({ options: { renew: { type: "boolean" } } });
const baseline = new URL("baseline.graphql", import.meta.url);

// Descriptions break nobody, and would be most of the file.
const document = visit(parse(await text(process.stdin)), {
  StringValue: (_node, key) => (key === "description" ? null : undefined),
});
const served = lexicographicSortSchema(buildASTSchema(document));

if (values.renew) {
  await writeFile(baseline, `# What clients may rely on. \`make schema-baseline\` writes this file.\n\n${printSchema(served)}\n`);
} else {
  const changes = await diff(buildSchema(await readFile(baseline, "utf8")), served);
  const breaking = changes.filter((change) => change.criticality.level === CriticalityLevel.Breaking);
  for (const change of breaking) console.error(`Breaking: ${change.message}`);
  if (breaking.length > 0) {
    console.error("The schema only grows: deprecate what is in the way, and add its replacement.");
    process.exitCode = 1;
  } else if (changes.length > 0) {
    console.log(`Compatible changes since the baseline: ${changes.length}. Run make schema-baseline to protect them too.`);
  }
}
