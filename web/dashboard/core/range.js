// Asks for a range of usage history, and settles for less where the gateway keeps less.
/** @import { Answer } from "./store.js" */
import { connection } from "./socket.js";
import { watch } from "./store.js";

/**
 * @template T
 * @typedef {{ answer: Answer<T>, refusal?: string }} Ranged
 */

/**
 * Why each range was refused. The next connection may be to a gateway that keeps more.
 * @type {{ opening: number, reasons: Map<string | undefined, string> }}
 */
let refused = { opening: 0, reasons: new Map() };

/**
 * Watches a query that takes `$range`. Without one, the gateway answers with a day, or with all that it keeps if that is less.
 * @template T
 * @param {string} query
 * @param {object} variables
 * @param {string | undefined} range
 * @returns {Ranged<T>}
 */
export function watchRange(query, variables, range) {
  if (refused.opening !== connection.openings) refused = { opening: connection.openings, reasons: new Map() };
  if (!refused.reasons.has(range)) {
    /** @type {Answer<T>} */
    const answer = watch(query, { ...variables, range }, { keep: true });
    const fault = answer.errors.find(({ path, extensions }) => path?.at(-1) === "history" && extensions?.code === "BAD_USER_INPUT");
    if (!fault) return { answer };
    refused.reasons.set(range, fault.message);
  }
  return { answer: watch(query, variables, { keep: true }), refusal: refused.reasons.get(range) };
}
