// Shows what the app in examples/pods displays. Usage: node example.js URL CHROMIUM
// It reports the page as clients/report.js does, and presses the button that each line of input names.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[3] });
const page = await browser.newPage();
page.setDefaultTimeout(90_000);
page.on("pageerror", (error) => {
  throw error;
});
await page.exposeFunction("report", (/** @type {string} */ name, /** @type {unknown} */ value) => console.log(JSON.stringify({ name, value })));
await page.addInitScript(`new MutationObserver(() => {
  report("heading", document.querySelector("h1")?.textContent);
  for (const list of document.querySelectorAll("ul")) report(list.ariaLabel, [...list.children].map((row) => row.textContent));
}).observe(document, { subtree: true, childList: true, characterData: true })`);
await page.goto(process.argv[2]);

for await (const name of createInterface({ input: process.stdin })) await page.getByRole("button", { name }).click();
await browser.close();
