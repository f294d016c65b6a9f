// The logs of a pod, or of all the pods of a workload.
/** @import { Tag } from "../../core/dom.js" */
/** @import { Response } from "../../core/socket.js" */
/** @import { Answer } from "../../core/store.js" */
/** @import { Coverage } from "../../types.js" */
/** @import { Subject, Tab } from "../object.js" */
import { h } from "../../core/dom.js";
import { clock, whole } from "../../core/format.js";
import { route } from "../../core/router.js";
import { load, watch } from "../../core/store.js";
import { choice, toggle } from "../../parts/controls.js";
import { note } from "../../parts/marks.js";
import { gaps, lines as listed, notice, progress } from "../../parts/notices.js";

/**
 * @typedef {{ podName: string, container: string, time: string | null, text: string, truncated: boolean }} Line
 * @typedef {{ type: string, podName: string, container: string, message: string | null }} News
 * @typedef {{ lines: Line[], events: News[], omitted: number, coverage: Coverage }} Batch
 * @typedef {{ rows: { at: number, row: Tag }[], troubles: Map<string, string>, omitted: number, coverage: Coverage }} Followed
 */

const [followQuery, tailQuery] = await Promise.all([load("logs-follow"), load("logs-tail")]);
const tail = 500;
const kept = 5000;
const failure = "Logs cannot be read.";
let lastKey = 0;

/**
 * @param {Line} line
 * @param {string} source
 * @param {number} key
 */
const row = ({ time, text, truncated }, source, key) =>
  h("div", { key }, h("span.faint", {}, time && `${clock(time)} `), h("span.name", {}, source && `${source} `), h("span", {}, text), truncated && h("span.tag.warn", {}, "cut"));

/**
 * Rows are described once, as they arrive, so a long log costs little to draw again.
 * @param {Followed | null} before
 * @param {Response} response
 * @param {(line: Line) => string} source
 * @returns {Followed | null}
 */
function append(before, response, source) {
  const batch = /** @type {{ logs: Batch } | null | undefined} */ (response.data)?.logs;
  if (!batch) return null;
  const added = batch.lines.map((line) => ({ at: line.time ? Date.parse(line.time) : Date.now(), row: row(line, source(line), ++lastKey) }));
  const troubles = before?.troubles ?? new Map();
  for (const { type, podName, container, message } of batch.events) {
    const name = `${podName}/${container}`;
    if (type === "LOST") troubles.set(`lost ${name}`, `${name}: ${message}`);
    else if (type === "FAILED") troubles.set(name, `${name}: ${message}`);
    else troubles.delete(name);
  }
  // Containers' lines are merged as they arrive, not as they were written.
  const rows = [...(before?.rows ?? []), ...added].sort((a, b) => a.at - b.at).slice(-kept);
  return { rows, troubles, omitted: batch.omitted, coverage: batch.coverage };
}

/** @param {Tag[]} rows */
const pane = (rows) => h("div.card.code.log", { role: "log", "aria-label": "Log", "aria-live": "off", tabindex: 0, tail: true }, rows);

/** @type {(subject: Subject, container: string | undefined) => ReturnType<Tab>} */
function followed({ id, __typename }, container) {
  /** @param {Line} line */
  const source = (line) => [__typename !== "Pod" && line.podName, !container && line.container].filter(Boolean).join("/");
  /** @type {Answer<Followed>} */
  const answer = watch(followQuery, { id, container, tail }, { reduce: (before, response) => append(before, response, source) });
  const log = answer.data;
  const extent = log?.rows.length === kept ? `The last ${whole(kept)} lines.` : `Starts with the last ${tail} lines of each container.`;
  const shown = log && [
    gaps(log.coverage),
    log.troubles.size > 0 && notice("warn", "Some lines are missing.", listed([...log.troubles.values()])),
    log.omitted > 0 && notice("warn", "Some containers are not being read.", `${log.omitted} are over the limit.`),
    pane(log.rows.map(({ row }) => row)),
    note([log.rows.length ? extent : "No lines so far.", answer.ended && " The log has ended."]),
  ];
  return { answer, content: [progress(answer, failure), shown] };
}

/** @type {(subject: Subject, container: string | undefined, previous: boolean) => ReturnType<Tab>} */
function still({ id }, container, previous) {
  /** @type {Answer<{ pod: { logs: { container: string, truncated: boolean, lines: Line[] } | null } | null }>} */
  const answer = watch(tailQuery, { id, container, tail, previous });
  const log = answer.data?.pod?.logs;
  const shown = log && [
    pane(log.lines.map((line, index) => row(line, "", index))),
    note(`The last ${log.lines.length} lines of ${log.container}${log.truncated ? ", cut short by a limit" : ""}.`),
  ];
  return { answer, content: [progress(answer, failure), shown] };
}

/** @type {Tab} */
export function logs(subject) {
  const { container, follow, previous } = route().params;
  const isPod = subject.__typename === "Pod";
  const following = !isPod || (follow !== "off" && !previous);
  const { containers = [], initContainers = [] } = subject.template ?? subject;
  const names = [...containers, ...initContainers].map(({ name }) => /** @type {[string, string]} */ ([name, name]));
  const toolbar = h(
    "div.toolbar",
    {},
    choice("Container", "container", [["", following ? "All" : "Default"], ...names]),
    isPod && [
      toggle("Follow", following, (on) => ({ follow: on ? null : "off", previous: null })),
      toggle("Previous run", Boolean(previous), (on) => ({ previous: on ? "on" : null })),
    ],
  );
  const { answer, content } = following ? followed(subject, container) : still(subject, container, Boolean(previous));
  return { answer, content: [toolbar, content] };
}
