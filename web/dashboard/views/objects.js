// Objects of any kind, custom ones included.
/** @import { Column } from "../parts/table.js" */
/** @import { Answer } from "../core/store.js" */
/** @import { Resource } from "../types.js" */
import { route } from "../core/router.js";
import { load, watch } from "../core/store.js";
import { column, objectLayout } from "../parts/columns.js";
import { listView } from "../parts/list.js";

/** @typedef {{ servedKinds: { items: { group: string, kind: string }[] } }} Served */

const [query, kindsQuery] = await Promise.all([load("objects"), load("kinds")]);
const extent = "These are the common kinds. Name a kind to see any other, such as Event, ClusterRole or a custom one.";

/** @type {Column<Resource>[]} */
const columns = [column.name, column.kind, column.namespace, column.cluster, column.status, column.age];

export function objects() {
  const { cluster = "" } = route().params;
  /** @type {Answer<{ cluster?: Served | null, clusters?: { items: Served[] } | null }>} */
  const { data } = watch(kindsQuery, { cluster, chosen: cluster !== "" });
  const served = (data?.clusters?.items ?? [data?.cluster]).flatMap((one) => one?.servedKinds.items ?? []);
  const kinds = served.map(({ group, kind }) => (group ? `${kind}.${group}` : kind));
  return listView({ query, layout: objectLayout("Objects", columns), kinds, extent });
}
