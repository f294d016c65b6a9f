// Prints the schema that a gateway serves, by introspection. Usage: node introspect.js URL
import { buildClientSchema, getIntrospectionQuery, printSchema } from "graphql";

const response = await fetch(process.argv[2], {
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify({ query: getIntrospectionQuery({ inputValueDeprecation: true }) }),
});
console.log(printSchema(buildClientSchema((await response.json()).data)));
