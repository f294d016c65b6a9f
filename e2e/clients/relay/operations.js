// The Relay compiler's input. Nothing runs this file: ../relay.js loads what the compiler makes of it.
import { graphql } from "relay-runtime";

graphql`
  query operationsQuery($cluster: String!, $namespace: String!) {
    namespace(cluster: $cluster, name: $namespace) { ...operations_namespace }
    ...operations_fleet @arguments(namespace: $namespace)
  }
`;

graphql`
  fragment operations_namespace on Namespace
  @refetchable(queryName: "NamespacePageQuery")
  @argumentDefinitions(first: { type: "Int", defaultValue: 2 }, after: { type: "String" }) {
    pods(first: $first, after: $after) @connection(key: "operations_namespace_pods") {
      edges { node { id name labels ...operations_pod } }
    }
  }
`;

graphql`
  fragment operations_fleet on Query
  @refetchable(queryName: "FleetPageQuery")
  @argumentDefinitions(namespace: { type: "String!" }, last: { type: "Int", defaultValue: 2 }, before: { type: "String" }) {
    pods(filter: { namespaces: [$namespace] }, last: $last, before: $before) @connection(key: "operations_fleet_pods") {
      edges { node { name labels } }
    }
  }
`;

graphql`
  fragment operations_pod on Pod @refetchable(queryName: "PodRefetchQuery") {
    name
    labels
    createdAt
  }
`;

graphql`
  subscription operationsSubscription($namespace: String!) {
    pods(filter: { namespaces: [$namespace] }) { changes { type id object { ...operations_pod } } }
  }
`;
