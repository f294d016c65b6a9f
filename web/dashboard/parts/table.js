// Tables, and the order and paging of a connection.
/** @import { Child } from "../core/dom.js" */
/** @import { Connection, Coverage } from "../types.js" */
import { h } from "../core/dom.js";
import { change, route } from "../core/router.js";
import { choice } from "./controls.js";
import { count, empty, isPartial } from "./marks.js";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => Child} cell
 * @property {"number" | "wide" | "name" | "gauged"} [look]
 * @property {string} [order] The OrderField that it sorts by.
 */

/**
 * @template T
 * @typedef {{ label: string, columns: Column<T>[], key: (item: T) => string, stale?: (item: T) => boolean }} Layout
 */

const pageSizes = ["10", "25", "50", "100", "250"];
const usualSize = "50";
// The others are amounts, times and trouble, of which people want the greatest.
const ascendingFirst = new Set(["NAME"]);

/** The URL's page, as a connection's arguments. */
export function paging() {
  const { size = "", after, before } = route().params;
  const length = Number(pageSizes.includes(size) ? size : usualSize);
  return before ? { last: length, before } : { first: length, after };
}

/**
 * The URL's page of a list that came whole. Its cursors are positions.
 * @template T
 * @param {T[]} all
 * @param {Coverage} coverage
 * @returns {Connection<T>}
 */
export function pageOf(all, coverage) {
  const { first = 0, last = 0, after, before } = paging();
  const cursor = Math.min(Math.max(parseInt(before ?? after ?? "", 10) || 0, 0), all.length);
  const [start, end] = [Math.max(cursor - last, 0), Math.min(cursor + first, all.length)];
  const pageInfo = { hasPreviousPage: start > 0, hasNextPage: end < all.length, startCursor: String(start), endCursor: String(end) };
  return { items: all.slice(start, end), totalCount: all.length, coverage, pageInfo };
}

/** The URL's order, as a connection's argument. */
export function ordering() {
  const { order } = route().params;
  return { order: order ? { by: order.replace(/^-/, ""), descending: order.startsWith("-") } : undefined };
}

/**
 * A press sorts by the column, a second reverses that, and a third goes back to the default order.
 * @template T
 * @param {Column<T>} column
 */
function heading({ title, look, order }) {
  if (!order) return h("th", { scope: "col", class: look }, title);
  const current = route().params.order ?? "";
  const cycle = ascendingFirst.has(order) ? [order, `-${order}`] : [`-${order}`, order];
  const direction = cycle.includes(current) && (current === order ? "ascending" : "descending");
  const onclick = () => change({ order: cycle[cycle.indexOf(current) + 1] });
  return h("th", { scope: "col", class: look, "aria-sort": direction }, h("button", { type: "button", onclick }, title));
}

/**
 * @template T
 * @param {Layout<T>} layout
 * @param {T[]} items
 */
export function table({ label, columns, key, stale }, items) {
  const rows = items.map((item) =>
    h("tr", { key: key(item), class: stale?.(item) && "stale" }, columns.map(({ cell, look }) => h("td", { class: look }, cell(item)))),
  );
  const content = h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, columns.map(heading))), h("tbody", {}, rows));
  return h("div.card.scrolls", { role: "group", "aria-label": label, tabindex: 0 }, content);
}

/**
 * One page of a connection. The means to reach the others come first, so that nobody need scroll or tab through the rows to find them.
 * @template T
 * @param {Layout<T>} layout
 * @param {Connection<T>} list
 * @param {{ pending: boolean, nothing?: string }} options
 */
export function pagedTable(layout, list, { pending, nothing = "Nothing matches." }) {
  const { items, totalCount, coverage } = list;
  const why = totalCount > 0 ? "This page is now empty." : isPartial(coverage) ? "Nothing in the part that is known." : nothing;
  return h("div.paged", { "aria-busy": String(pending) }, pager(list, pending), items.length ? table(layout, items) : h("div.card", {}, empty(why)));
}

/**
 * @param {Connection<unknown>} list
 * @param {boolean} pending The cursors are then those of the page before.
 */
function pager(list, pending) {
  const { after, before, size } = route().params;
  const { hasNextPage, hasPreviousPage, startCursor, endCursor } = list.pageInfo;
  const paged = Boolean(after || before);
  if (!paged && !size && list.totalCount <= Number(pageSizes[0])) return null;
  /**
   * Not `disabled`, which would drop the focus on the last page.
   * @type {(text: string, enabled: boolean, to: import("../core/router.js").Params) => Child}
   */
  const button = (text, enabled, to) =>
    h("button", { type: "button", "aria-disabled": String(!enabled), onclick: () => enabled && !pending && change(to) }, text);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span.total", {}, `${list.items.length} of `, count(list)),
    choice("Rows", "size", pageSizes.map((length) => [length === usualSize ? "" : length, length])),
    h(
      "span.turns",
      {},
      button("First", paged, {}),
      button("Previous", hasPreviousPage && startCursor !== null, { before: startCursor }),
      button("Next", hasNextPage && endCursor !== null, { after: endCursor }),
    ),
  );
}
