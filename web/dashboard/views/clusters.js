// The fleet at a glance: its totals, each cluster's state and usage, and the first problems.
/** @import { Child } from "../core/dom.js" */
/** @import { Answer } from "../core/store.js" */
/** @import { Layout } from "../parts/table.js" */
/** @import { ClusterRef, Connection, Count, Coverage, Measure, Usage } from "../types.js" */
/** @import { Problem } from "./problems.js" */
import { h } from "../core/dom.js";
import { largeUnits } from "../core/format.js";
import { watchRange } from "../core/range.js";
import { href } from "../core/router.js";
import { load } from "../core/store.js";
import { recent } from "../parts/history.js";
import { ago, count, note, section, status } from "../parts/marks.js";
import { gaps, progress, withMetricsNotice } from "../parts/notices.js";
import { ordering, pagedTable, paging, table } from "../parts/table.js";
import { allocatable, amount, gauge } from "../parts/usage.js";
import { problemLayout } from "./problems.js";

/**
 * @typedef {{ nodes: Count | null, pods: Count | null, problems: Count | null }} Counts
 * @typedef {ClusterRef & Counts & { message: string | null, version: string | null, lastContactAt: string | null, labels: Record<string, string>, usage: Usage }} Cluster
 * @typedef {{ coverage: Coverage, clusters: { value: string, totalCount: number }[], items: Problem[] }} Problems
 * @typedef {Omit<Counts, "problems"> & { list: (Connection<Omit<Cluster, "problems">> & { usage: Usage }) | null, problems: Problems | null }} Fleet
 */

const query = await load("clusters");

/** @type {(title: string, list: keyof Counts) => Layout<Cluster>["columns"][number]} */
const countColumn = (title, list) => ({
  title,
  look: "number",
  cell: (cluster) => h("a.quiet", { href: href(list, { cluster: cluster.name }) }, count(cluster[list])),
});

/** @type {Layout<Cluster>} */
const layout = {
  label: "Clusters",
  key: ({ name }) => name,
  stale: ({ state }) => state === "STALE",
  columns: [
    {
      title: "Name",
      look: "name",
      order: "NAME",
      cell: ({ name, version, labels }) => [
        h("a", { href: href("cluster", { name }) }, name),
        note([version, ...Object.values(labels)].filter(Boolean).join(" · ")),
      ],
    },
    {
      title: "State",
      cell: ({ state, message, lastContactAt }) => [
        h("span", { title: message }, status(state)),
        state === "STALE" && note(["last contact ", ago(lastContactAt), " ago"]),
      ],
    },
    countColumn("Nodes", "nodes"),
    countColumn("Pods", "pods"),
    countColumn("Problems", "problems"),
    { title: "CPU", look: "gauged", order: "CPU_USED", cell: ({ usage }) => gauge(usage, "cpu") },
    { title: "Memory", look: "gauged", order: "MEMORY_USED", cell: ({ usage }) => gauge(usage, "memory") },
  ],
};

const firstProblems = { ...problemLayout, columns: problemLayout.columns.map((column) => ({ ...column, order: undefined })) };

/** @type {(title: string, link: string, value: Child, detail?: Child) => Child} */
const tile = (title, link, value, detail) =>
  h("a.card.tile", { href: link }, h("span.faint", {}, title), h("span", {}, h("strong", {}, value), detail && h("span.faint", {}, " of ", detail)));

/**
 * @param {Counts & { usage: Usage }} totals
 * @param {string} [cluster]
 */
export function tiles({ nodes, pods, problems, usage }, cluster) {
  /** @type {(title: string, measure: Measure) => Child} */
  const used = (title, measure) =>
    tile(title, href("nodes", { cluster, order: `-${measure.toUpperCase()}_USED` }), amount(usage, measure, "used", largeUnits), allocatable(usage, measure));
  return h(
    "div.tiles",
    { role: "group", "aria-label": "Totals" },
    tile("Nodes", href("nodes", { cluster }), count(nodes)),
    tile("Pods", href("pods", { cluster }), count(pods)),
    tile("Problems", href("problems", { cluster }), h("span", { class: Boolean(problems?.totalCount) && "alarm" }, count(problems))),
    used("CPU used", "cpu"),
    used("Memory used", "memory"),
  );
}

/**
 * @param {Problems | null | undefined} problems
 * @param {string} [cluster] The default is all.
 * @returns {Count | null}
 */
function countProblems(problems, cluster) {
  if (!problems) return null;
  /** @param {string} name */
  const counts = (name) => cluster === undefined || name === cluster;
  return {
    totalCount: problems.clusters.reduce((sum, { value, totalCount }) => sum + (counts(value) ? totalCount : 0), 0),
    coverage: { gaps: problems.coverage.gaps.filter((gap) => counts(gap.cluster)) },
  };
}

/** @returns {import("./shell.js").View} */
export function clusters() {
  /** @type {Answer<Fleet>} */
  const answer = watchRange(query, { ...ordering(), ...paging() }, recent).answer;
  const { data, pending } = answer;
  const problems = countProblems(data?.problems);
  const first = data?.problems?.items ?? [];
  const items = data?.list?.items.map((cluster) => ({ ...cluster, problems: countProblems(data.problems, cluster.name) })) ?? [];
  const content = [
    progress(answer),
    data?.list && [
      gaps(data.list.coverage, data.nodes?.coverage, data.pods?.coverage, data.problems?.coverage),
      withMetricsNotice(
        data.list.usage,
        tiles({ ...data, problems, usage: data.list.usage }),
        pagedTable(layout, { ...data.list, items }, { pending, nothing: "The fleet has no clusters." }),
      ),
    ],
    problems &&
      first.length > 0 &&
      section(
        "Problems",
        h("a.aside", { href: href("problems") }, "All problems"),
        table(firstProblems, first),
        problems.totalCount > first.length && note([`The first ${first.length} of `, count(problems), "."]),
      ),
  ];
  return { title: "Clusters", answer, content };
}
