// Points the editor at the workers that lie beside the bundle.

/** @type {import("monaco-editor").Environment} */
const environment = {
  getWorker(_id, label) {
    const name = label === "graphql" || label === "json" ? label : "editor";
    return new Worker(new URL(`${name}.worker.js`, import.meta.url));
  },
};
Object.assign(globalThis, { MonacoEnvironment: environment });
