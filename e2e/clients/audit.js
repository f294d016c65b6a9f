// Runs the audits of the GraphQL over HTTP specification. Usage: node audit.js URL
import { auditServer } from "graphql-http";

const results = await auditServer({ url: process.argv[2] });
console.log(JSON.stringify(results.map((result) => ({ ...result, response: undefined }))));
