// The columns that lists of Kubernetes objects share.
/** @import { Column, Layout } from "./table.js" */
/** @import { Resource, Usage } from "../types.js" */
import { ago, clusterLink, health, none, objectLink } from "./marks.js";
import { amount } from "./usage.js";

/** @satisfies {Record<string, Column<Resource>>} */
export const column = {
  name: { title: "Name", look: "name", order: "NAME", cell: objectLink },
  kind: { title: "Kind", cell: ({ kind }) => kind },
  namespace: { title: "Namespace", cell: ({ namespaceName }) => namespaceName ?? none() },
  cluster: { title: "Cluster", cell: ({ cluster }) => clusterLink(cluster) },
  status: { title: "Status", order: "HEALTH", cell: health },
  age: { title: "Age", look: "number", order: "CREATED_AT", cell: ({ createdAt }) => ago(createdAt) },
};

/** @type {Column<{ usage: Usage }>[]} */
export const usageColumns = [
  { title: "CPU", look: "number", order: "CPU_USED", cell: ({ usage }) => amount(usage, "cpu", "used") },
  { title: "CPU req.", look: "number", order: "CPU_REQUESTS", cell: ({ usage }) => amount(usage, "cpu", "requests") },
  { title: "Memory", look: "number", order: "MEMORY_USED", cell: ({ usage }) => amount(usage, "memory", "used") },
  { title: "Mem. req.", look: "number", order: "MEMORY_REQUESTS", cell: ({ usage }) => amount(usage, "memory", "requests") },
];

/**
 * @template {Resource} T
 * @param {string} label
 * @param {Column<T>[]} columns
 * @returns {Layout<T>}
 */
export const objectLayout = (label, columns) => ({
  label,
  columns,
  key: ({ fullName }) => fullName,
  stale: ({ cluster }) => cluster.state === "STALE",
});
