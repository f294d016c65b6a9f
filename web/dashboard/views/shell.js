// The frame around every view: navigation, the state of the connection, the theme and the user.
/** @import { Child, Children } from "../core/dom.js" */
/** @import { Answer } from "../core/store.js" */
import { h } from "../core/dom.js";
import { clock } from "../core/format.js";
import { href, route } from "../core/router.js";
import { connect, connection, signOut } from "../core/socket.js";
import { fleet } from "../parts/list.js";
import { empty } from "../parts/marks.js";
import { notice } from "../parts/notices.js";
import { themeChoice } from "../parts/theme.js";
import { cluster } from "./cluster.js";
import { clusters } from "./clusters.js";
import { nodes } from "./nodes.js";
import { object } from "./object.js";
import { objects } from "./objects.js";
import { pods } from "./pods.js";
import { problems } from "./problems.js";
import { signIn } from "./signin.js";
import { workloads } from "./workloads.js";

/**
 * @typedef {object} View
 * @property {string} title
 * @property {Child} [subtitle]
 * @property {Answer<unknown>} [answer] The operation that GraphiQL opens.
 * @property {Child} content
 */

const lists = { clusters, nodes, workloads, pods, problems, objects };
const views = new Map(Object.entries({ ...lists, cluster, object }));

/** @returns {View} */
const notFound = () => ({ title: "No such view", content: empty("Nothing is at this address.") });

/** @returns {{ title: string, content: Children }} */
export function shell() {
  // Signed out, the page asks for no operation, and so forgets every answer.
  if (connection.state === "signedOut") return { title: "Sign in", content: [signIn()] };
  const { path, params } = route();
  const { title, subtitle, answer, content } = (views.get(path) ?? notFound)();
  const main = h(
    "main",
    { key: JSON.stringify([path, params.name]), class: connection.state === "lost" && "frozen" },
    h("div.heading", {}, h("div", {}, h("h1", { tabindex: -1 }, title), subtitle), answer && graphiqlLink(answer)),
    content,
  );
  const skip = h("button.skip", { type: "button", onclick: () => document.querySelector("h1")?.focus() }, "Skip to content");
  return { title, content: [skip, h("div.top", {}, header(), connection.state === "lost" && disconnected()), main] };
}

function header() {
  const { path, params } = route();
  const scope = { cluster: params.cluster, namespace: params.namespace };
  const links = Object.keys(lists).map((name) =>
    h("a", { href: href(name, scope), "aria-current": name === path && "page" }, name[0].toUpperCase() + name.slice(1)),
  );
  const [tone, text] = connection.state === "live" ? ["good", "Live"] : connection.state === "lost" ? ["bad", "Disconnected"] : ["busy", "Connecting"];
  const viewer = fleet().data?.viewer;
  return h(
    "header",
    {},
    h("a.brand", { href: href("clusters") }, h("img", { src: "dashboard/icon.svg", alt: "" }), "Fleetgraph"),
    h("nav.tabs", { "aria-label": "Views" }, links),
    h(
      "div.session",
      {},
      h("span.status", { class: tone, role: "status" }, text),
      themeChoice(),
      viewer && viewer.authMode !== "NONE" && [h("span", {}, viewer.name), h("button", { type: "button", onclick: () => signOut("") }, "Sign out")],
    ),
  );
}

function disconnected() {
  const { reason, heardAt } = connection;
  return notice(
    "bad",
    "Not connected to the gateway.",
    heardAt > 0 && `What you see is from ${clock(heardAt)}. `,
    `Trying again${reason && ` (${reason})`}… `,
    h("button", { type: "button", onclick: connect }, "Try now"),
  );
}

/**
 * In the fragment, so that no server or proxy logs it or finds it too long.
 * @param {Answer<unknown>} answer
 */
function graphiqlLink({ query, variables }) {
  const fragment = new URLSearchParams({ query, variables: JSON.stringify(variables, null, 2) });
  return h("a.button", { href: `graphiql#${fragment}` }, "Open in GraphiQL");
}
