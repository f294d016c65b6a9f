import { graphql } from "./gql";

export const PodRow = graphql(`
  fragment PodRow on Pod {
    id name namespaceName statusText
    cluster { id name }
  }
`);

export const Totals = graphql(`
  query Totals @live {
    pods { totalCount coverage { gaps { cluster message } } }
  }
`);

export const PodPage = graphql(`
  query PodPage($after: String) {
    pods(first: 10, after: $after) {
      edges { cursor node { ...PodRow } }
      pageInfo { hasNextPage endCursor }
    }
  }
`);

export const FailingPods = graphql(`
  subscription FailingPods {
    pods(filter: { health: [DEGRADED] }) {
      reset synced
      changes { type id object { ...PodRow } }
    }
  }
`);
