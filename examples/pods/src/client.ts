import { ApolloClient, ApolloLink, HttpLink, InMemoryCache } from "@apollo/client";
import { SetContextLink } from "@apollo/client/link/context";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { getMainDefinition, relayStylePagination } from "@apollo/client/utilities";
import { createClient } from "graphql-ws";

import generated from "./gql/possible-types";

// One list for each set of arguments, whatever the cursor. fetchMore adds to its `edges`.
const paged = relayStylePagination((args) =>
  Object.keys(args ?? {}).filter((name) => name !== "after" && name !== "before").sort(),
);

export function connect(url: string, headers = async (): Promise<Record<string, string>> => ({})) {
  const cache = new InMemoryCache({
    // Value stands for every type that is no Node. The pattern matches only those that implement no interface.
    possibleTypes: { ...generated.possibleTypes, Value: [".+", "PodTemplate"] },
    typePolicies: {
      Value: { keyFields: false, merge: true },
      Query: { fields: { pods: paged } }, // Name each list that you page.
    },
  });
  const socket = createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: headers,
    retryAttempts: Infinity,
    shouldRetry: () => true,
  });
  const link = ApolloLink.split(
    ({ query, operationType }) =>
      operationType === "subscription" || !!getMainDefinition(query).directives?.some((d) => d.name.value === "live"),
    new GraphQLWsLink(socket),
    new SetContextLink(async () => ({ headers: await headers() })).concat(new HttpLink({ uri: url })),
  );
  return new ApolloClient({ cache, link });
}
