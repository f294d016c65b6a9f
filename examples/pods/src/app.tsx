import { ApolloProvider, useApolloClient, useQuery } from "@apollo/client/react";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

import { applyChanges } from "./changes";
import { connect } from "./client";
import type { PodRowFragment } from "./gql/graphql";
import { FailingPods, PodPage, Totals } from "./operations";

/** A live query: the gateway sends the answer again whenever it changes. */
function Heading() {
  const { data, error } = useQuery(Totals, { fetchPolicy: "network-only" });
  if (!data?.pods) return <Waiting error={error} />;
  return (
    <header>
      <h1>{data.pods.totalCount} pods</h1>
      {data.pods.coverage.gaps.map((gap, i) => <p key={i}>Incomplete in {gap.cluster}: {gap.message}</p>)}
    </header>
  );
}

/** A subscription: what exists, and then each change. */
function Failing() {
  const client = useApolloClient();
  const [{ pods, error }, setState] = useState<{ pods?: PodRowFragment[]; error?: Problem }>({});
  useEffect(() => {
    let held = new Map<string, PodRowFragment>();
    // Not useSubscription: React may skip a render, and every payload counts.
    const subscription = client.subscribe({ query: FailingPods }).subscribe(({ data, error }) => {
      if (!data) return setState({ error });
      held = applyChanges(held, data.pods);
      if (data.pods.synced) setState({ pods: [...held.values()] });
    });
    return () => subscription.unsubscribe();
  }, [client]);
  if (!pods) return <Waiting error={error} />;
  return (
    <>
      <List title="Failing" pods={pods.slice(0, 10)} />
      {pods.length > 10 && <p>and {pods.length - 10} more</p>}
    </>
  );
}

/** A query, read a page at a time. */
function All() {
  const { data, error, loading, fetchMore } = useQuery(PodPage);
  if (!data?.pods) return <Waiting error={error} />;
  const { edges, pageInfo } = data.pods;
  const more = () => fetchMore({ variables: { after: pageInfo.endCursor } });
  return (
    <>
      <List title="All" pods={edges.map((edge) => edge.node)} />
      {pageInfo.hasNextPage && <button disabled={loading} onClick={more}>More</button>}
    </>
  );
}

function List({ title, pods }: { title: string; pods: PodRowFragment[] }) {
  return (
    <section>
      <h2>{title}</h2>
      <ul aria-label={title}>
        {pods.map((pod) => <li key={pod.id}>{pod.cluster.name}/{pod.namespaceName}/{pod.name}: {pod.statusText}</li>)}
      </ul>
    </section>
  );
}

type Problem = { message: string };

function Waiting({ error }: { error?: Problem }) {
  return error ? <p role="alert">{error.message}</p> : <p>Loading…</p>;
}

createRoot(document.getElementById("app")!).render(
  <ApolloProvider client={connect(`${location.origin}/graphql`)}>
    <Heading />
    <Failing />
    <All />
  </ApolloProvider>,
);
