// Drives Chromium for tests/support/browser.rs: node browser.mjs NPM_SET_FOLDER TIMEOUT_MS
//
// Each line of stdin is {snippet, arg}. Each line of stdout is {value} or {error}.

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";

const [packages, timeout] = process.argv.slice(2);
const load = createRequire(join(packages, "package.json"));
const AsyncFunction = (async () => {}).constructor;

/** @returns {string} the path of the Chromium on PATH */
function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => folders.map((at) => join(at, name)));
  const found = paths.find((path) => existsSync(path));
  if (!found) throw new Error("no chromium on PATH");
  return found;
}

const browser = await load("playwright-core").chromium.launch({
  executablePath: findChromium(),
  // No name resolves but localhost, so neither Chromium nor a page reaches out.
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
});
const context = await browser.newContext();
context.setDefaultTimeout(Number(timeout));

const state = {
  page: await context.newPage(),
  /** @type {string[]} */
  errors: [],
  /** @returns {Promise<string[]>} what axe-core finds serious or critical on the page */
  async violations() {
    // A list of hosts is dimmed for the moment in which it is drawn again.
    await state.page.locator("[data-hosts][aria-busy]").first().waitFor({ state: "detached" });
    await state.page.evaluate(load("axe-core").source);
    const { violations } = await state.page.evaluate("axe.run()");
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
  },
};
context.on("weberror", (error) => state.errors.push(String(error.error())));
context.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && state.errors.push(line.text()));
context.on("dialog", (dialog) => {
  state.errors.push(`dialog: ${dialog.message()}`);
  dialog.dismiss().catch(() => {});
});

/**
 * @param {{snippet: string, arg: unknown}} command
 * @returns {Promise<{value: unknown} | {error: string}>}
 */
async function run({ snippet, arg }) {
  try {
    return { value: await new AsyncFunction("page", "context", "state", "arg", snippet)(state.page, context, state, arg) };
  } catch (error) {
    const shown = await state.page.innerText("body", { timeout: 2000 }).catch(() => "");
    return { error: `${error}\n--- ${state.page.url()}\n${shown.slice(0, 3000)}` };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await run(JSON.parse(line)))}\n`);
}
await browser.close();
