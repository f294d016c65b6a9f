// Starts GraphiQL. Without the bundle a browser loads this file as it is, so it has no JSX.
import { GraphiQL } from "graphiql";
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { gatewayTransport } from "./transport.js";

const root = /** @type {HTMLElement} */ (document.getElementById("graphiql"));
/** @type {string[]} */
const examples = JSON.parse(root.dataset.examples ?? "[]");

createRoot(root).render(
  createElement(GraphiQL, {
    brand: "Fleetgraph",
    transport: gatewayTransport(new URL("graphql", location.href).href),
    defaultTabs: examples.map((query) => ({ query })),
  }),
);
