// The pods of a workload, node, namespace or service.
/** @import { Answer } from "../../core/store.js" */
/** @import { Connection } from "../../types.js" */
/** @import { Pod } from "../pods.js" */
import { load, watch } from "../../core/store.js";
import { gaps, progress } from "../../parts/notices.js";
import { ordering, pagedTable, paging } from "../../parts/table.js";
import { podLayout } from "../pods.js";

const query = await load("object-pods");

/** @type {import("../object.js").Tab} */
export function pods({ fullName }) {
  /** @type {Answer<{ object: { pods: Connection<Pod> } | null }>} */
  const answer = watch(query, { name: fullName, ...ordering(), ...paging() }, { keep: true });
  const list = answer.data?.object?.pods;
  const options = { pending: answer.pending, nothing: "It has no pods." };
  return { answer, content: [progress(answer), list && [gaps(list.coverage), pagedTable(podLayout, list, options)]] };
}
