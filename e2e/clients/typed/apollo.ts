// Runs the example's Apollo client. clients_apollo_test.go copies it beside the example's sources.
// Usage: apollo URL NAMESPACE. Each line of output is a name, and what the client holds under it.
import { createInterface } from "node:readline";
import { gql } from "@apollo/client";

import { applyChanges } from "./changes";
import { connect } from "./client";
import { graphql } from "./gql";
import generated from "./gql/possible-types";

const Page = graphql(`
  query Page($filter: Filter, $order: Order, $after: String) {
    pods(filter: $filter, order: $order, first: 2, after: $after) {
      edges { cursor node { id name labels } }
      pageInfo { hasNextPage endCursor }
    }
  }
`);
const Cpu = graphql(`query Cpu($id: ID!) { node(id: $id) { id ... on Pod { usage { cpu { requests } } } } }`);
const Rest = graphql(`query Rest($id: ID!) { node(id: $id) { id ... on Pod { usage { cpu { limits } memory { requests } } } } }`);
const Whole = graphql(`
  query Whole($id: ID!) {
    node(id: $id) { id ... on Resource { name } ... on Pod { usage { cpu { requests limits } memory { requests } } } }
  }
`);
const Changes = graphql(`
  subscription Changes($filter: Filter) {
    pods(filter: $filter) { reset synced changes { type id object { id name labels } } }
  }
`);
const Live = graphql(`query Live($filter: Filter) @live { pods(filter: $filter) { items { id name labels } } }`);

const report = (name: string, value: unknown) => console.log(JSON.stringify({ name, value }));

globalThis.WebSocket = class extends WebSocket {
  constructor(...args: ConstructorParameters<typeof WebSocket>) {
    super(...args);
    this.addEventListener("close", ({ code }) => report("closed", code));
  }
};
// Apollo only warns when a cache write loses data.
console.warn = console.error = (...message) => {
  process.stderr.write(`${message.join(" ")}\n`);
  process.exit(1);
};

const [url, namespace] = process.argv.slice(2);
const client = connect(url);
const filter = { namespaces: [namespace] };

/** Watches a list, and fetches all its pages. Returns the ID of its first pod. */
async function page(name: string, descending: boolean) {
  const query = client.watchQuery({ query: Page, variables: { filter, order: { by: "NAME", descending } } });
  query.subscribe((result) => result.dataState === "complete" && report(name, result.data.pods?.edges.map((edge) => edge.node)));
  const first = (await query.reobserve()).data?.pods;
  for (let info = first?.pageInfo; info?.hasNextPage; ) {
    info = (await query.fetchMore({ variables: { after: info.endCursor } })).data?.pods?.pageInfo;
  }
  return first!.edges[0].node.id;
}

const [id] = await Promise.all([page("ascending", false), page("descending", true)]);

// No query asked for all of Whole, so the cache has it only if it put three answers together.
await client.query({ query: Cpu, variables: { id } });
await client.query({ query: Rest, variables: { id } });
report("joined", client.readQuery({ query: Whole, variables: { id } })?.node);

// A type that implements an interface, but not Node, escapes the pattern for values. Its answers must be joined all the same.
const { Node: entities, ...interfaces } = generated.possibleTypes;
const values = Object.values(interfaces).flat().filter((type) => !entities.includes(type)).map((__typename) => {
  const { cache } = connect(url);
  cache.writeQuery({ query: gql("{ value { a } }"), data: { value: { __typename, a: 1 } } });
  cache.writeQuery({ query: gql("{ value { b } }"), data: { value: { __typename, b: 2 } } });
  return cache.readQuery({ query: gql("{ value { a b } }") });
});
report("values", values);

let held = new Map<string, { name: string }>();
const changes = client.subscribe({ query: Changes, variables: { filter: { ...filter, labelSelector: "!hidden" } } });
let stream = changes.subscribe(({ data, error }) => {
  if (!data) throw error;
  held = applyChanges(held, data.pods);
  if (data.pods.synced) report("changes", [...held.values()].sort((a, b) => a.name.localeCompare(b.name)));
  report("entities", [...new Set(Object.keys(client.extract() as object).map((key) => key.split(":")[0]))].sort());
});

// One stream at a time, so that the test knows which one wrote to the cache.
for await (const command of createInterface({ input: process.stdin })) {
  stream.unsubscribe();
  if (command !== "live") continue;
  stream = client.watchQuery({ query: Live, variables: { filter }, fetchPolicy: "network-only" }).subscribe((result) => {
    if (result.error) throw result.error;
    if (result.dataState === "complete") report("live", result.data.pods?.items);
  });
  report("closed", null);
}
