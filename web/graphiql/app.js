// Starts GraphiQL. Without the bundle a browser loads this file as it is, so it has no JSX.
import { GraphiQL } from "graphiql";
import { createElement, useEffect, useMemo, useState } from "react";
import { createRoot } from "react-dom/client";
import { savedToken, TokenBar } from "./token.js";
import { gatewayTransport } from "./transport.js";

const root = /** @type {HTMLElement} */ (document.getElementById("graphiql"));
/** @type {string[]} */
const examples = JSON.parse(root.dataset.examples ?? "[]");

const defaultTabs = examples.map((query) => ({ query }));
const needsToken = root.dataset.needsToken === "true";

function App() {
  const [token, setToken] = useState(needsToken ? savedToken : "");
  // With a new transport, GraphiQL also asks for the schema again.
  const transport = useMemo(() => gatewayTransport(new URL("graphql", location.href).href, token), [token]);
  useEffect(() => transport.close, [transport]);
  return [
    needsToken && createElement(TokenBar, { key: "token", token, onChange: setToken }),
    createElement(GraphiQL, { key: "editor", brand: "Fleetgraph", transport, defaultTabs }),
  ];
}

createRoot(root).render(createElement(App));
