// Works the dashboard for dashboard_page_test.go, in a browser that reaches only the gateway:
// node dashboard.js GATEWAY_URL CHROMIUM
// Each line of input is a JSON list: an action and its arguments. Each is answered by a line that says what the page shows.
// With SCREENSHOTS set to a directory, the action "screenshot" saves the page there.
// With DASHBOARD set to web/dashboard, modules and styles come from there, so that a change needs no new binary.
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { chromium } from "playwright-core";
import { readPage } from "./read-page.js";

const gateway = new URL(process.argv[2]);
const browser = await chromium.launch({ executablePath: process.argv[3] });
const context = await browser.newContext({ viewport: { width: 1400, height: 800 } });
context.setDefaultTimeout(60_000);

/** @type {string[]} */
const faults = [];
/** @type {string[]} */
const sockets = [];
await context.route(
  (url) => url.origin !== gateway.origin,
  (route) => {
    faults.push(`request to ${route.request().url()}`);
    return route.abort();
  },
);
const sources = process.env.DASHBOARD;
if (sources) await context.route("**/dashboard/**", (route) => route.fulfill({ path: join(sources, route.request().url().split("/dashboard/")[1]) }));

const page = await context.newPage();
page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
// A broken content security policy is reported here. So is a refused socket, which a test may cause.
page.on("console", (message) => message.type() === "error" && !message.text().startsWith("WebSocket connection") && faults.push(message.text()));
page.on("websocket", (socket) => sockets.push(socket.url()));

/** @type {(role: string, name: string) => import("playwright-core").Locator} */
const control = (role, name) => page.getByRole(/** @type {"link"} */ (role), { name, exact: true }).first();

/** @param {string} name */
async function tabTo(name) {
  for (let presses = 0; presses < 100; presses++) {
    await page.keyboard.press("Tab");
    if ((await page.evaluate(readPage)).focus === name) return;
  }
  throw new Error(`Tab does not reach ${name}`);
}

/** @type {Record<string, (...args: string[]) => Promise<unknown>>} */
const actions = {
  look: async () => {},
  open: (path) => page.goto(new URL(path, gateway).href),
  back: () => page.goBack(),
  reload: () => page.reload(),
  click: (role, name) => control(role, name).click(),
  choose: (label, option) => control("combobox", label).selectOption({ label: option }),
  fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),
  type: (text) => page.keyboard.type(text),
  press: (key) => page.keyboard.press(key),
  tabTo,
  select: (text) => page.getByText(text, { exact: true }).first().selectText(),
  scroll: (y) => page.evaluate((top) => (document.querySelector("[role=log]") ?? window).scrollTo({ top }), Number(y)),
  resize: (width, height) => page.setViewportSize({ width: Number(width), height: Number(height) }),
  prefer: (scheme) => page.emulateMedia({ colorScheme: scheme === "dark" ? "dark" : "light" }),
  screenshot: async (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) }),
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [action, ...args] = /** @type {string[]} */ (JSON.parse(line));
    const failure = await actions[action](...args).then(() => "", String);
    await page.waitForLoadState();
    console.log(JSON.stringify({ ...(await page.evaluate(readPage)), failure, faults, sockets }));
  }
} finally {
  await browser.close();
}
