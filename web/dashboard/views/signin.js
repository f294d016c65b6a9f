// Asks for a bearer token.
import { h } from "../core/dom.js";
import { connect, connection } from "../core/socket.js";
import { saveToken } from "../core/token.js";
import { notice } from "../parts/notices.js";

/** @param {Event} event */
function onsubmit(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.currentTarget);
  saveToken(/** @type {HTMLInputElement} */ (form.elements[0]).value);
  form.reset();
  connect();
}

/** The input has no name, so no submission can put the token in a URL. */
export const signIn = () =>
  h(
    "main.signin",
    { key: "signin" },
    h(
      "form.card",
      { onsubmit },
      h("div.brand", {}, h("img", { src: "dashboard/icon.svg", alt: "" }), "Fleetgraph"),
      h("h1", {}, "Sign in"),
      connection.reason && notice("bad", connection.reason),
      h("label", {}, h("span", {}, "Bearer token"), h("input", { type: "password", autocomplete: "off", required: true, focus: true })),
      h("button.primary", { type: "submit" }, "Sign in"),
      h("p.note", {}, "You see what your own rights allow in each cluster. The token is kept until this tab closes."),
    ),
  );
