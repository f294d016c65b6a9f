// Uses GraphiQL as a newcomer would, in a browser that reaches only the gateway.
// browser_test.go runs it: node graphiql.js GATEWAY_URL CHROMIUM SCENARIO
// It prints what it sees, one JSON line for each step, and the Go test judges that.
// With SCREENSHOTS set to a directory, it saves each step there.
import assert from "node:assert/strict";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { chromium } from "playwright-core";

const gateway = new URL("/graphiql", process.argv[2]);
const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const browser = await chromium.launch({ executablePath: process.argv[3] });
// Tall, because the editor draws only the lines in view.
const context = await browser.newContext({ viewport: { width: 1400, height: 1600 } });
context.setDefaultTimeout(60_000);

/** @type {string[]} */
const faults = [];
await context.route(
  (url) => url.origin !== gateway.origin,
  (route) => {
    faults.push(`request to ${route.request().url()}`);
    return route.abort();
  },
);
const page = await context.newPage();
page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("response", (response) => response.ok() || faults.push(`${response.status()} for ${response.url()}`));

const editor = page.locator(".graphiql-query-editor .view-lines");
const result = page.getByLabel("Result Window").locator(".view-lines");

/** @param {string} name */
async function openTab(name) {
  await page.locator(".graphiql-tab-button", { hasText: name }).click();
  await editor.filter({ hasText: name }).waitFor();
}

/** @param {"Run" | "Stop"} action */
const press = (action) => page.getByRole("button", { name: `${action} operation` }).click();

/**
 * Waits until the result shows a text, and prints the result.
 * @param {string} step
 * @param {string} text
 */
async function report(step, text) {
  await result.filter({ hasText: text }).waitFor();
  // The editor reuses its elements, so only their positions give the order of the lines.
  // They are found and read in one call, as it may redraw them between two.
  const shown = await result.evaluate((lines) =>
    [...lines.children]
      .toSorted((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
      .map((line) => line.textContent?.replaceAll("\u00a0", " "))
      .join("\n"),
  );
  await screenshot(step);
  console.log(JSON.stringify({ step, shown }));
}

/** @param {string} name */
async function screenshot(name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

/** The Go test changes the cluster, then sends a text that the change should bring into view. */
const nextChange = async () => String((await input.next()).value);

async function tour() {
  await page.goto(gateway.href);
  await editor.filter({ hasText: "TopMemory" }).waitFor();
  await press("Run");
  await report("query", '"data"');

  await openTab("PodChanges");
  await press("Run");
  await report("snapshot", '"synced": true');
  await report("change", await nextChange());
  await press("Stop");

  await openTab("Unhealthy");
  await editor.click();
  await page.keyboard.press("ControlOrMeta+A");
  // The marker under an unknown field shows that the worker runs and knows the schema.
  await page.keyboard.insertText("query Count @live { pods { totalCount noSuchField } }");
  await page.locator(".graphiql-query-editor .squiggly-error").first().waitFor();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText("query Count @live { pods { totalCount } }");
  await page.locator(".graphiql-query-editor .squiggly-error").first().waitFor({ state: "detached" });
  await press("Run");
  await report("live", '"totalCount"');
  await report("live-change", await nextChange());
  await press("Stop");
}

/** @param {string} query */
async function run(query) {
  await editor.click();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(query);
  await editor.filter({ hasText: query.split(" ")[1] }).waitFor();
  await press("Run");
}

/** The Go test sends the token. */
async function signIn() {
  const token = await nextChange();
  page.on("request", (request) => request.url().includes(token) && faults.push("the token is in a URL"));
  page.on("websocket", (socket) => socket.url().includes(token) && faults.push("the token is in the socket's URL"));
  await page.goto(gateway.href);
  await run("query Refused @live { viewer { name } }");
  await result.filter({ hasText: "UNAUTHENTICATED: send a token" }).waitFor();
  faults.length = 0; // So far there were refusals.

  await page.getByLabel("Bearer token").fill(`Bearer ${token} `);
  await page.getByRole("button", { name: "Use token" }).click();
  await run("query Http { http: viewer { name } }");
  await report("http", '"http"');

  await page.reload();
  await run("query Socket @live { socket: viewer { name } }");
  await report("socket", '"socket"');
  await press("Stop");
  assert(!JSON.stringify(await context.storageState()).includes(token), "the token is stored beyond the tab");

  assert.deepEqual(faults, []);
  await page.getByRole("button", { name: "Forget token" }).click();
  await run("query Forgotten { viewer { name } }");
  await result.filter({ hasText: "UNAUTHENTICATED" }).waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  faults.length = 0;
}

try {
  await (process.argv[4] === "token" ? signIn() : tour());
  assert.deepEqual(faults, []);
} catch (error) {
  console.error("faults:", faults, "\npage:", await page.locator("body").innerText());
  await screenshot("failure");
  throw error;
} finally {
  await browser.close();
  process.stdin.destroy();
}
