// Applies the JSON Patches (RFC 6902) that `@live(patch: true)` sends.

/** @typedef {{ op: string, path: string, from?: string, value?: unknown }} Step */

/**
 * Changes a document in place, and returns it or its replacement.
 * @param {unknown} document
 * @param {Step[]} steps
 */
export function applyPatch(document, steps) {
  const root = { "": document };
  for (const { op, path, from = "", value } of steps) {
    if (op === "remove") take(root, path);
    else if (op === "move") put(root, path, take(root, from));
    else if (op === "copy") put(root, path, structuredClone(Reflect.get(...locate(root, from))));
    else if (op === "add") put(root, path, value);
    else if (op === "replace") Reflect.set(...locate(root, path), value);
    else throw new Error(`unknown patch operation ${op}`);
  }
  return root[""];
}

/** @type {(root: object, pointer: string) => [parent: object, key: string]} */
function locate(root, pointer) {
  const keys = pointer.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const last = keys.pop() ?? "";
  return [keys.reduce((parent, key) => Reflect.get(parent, key), root), last];
}

/** @type {(root: object, pointer: string) => unknown} */
function take(root, pointer) {
  const [parent, key] = locate(root, pointer);
  if (Array.isArray(parent)) return parent.splice(Number(key), 1)[0];
  const value = Reflect.get(parent, key);
  Reflect.deleteProperty(parent, key);
  return value;
}

/** @type {(root: object, pointer: string, value: unknown) => void} */
function put(root, pointer, value) {
  const [parent, key] = locate(root, pointer);
  if (Array.isArray(parent)) parent.splice(key === "-" ? parent.length : Number(key), 0, value);
  else Reflect.set(parent, key, value);
}
