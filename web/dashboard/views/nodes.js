// The nodes, and how full each is.
/** @import { Column } from "../parts/table.js" */
/** @import { Count, Resource, Usage } from "../types.js" */
import { load } from "../core/store.js";
import { column, objectLayout } from "../parts/columns.js";
import { recent } from "../parts/history.js";
import { listView } from "../parts/list.js";
import { count, note, objectLink } from "../parts/marks.js";
import { gauge } from "../parts/usage.js";

/** @typedef {Resource & { roles: string[], nodeInfo: { kubeletVersion: string | null }, pods: Count, usage: Usage }} Node */

const query = await load("nodes");

/** @type {Column<Node>[]} */
const columns = [
  { ...column.name, cell: (node) => [objectLink(node), note([node.nodeInfo.kubeletVersion, ...node.roles].filter(Boolean).join(" · "))] },
  column.status,
  column.cluster,
  { title: "Pods", look: "number", cell: ({ pods }) => count(pods) },
  { title: "CPU", look: "gauged", order: "CPU_USED", cell: ({ usage }) => gauge(usage, "cpu") },
  { title: "Memory", look: "gauged", order: "MEMORY_USED", cell: ({ usage }) => gauge(usage, "memory") },
];

export const nodes = () => listView({ query, layout: objectLayout("Nodes", columns), namespaced: false, range: recent });
