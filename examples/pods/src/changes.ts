import type { ChangeType } from "./gql/graphql";

type Payload<T> = { reset: boolean; changes: { type: ChangeType; id: string; object?: T | null }[] };

/** Returns the objects, by ID, after one more payload of a subscription. */
export function applyChanges<T>(before: ReadonlyMap<string, T>, { reset, changes }: Payload<T>) {
  const after = new Map(reset ? [] : before);
  for (const { type, id, object } of changes) {
    if (type === "DELETED" || type === "LEFT" || !object) after.delete(id);
    else after.set(id, object);
  }
  return after;
}
