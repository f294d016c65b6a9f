// Runs what the Relay compiler made of relay/operations.js. Usage: node relay.js URL CLUSTER NAMESPACE ARTIFACTS
// It pages both ways, and then takes commands: "refetch" fetches each pod again by its ID, "subscribe" follows them.
import { join } from "node:path";
import { createInterface } from "node:readline";
import relay from "relay-runtime";

import { connect } from "./relay-environment.js";
import { report } from "./report.js";

/** @import { SingularReaderSelector, Variables } from "relay-runtime" */
/**
 * @typedef {{ hasNextPage: boolean, hasPreviousPage: boolean, startCursor: string, endCursor: string }} PageInfo
 * @typedef {{ id: string, pods: { edges: { node: { id: string } }[], pageInfo: PageInfo } }} List
 */

const [url, cluster, namespace, artifacts] = process.argv.slice(2);
const environment = connect(url);
// Relay only warns when two objects claim one record.
console.warn = console.error = (...message) => {
  process.stderr.write(`${message.join(" ")}\n`);
  process.exit(1);
};

/** @param {string} name */
const artifact = async (name) => (await import(join(artifacts, `${name}.graphql.js`))).default;

/** @type {(name: string, variables: Variables) => Promise<unknown>} */
const fetchQuery = async (name, variables) => relay.fetchQuery(environment, await artifact(name), variables).toPromise();

/**
 * Reports a fragment's data, now and whenever the store changes it. The result reads it.
 * @template T
 * @param {string} fragment
 * @param {unknown} reference
 * @param {(data: T) => void} show
 */
async function watch(fragment, reference, show) {
  const selector = /** @type {SingularReaderSelector} */ (relay.getSelector(await artifact(fragment), reference));
  const read = () => /** @type {T} */ (environment.lookup(selector).data);
  environment.subscribe(environment.lookup(selector), () => show(read()));
  show(read());
  return read;
}

/** @type {(name: string) => (list: List) => void} */
const nodes = (name) => (list) => report(name, list.pods.edges.map((edge) => edge.node));

environment.retain(relay.createOperationDescriptor(await artifact("operationsQuery"), { cluster, namespace }));
const root = /** @type {{ namespace: unknown }} */ (await fetchQuery("operationsQuery", { cluster, namespace }));

const forward = await watch("operations_namespace", root.namespace, nodes("forward"));
while (forward().pods.pageInfo.hasNextPage) {
  await fetchQuery("NamespacePageQuery", { id: forward().id, after: forward().pods.pageInfo.endCursor });
}
const backward = await watch("operations_fleet", root, nodes("backward"));
while (backward().pods.pageInfo.hasPreviousPage) {
  await fetchQuery("FleetPageQuery", { namespace, before: backward().pods.pageInfo.startCursor });
}

const ids = forward().pods.edges.map((edge) => edge.node.id);

for await (const command of createInterface({ input: process.stdin })) {
  if (command === "subscribe") {
    const subscription = await artifact("operationsSubscription");
    relay.requestSubscription(environment, { subscription, variables: { namespace }, onNext: () => report("subscribed", true) });
    continue;
  }
  const answers = /** @type {{ node: unknown }[]} */ (await Promise.all(ids.map((id) => fetchQuery("PodRefetchQuery", { id }))));
  report("found", answers.map(({ node }) => node !== null));
}
