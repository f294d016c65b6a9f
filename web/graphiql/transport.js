/** @import { Transport, TransportRequest, TransportResponse } from "@graphiql/toolkit" */
/** @import { ExecutionResult } from "graphql" */
/** @import { Client } from "graphql-ws" */
import { createTransport } from "@graphiql/toolkit";
import { getOperationAST, parse } from "graphql";
import { createClient } from "graphql-ws";

/**
 * Sends subscriptions and live queries over a websocket, and the rest by POST.
 * @param {string} url
 * @returns {Transport}
 */
export function gatewayTransport(url) {
  const socket = createClient({ url: url.replace(/^http/, "ws") });
  const standard = createTransport({
    url,
    supportedMethods: ["POST"],
    enableIncrementalDelivery: false,
    subscriptionClient: socket,
  });
  return {
    url,
    method: "POST",
    supportedMethods: ["POST"],
    send: (request) => (isLive(request) ? follow(socket, request) : standard.send(request)),
  };
}

/** @param {TransportRequest} request */
function isLive({ query, operationName }) {
  try {
    return getOperationAST(parse(query), operationName)?.directives?.some((d) => d.name.value === "live") ?? false;
  } catch {
    return false; // The server reports the syntax error.
  }
}

/**
 * Not a generator: that could be stopped only once the next answer had come.
 * @param {Client} socket
 * @param {TransportRequest} request
 * @returns {AsyncIterableIterator<TransportResponse>}
 */
function follow(socket, { query, operationName, variables }) {
  const start = performance.now();
  const results = socket.iterate({ query, operationName, variables });
  return {
    async next() {
      const { done, value } = await results.next();
      if (done) return { done, value: undefined };
      const body = /** @type {ExecutionResult} */ (value);
      const size = { response: new Blob([JSON.stringify(body)]).size };
      return { value: { ok: !body.errors, body, size, timing: { totalMs: performance.now() - start } } };
    },
    async return() {
      await results.return?.();
      return { done: true, value: undefined };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
