import { createElement } from "react";

// The token lasts as long as the tab. GraphiQL's own storage would keep it on disk. The dashboard reads the same key.
const key = "fleetgraph:token";

export const savedToken = () => sessionStorage.getItem(key) ?? "";

/**
 * The bar in which a token is entered. Its input has no name, so no submission can put it in a URL.
 * @param {{ token: string, onChange: (token: string) => void }} props
 */
export function TokenBar({ token, onChange }) {
  /** @param {string} next */
  function use(next) {
    if (next) sessionStorage.setItem(key, next);
    else sessionStorage.removeItem(key);
    onChange(next);
  }

  /** @param {import("react").SyntheticEvent<HTMLFormElement>} event */
  function submit(event) {
    event.preventDefault();
    const input = /** @type {HTMLInputElement} */ (event.currentTarget.elements[0]);
    // A token is often copied with its scheme, or with a terminal's line breaks.
    use(input.value.replace(/^\s*Bearer\s/i, "").replace(/\s/g, ""));
    input.value = "";
  }

  return createElement(
    "form",
    { className: "token", onSubmit: submit },
    createElement("input", {
      type: "password",
      autoComplete: "off",
      required: true,
      pattern: "[ -~]+",
      "aria-label": "Bearer token",
      placeholder: token ? "Paste another token" : "Paste a bearer token",
    }),
    createElement("button", { type: "submit" }, "Use token"),
    token && createElement("button", { type: "button", onClick: () => use("") }, "Forget token"),
    createElement("span", { role: "status" }, token ? "The token is kept until this tab closes." : "This gateway needs a token."),
  );
}
