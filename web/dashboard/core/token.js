// Keeps the bearer token for as long as the tab lasts. GraphiQL reads the same key, so one sign-in serves both.
const key = "fleetgraph:token";

export const savedToken = () => sessionStorage.getItem(key) ?? "";

/** @param {string} text As pasted: perhaps with its scheme, or with a terminal's line breaks. Empty forgets the token. */
export function saveToken(text) {
  const token = text.replace(/^\s*Bearer\s/i, "").replace(/\s/g, "");
  if (token) sessionStorage.setItem(key, token);
  else sessionStorage.removeItem(key);
}
