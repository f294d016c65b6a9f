// Says whether graphql-js accepts the input of each request, without resolving anything.
// Usage: node coerce.js SCHEMA_FILE REQUESTS_FILE. It prints a JSON list of booleans.
import { readFileSync } from "node:fs";
import { buildSchema, graphql } from "graphql";

const schema = buildSchema(readFileSync(process.argv[2], "utf8"));
/** @type {{ query: string, variables: Record<string, unknown> }[]} */
const requests = JSON.parse(readFileSync(process.argv[3], "utf8"));

const accepted = [];
for (const { query, variables } of requests) {
  const { errors } = await graphql({ schema, source: query, variableValues: variables, fieldResolver: () => null });
  accepted.push(errors === undefined);
}
console.log(JSON.stringify(accepted));
