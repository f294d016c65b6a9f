// The pods.
/** @import { Column } from "../parts/table.js" */
/** @import { Resource, Usage } from "../types.js" */
import { load } from "../core/store.js";
import { column, objectLayout, usageColumns } from "../parts/columns.js";
import { listView } from "../parts/list.js";
import { none } from "../parts/marks.js";

/** @typedef {Resource & { readyText: string, restarts: number, nodeName: string | null, usage: Usage }} Pod */

const query = await load("pods");

/** @type {Column<Pod>[]} */
const columns = [
  column.name,
  column.status,
  column.namespace,
  column.cluster,
  { title: "Ready", look: "number", cell: ({ readyText }) => readyText },
  { title: "Restarts", look: "number", order: "RESTARTS", cell: ({ restarts }) => restarts },
  ...usageColumns,
  { title: "Node", cell: ({ nodeName }) => nodeName ?? none() },
  column.age,
];

export const podLayout = objectLayout("Pods", columns);

export const pods = () => listView({ query, layout: podLayout });
