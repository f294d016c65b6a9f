// What has happened to an object.
/** @import { Answer } from "../../core/store.js" */
/** @import { Layout } from "../../parts/table.js" */
/** @import { Connection } from "../../types.js" */
import { load, watch } from "../../core/store.js";
import { ago, none, status } from "../../parts/marks.js";
import { gaps, progress } from "../../parts/notices.js";
import { pagedTable, paging } from "../../parts/table.js";

/**
 * @typedef {object} Event
 * @property {string} id
 * @property {string | null} type
 * @property {string | null} reason
 * @property {string | null} message
 * @property {number} count
 * @property {string | null} lastSeenAt
 * @property {{ kind: string | null, name: string | null }} involvedObject
 */

const query = await load("object-events");

/** @type {Layout<Event>} */
const layout = {
  label: "Events",
  key: ({ id }) => id,
  columns: [
    { title: "Last seen", look: "number", cell: ({ lastSeenAt }) => ago(lastSeenAt) },
    { title: "Type", cell: ({ type }) => (type ? status(type === "Warning" ? "DEGRADED" : "UNKNOWN", type) : none()) },
    { title: "Reason", cell: ({ reason }) => reason },
    { title: "Object", cell: ({ involvedObject: { kind, name } }) => [kind, " ", name] },
    { title: "Count", look: "number", cell: ({ count }) => count },
    { title: "Message", look: "wide", cell: ({ message }) => message },
  ],
};

/** @type {import("../object.js").Tab} */
export function events({ fullName }) {
  /** @type {Answer<{ object: { events: Connection<Event> } | null }>} */
  const answer = watch(query, { name: fullName, ...paging() }, { keep: true });
  const list = answer.data?.object?.events;
  const options = { pending: answer.pending, nothing: "No events. A cluster usually keeps them for an hour." };
  return { answer, content: [progress(answer), list && [gaps(list.coverage), pagedTable(layout, list, options)]] };
}
