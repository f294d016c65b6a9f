// The usage of one object or cluster: its bars and its history.
/** @import { FullHistory, Measure, Usage } from "../types.js" */
import { h } from "../core/dom.js";
import { largeUnits, smallUnits, span } from "../core/format.js";
import { route } from "../core/router.js";
import { choice } from "./controls.js";
import { chart } from "./history.js";
import { note, section } from "./marks.js";
import { gaps, withMetricsNotice } from "./notices.js";
import { allocatable, bars } from "./usage.js";

/** The URL's range of history. A day is the gateway's default. */
export function range() {
  const { range = "1h" } = route().params;
  return range === "day" ? undefined : range;
}

/**
 * @param {Usage<FullHistory>} usage
 * @param {boolean} machine Whether it is a node's or a cluster's.
 * @param {string | undefined} refusal Why the history is not of the range that was asked for.
 */
export function usageSection(usage, machine, refusal) {
  /** @type {(title: string, measure: Measure) => import("../core/dom.js").Child} */
  const panel = (title, measure) =>
    h(
      "div.card.padded",
      {},
      h("h3", {}, title, machine && h("span.faint", {}, allocatable(usage, measure), " allocatable")),
      bars(usage, measure, machine),
      usage.history && chart(usage.history, measure, machine ? largeUnits : smallUnits),
    );
  const ranges = choice("History", "range", [["15m", "15 minutes"], ["", "1 hour"], ["6h", "6 hours"], ["day", "Up to a day"]]);
  return section(
    "Usage",
    "history" in usage && h("div.aside", {}, ranges),
    gaps(usage.coverage),
    withMetricsNotice(usage, h("div.columns", {}, panel("CPU", "cpu"), panel("Memory", "memory"))),
    refusal && usage.history && note(`The charts show the last ${span(usage.history.from, usage.history.to)}: ${refusal}.`),
  );
}
