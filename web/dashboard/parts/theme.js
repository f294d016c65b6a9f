// Light or dark: the system's, unless the user chose.
import { h } from "../core/dom.js";

const key = "fleetgraph:theme";
const page = document.documentElement;
page.dataset.theme = localStorage.getItem(key) ?? "auto";

/** @param {Event} event */
function onchange(event) {
  page.dataset.theme = /** @type {HTMLSelectElement} */ (event.currentTarget).value;
  localStorage.setItem(key, page.dataset.theme);
}

export function themeChoice() {
  const options = Object.entries({ auto: "System theme", light: "Light", dark: "Dark" });
  return h("select", { "aria-label": "Theme", onchange }, options.map(([value, text]) => h("option", { value, selected: value === page.dataset.theme }, text)));
}
