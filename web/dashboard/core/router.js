// Keeps the view and all its state in the URL's fragment: #/pods?search=web.

/** @typedef {Record<string, string | null | undefined>} Params An empty value leaves the parameter out. */

let changed = () => {};

/** @returns {{ path: string, params: Record<string, string | undefined> }} */
export function route() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path || "clusters", params: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/**
 * @param {string} path
 * @param {Params} params
 */
export function href(path, params = {}) {
  const query = new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${path}${query.size ? "?" : ""}${query.toString().replaceAll("%3A", ":")}`;
}

/**
 * Changes some of the view's state. A cursor belongs to one filter and order, so any change leaves the page.
 * @param {Params} changes
 * @param {{ replace?: boolean }} options With `replace`, Back skips the state that is left.
 */
export function change(changes, { replace = false } = {}) {
  const { path, params } = route();
  const url = href(path, { ...params, after: null, before: null, ...changes });
  if (url === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", url);
  changed();
}

/** @param {() => void} listener */
export function onNavigate(listener) {
  changed = listener;
  addEventListener("hashchange", listener);
}
