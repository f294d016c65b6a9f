// Runs exactly the operations that the page asked for when it was last drawn, and holds their answers.
/** @import { Fault, Response } from "./socket.js" */
import { applyPatch } from "./patch.js";
import { connection, start } from "./socket.js";

/**
 * @template T
 * @typedef {object} Answer
 * @property {string} query
 * @property {object} variables
 * @property {T | null} data
 * @property {Fault[]} errors
 * @property {boolean} pending Nothing has come yet. Any `data` is that of the variables before.
 * @property {boolean} ended
 * @property {() => void} retry
 */

/** @type {Map<string, { answer: Answer<unknown>, stop: () => void }>} */
const running = new Map();
/** @type {Set<string>} */
const wanted = new Set();

/**
 * Fetches a document from queries/.
 * @param {string} name
 */
export async function load(name) {
  const response = await fetch(new URL(`../queries/${name}.graphql`, import.meta.url));
  if (!response.ok) throw new Error(`${response.url}: status ${response.status}`);
  return response.text();
}

/** @param {() => void} listener Hears of every answer, and of the connection's state. */
export function onChange(listener) {
  let before = connection.state;
  connection.onchange = () => {
    // What failed may have failed with the connection, so a new one tries it again.
    if (connection.state === "live" && before !== "live") {
      for (const [key, { answer }] of running) if (answer.ended && answer.errors.length > 0) forget(key);
    }
    before = connection.state;
    listener();
  };
}

/**
 * Calls a function that may call `watch`, and then stops the operations that it no longer asked for.
 * @template T
 * @param {() => T} describe
 */
export function withOperations(describe) {
  wanted.clear();
  const result = describe();
  for (const key of running.keys()) if (!wanted.has(key)) forget(key);
  return result;
}

/**
 * Returns an operation's latest answer, and starts the operation if it is new.
 * @template T
 * @param {string} query
 * @param {object} variables
 * @param {{ keep?: boolean, reduce?: (data: T | null, response: Response) => T | null }} options
 *   With `keep`, the data of the same query stands in until the new variables are answered. `reduce` folds a stream's responses.
 * @returns {Answer<T>}
 */
export function watch(query, variables = {}, { keep = false, reduce = latest } = {}) {
  const key = JSON.stringify([query, variables]);
  wanted.add(key);
  const known = running.get(key);
  if (known) return /** @type {Answer<T>} */ (known.answer);

  const earlier = keep ? [...running.values()].find(({ answer }) => answer.query === query) : undefined;
  const retry = () => {
    forget(key);
    connection.onchange();
  };
  /** @type {Answer<T>} */
  const answer = { query, variables, data: /** @type {T} */ (earlier?.answer.data ?? null), errors: [], pending: true, ended: false, retry };
  /** @param {Partial<Answer<T>>} news */
  const tell = (news) => {
    Object.assign(answer, news, { pending: false });
    connection.onchange();
  };
  const stop = start({
    // Patches are a variable so that GraphiQL, which is not given it, shows whole answers.
    request: { query, variables: query.includes("$patch") ? { ...variables, patch: true } : variables },
    next: (response, first) => tell({ data: reduce(first ? null : answer.data, response), errors: response.errors ?? [] }),
    // What a failed operation last sent is no longer kept current.
    end: (errors) => tell(errors.length ? { ended: true, errors, data: null } : { ended: true }),
  });
  running.set(key, { answer, stop });
  return answer;
}

/** @param {string} key */
function forget(key) {
  running.get(key)?.stop();
  running.delete(key);
}

/**
 * @template T
 * @param {T | null} data
 * @param {Response} response
 */
function latest(data, response) {
  const patch = response.extensions?.patch;
  return /** @type {T | null} */ (patch ? applyPatch(data, patch) : (response.data ?? null));
}
