// Compiles only if each custom scalar has exactly the type that the manual gives it. Run, it shows that the
// gateway's values have those types. Usage: scalars URL NAMESPACE.
import { connect } from "./client";
import { graphql } from "./gql";

const Scalars = graphql(`
  query Scalars($namespace: String!) {
    services(filter: { namespaces: [$namespace] }) { items { id createdAt labels ports { targetPort } } }
    pods(filter: { namespaces: [$namespace] }) { items { id terminationGracePeriodSeconds field(path: "spec.containers") } }
  }
`);

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** Takes a value of exactly this type, so not one of `any`. */
const exactly = <Want>() => <Got>(value: Got, ..._: Same<Got, Want> extends true ? [] : [mismatch: never]) => value;

const [url, namespace] = process.argv.slice(2);
const { data } = await connect(url).query({ query: Scalars, variables: { namespace } });
const [service, pod] = [data!.services!.items[0], data!.pods!.items[0]];
const value = {
  Time: exactly<string>()(service.createdAt!),
  StringMap: exactly<Record<string, string>>()(service.labels),
  IntOrString: service.ports.map((port) => exactly<number | string>()(port.targetPort!)),
  Long: exactly<number>()(pod.terminationGracePeriodSeconds!),
  JSON: exactly<unknown>()(pod.field),
};
console.log(JSON.stringify({ name: "scalars", value }));
