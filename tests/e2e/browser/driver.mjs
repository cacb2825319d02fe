// Drives one Chromium page for a test: each line of input calls a method of Playwright's and gets one line back.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [playwright, profile, options] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)(playwright);
const context = await chromium.launchPersistentContext(profile, {
  executablePath: "/usr/bin/chromium",
  // A name that is not loopback, as the browser sees it, and no way to anywhere else.
  args: ["--host-resolver-rules=MAP desk.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  ...JSON.parse(options),
});
context.setDefaultTimeout(45_000);
const [page] = context.pages();
const devtools = await context.newCDPSession(page);

/** @type {string[]} */
const faults = [];
page.on("pageerror", (/** @type {Error} */ error) => faults.push(String(error.stack)));
page.on("console", (/** @type {{text(): string}} */ line) => /Content Security/.test(line.text()) && faults.push(line.text()));

const own = {
  faults: () => faults,
  /** @param {string} selector Of a link. */
  async download(selector) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.locator(selector).click()]);
    return [download.suggestedFilename(), await download.path()];
  },
};
/** @type {Record<string, any>} */
const targets = { page, devtools, keyboard: page.keyboard, own };

for await (const line of createInterface({ input: process.stdin })) {
  const { type, target, args } = JSON.parse(line);
  const answer = { type: "response", command: type };
  try {
    const result = await (targets[target] ?? page.locator(target))[type](...args);
    const data = /^(goto|reload|screenshot|waitFor.*)$/.test(type) ? null : result;
    console.log(JSON.stringify({ ...answer, success: true, data }));
  } catch (error) {
    const shown = await page.locator("body").innerText();
    console.log(JSON.stringify({ ...answer, success: false, error: String(error), faults, shown }));
  }
}
await context.close();
