// Objects of any kind, custom ones included.
/** @import { Column } from "../parts/table.js" */
/** @import { Answer } from "../core/store.js" */
/** @import { Resource } from "../types.js" */
import { load, watch } from "../core/store.js";
import { column, objectLayout } from "../parts/columns.js";
import { listView } from "../parts/list.js";

/** @typedef {{ servedKinds: { items: { group: string, kind: string }[] } }} Served */

const [query, kindsQuery] = await Promise.all([load("objects"), load("kinds")]);

/** @type {Column<Resource>[]} */
const columns = [column.name, column.kind, column.namespace, column.cluster, column.status, column.age];

export function objects() {
  /** @type {Answer<{ clusters: { items: Served[] } | null }>} */
  const { data } = watch(kindsQuery);
  const served = data?.clusters?.items.flatMap(({ servedKinds }) => servedKinds.items) ?? [];
  const kinds = served.map(({ group, kind }) => (group ? `${kind}.${group}` : kind));
  return listView({ query, layout: objectLayout("Objects", columns), kinds });
}
