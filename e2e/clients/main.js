// Runs the example of docs/subscriptions.md, and a live query, over one client library.
// Usage: node main.js LIBRARY URL NAMESPACE. Each line of output is what the client then holds.
import * as sse from "graphql-sse";
import * as ws from "graphql-ws";
import WebSocket from "ws";

import { followPods } from "./follow.js";

const [library, url, namespace] = process.argv.slice(2);

// The default waits double, which would only make the test slow.
const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
const client =
  library === "graphql-sse"
    ? sse.createClient({ url, retryAttempts: Infinity, retry: pause })
    : ws.createClient({
        url: url.replace("http", "ws"),
        webSocketImpl: WebSocket,
        retryAttempts: Infinity,
        retryWait: pause,
        shouldRetry: () => true,
      });

/** @type {{ names: string[], live: unknown, snapshots: number }} */
const held = { names: [], live: null, snapshots: 0 };

async function countPods() {
  const query = "query ($namespace: String!) @live { pods(filter: { namespaces: [$namespace] }) { totalCount } }";
  for await (const { data } of client.iterate({ query, variables: { namespace } })) {
    held.live = data;
    console.log(JSON.stringify(held));
  }
}

await Promise.race([
  countPods(),
  followPods(client, namespace, (pods, payload) => {
    held.names = pods.map((pod) => pod.name).sort();
    if (payload.reset) held.snapshots++;
    console.log(JSON.stringify(held));
  }),
]);
throw new Error("an operation completed");
