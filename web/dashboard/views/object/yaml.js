// An object as YAML.
/** @import { Answer } from "../../core/store.js" */
import { h } from "../../core/dom.js";
import { load, watch } from "../../core/store.js";
import { progress } from "../../parts/notices.js";

const query = await load("object-yaml");

/**
 * Each line is keyed by its text, so that a change elsewhere leaves a selection alone.
 * @param {string} text
 */
function lines(text) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return text.split(/(?<=\n)/).map((line) => {
    const repeat = (seen.get(line) ?? 0) + 1;
    seen.set(line, repeat);
    const name = /^[\s-]*[\w./-]+:(?=\s)/.exec(line)?.[0] ?? "";
    return h("span", { key: `${repeat} ${line}` }, name && h("span.name", {}, name), line.slice(name.length));
  });
}

/** @type {import("../object.js").Tab} */
export function yaml({ fullName }) {
  /** @type {Answer<{ object: { yaml: string } | null }>} */
  const answer = watch(query, { name: fullName });
  const text = answer.data?.object?.yaml;
  return { answer, content: [progress(answer), text && h("pre.card.code", { role: "group", "aria-label": "YAML", tabindex: 0 }, lines(text))] };
}
