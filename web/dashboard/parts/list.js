// A whole view of one list: its filters, what it lacks, and its page.
/** @import { Child } from "../core/dom.js" */
/** @import { Answer } from "../core/store.js" */
/** @import { ClusterRef, Connection, Usage } from "../types.js" */
/** @import { Layout } from "./table.js" */
/** @import { View } from "../views/shell.js" */
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { watchRange } from "../core/range.js";
import { href, route } from "../core/router.js";
import { load, watch } from "../core/store.js";
import { choice, searchBox, suggestion } from "./controls.js";
import { note } from "./marks.js";
import { gaps, progress, withMetricsNotice } from "./notices.js";
import { ordering, pagedTable, paging } from "./table.js";

/** @typedef {{ usage?: Pick<Usage, "metrics" | "message"> }} Measured */

const [fleetQuery, namespacesQuery] = await Promise.all([load("fleet"), load("namespaces")]);
const healths = ["DEGRADED", "PROGRESSING", "SUSPENDED", "UNKNOWN", "HEALTHY"];

/** @returns {Answer<{ viewer: { authMode: string, name: string | null } | null, clusters: { items: ClusterRef[] } | null }>} */
export const fleet = () => watch(fleetQuery);

/** @param {string | undefined} value */
const listOf = (value) => (value ? [value] : undefined);

/** @type {(label: string, param: string, values: string[], text?: (value: string) => string) => Child} */
const anyOf = (label, param, values, text = String) =>
  choice(label, param, [["", "All"], ...values.map((value) => /** @type {[string, string]} */ ([value, text(value)]))]);

function namespaceFilter() {
  /** @type {Answer<{ namespaces: { names: { value: string }[] } | null }>} */
  const { data } = watch(namespacesQuery, { clusters: listOf(route().params.cluster) }, { keep: true });
  return suggestion("Namespace", "namespace", data?.namespaces?.names.map(({ value }) => value) ?? []);
}

/**
 * @template T
 * @param {object} list
 * @param {string} list.query It calls its connection `list`.
 * @param {Layout<T>} list.layout
 * @param {boolean} [list.namespaced]
 * @param {string[]} [list.kinds] Suggestions for a filter by kind.
 * @param {string} [list.nothing] What an empty list means when nothing filters it.
 * @param {string} [list.range] How much history its rows show.
 * @param {string} [list.extent] What it holds unless a kind is chosen, if that is not every kind.
 * @param {boolean} [list.placed] Its query takes `$place`, the clusters and namespaces, and says in `measured` how their metrics are.
 * @returns {View}
 */
export function listView({ query, layout, namespaced = true, kinds, nothing, range, extent, placed }) {
  const { path, params } = route();
  const place = { clusters: listOf(params.cluster), namespaces: namespaced ? listOf(params.namespace) : undefined };
  const filter = {
    search: params.search?.trim() || undefined,
    ...place,
    kinds: kinds && listOf(params.kind),
    health: listOf(params.health),
  };
  /** @type {Answer<{ list: (Connection<T> & Measured) | null, measured?: Measured | null }>} */
  const answer = watchRange(query, { filter, ...(placed && { place }), ...ordering(), ...paging() }, range).answer;
  const list = answer.data?.list;
  const filtered = Object.values(filter).some(Boolean);
  const filters = h(
    "div.toolbar",
    { role: "search" },
    searchBox(),
    anyOf("Cluster", "cluster", fleet().data?.clusters?.items.map(({ name }) => name) ?? []),
    namespaced && namespaceFilter(),
    kinds && suggestion("Kind", "kind", kinds),
    anyOf("Health", "health", healths, words),
    Object.keys(params).length > 0 && h("a.reset", { href: href(path) }, "Reset"),
  );
  const content = [
    filters,
    !params.kind && extent && note(extent),
    progress(answer),
    list && [
      gaps(list.coverage),
      withMetricsNotice(
        list.totalCount > 0 ? (answer.data?.measured ?? list).usage : null,
        pagedTable(layout, list, { pending: answer.pending, nothing: filtered ? undefined : nothing }),
      ),
    ],
  ];
  return { title: layout.label, answer, content };
}
