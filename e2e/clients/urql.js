// Runs a query, a subscription and a live query through urql. Usage: node urql.js URL NAMESPACE websocket|events
import { Client, cacheExchange, fetchExchange, gql } from "@urql/core";

import { report } from "./report.js";
import { connect } from "./urql-client.js";

/** @import { OperationResult } from "@urql/core" */

const [url, namespace, transport] = process.argv.slice(2);
const client =
  transport === "websocket" ? connect(url) : new Client({ url, exchanges: [cacheExchange, fetchExchange], fetchSubscriptions: true });
const variables = { filter: { namespaces: [namespace], labelSelector: "!hidden" } };

/** @param {OperationResult} result */
function podsOf({ data, error }) {
  if (error) throw error;
  return data.pods;
}

const list = "{ pods(filter: $filter) { items { name labels } } }";
report("query", podsOf(await client.query(gql(`query ($filter: Filter) ${list}`), variables)).items);

client
  .query(gql(`query ($filter: Filter) @live ${list}`), variables, { requestPolicy: "network-only" })
  .subscribe((result) => report("live", podsOf(result).items));

/** @type {Map<string, { name: string }>} */
const held = new Map();
const changes = gql("subscription ($filter: Filter) { pods(filter: $filter) { reset synced changes { type id object { name labels } } } }");
client.subscription(changes, variables).subscribe((result) => {
  const payload = podsOf(result);
  if (payload.reset) held.clear();
  for (const { type, id, object } of payload.changes) {
    if (type === "DELETED" || type === "LEFT") held.delete(id);
    else held.set(id, object);
  }
  if (payload.synced) report("changes", [...held.values()].sort((a, b) => a.name.localeCompare(b.name)));
});
