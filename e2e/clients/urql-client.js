import { Client, cacheExchange, fetchExchange, subscriptionExchange } from "@urql/core";
import { createClient } from "graphql-ws";

/** @param {string} url */
export function connect(url) {
  const socket = createClient({ url: url.replace(/^http/, "ws"), retryAttempts: Infinity, shouldRetry: () => true });
  const streams = subscriptionExchange({
    isSubscriptionOperation: ({ kind, query }) =>
      kind === "subscription" ||
      query.definitions.some((d) => d.kind === "OperationDefinition" && d.directives?.some((d) => d.name.value === "live")),
    forwardSubscription: (request) => ({
      subscribe: (sink) => ({ unsubscribe: socket.subscribe({ ...request, query: request.query ?? "" }, sink) }),
    }),
  });
  return new Client({ url, exchanges: [cacheExchange, streams, fetchExchange] });
}
