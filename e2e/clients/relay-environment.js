import { createClient } from "graphql-ws";
import relay from "relay-runtime";

/** @import { GraphQLResponse, RequestParameters, Variables } from "relay-runtime" */

/** @param {string} url */
export function connect(url) {
  const socket = createClient({ url: url.replace(/^http/, "ws"), retryAttempts: Infinity, shouldRetry: () => true });
  /** @type {(request: RequestParameters, variables: Variables) => relay.Observable<GraphQLResponse>} */
  const send = ({ text }, variables) =>
    relay.Observable.create((sink) =>
      socket.subscribe({ query: text ?? "", variables }, /** @type {import("graphql-ws").Sink} */ (sink)),
    );
  return new relay.Environment({
    network: relay.Network.create(send, send),
    // A PodChange has the ID of its pod, and would otherwise be stored over it.
    getDataID: (value, typeName) => (typeName.endsWith("Change") ? undefined : value.id),
  });
}
