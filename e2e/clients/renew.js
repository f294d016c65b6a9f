// Follows a namespace's pods as docs/subscriptions.md does, with a token that is read anew for each connection.
// Usage: node renew.js LIBRARY URL NAMESPACE TOKEN_FILE.
import { readFile } from "node:fs/promises";
import * as sse from "graphql-sse";
import * as ws from "graphql-ws";
import WebSocket from "ws";

import { followPods } from "./follow.js";
import { report } from "./report.js";

const [library, url, namespace, tokenFile] = process.argv.slice(2);

const headers = async () => ({ Authorization: `Bearer ${await readFile(tokenFile, "utf8")}` });
const client =
  library === "graphql-sse"
    ? sse.createClient({ url, headers })
    : ws.createClient({ url: url.replace("http", "ws"), webSocketImpl: WebSocket, connectionParams: headers });

await followPods(client, namespace, (pods) => report("pods", pods.map((pod) => pod.name).sort()));
