// Serves the built playground as the plainest web server would, and drives it.

/** @import {TestContext} from "node:test" */
/** @import {BrowserContextOptions, Page} from "playwright-core" */
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { after } from "node:test";
import { here, open, settled } from "./harness.js";

const FOLDER = here("../../target/playground/");
export const FILES = new Map(readdirSync(FOLDER).map((name) => [name, readFileSync(FOLDER + name)]));
const TYPES = new Map([
  [".html", "text/html"],
  [".css", "text/css"],
  [".js", "text/javascript"],
]);
const PATH = "/some/course/";

const server = createServer((request, response) => {
  const name = request.url?.slice(PATH.length) || "index.html";
  response.writeHead(FILES.has(name) ? 200 : 404, {
    "content-type": TYPES.get(extname(name)) ?? "application/octet-stream",
  });
  response.end(FILES.get(name));
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close());
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
export const HOME = `http://127.0.0.1:${port}${PATH}`;

/**
 * A request for anything but one of the folder's files fails the test.
 * @param {TestContext} t @param {Record<string, string>|string} [start] Fields, or a link.
 * @param {BrowserContextOptions} [options]
 */
export async function openPlayground(t, start = HOME, options = {}) {
  const link = typeof start === "string" ? start : `${HOME}#${new URLSearchParams(start)}`;
  const isOwn = (/** @type {string} */ url) =>
    url.startsWith(HOME) && FILES.has(url.slice(HOME.length) || "index.html");
  return ready(await open(t, link, isOwn, options));
}

/** @param {Page} page */
export async function ready(page) {
  await page.waitForSelector("main[aria-busy=false]", { state: "attached" });
  return settled(page);
}

/** @param {Page} page @param {string} name @param {string} value */
export async function fill(page, name, value) {
  await page.fill(`[name=${name}]`, value);
  await ready(page);
}

/** @param {Page} page @param {string} selector @param {string} value */
export async function choose(page, selector, value) {
  await page.selectOption(selector, value);
  await ready(page);
}

/** @param {Page} page @param {string} name */
export async function openTab(page, name) {
  await page.click(`[data-tab=${name}]`);
  await ready(page);
}

/** @param {Page} page */
export async function run(page) {
  await page.click("#start");
  await page.waitForSelector("#stop:disabled");
}

/** The name and text of what a button downloads. @param {Page} page @param {string} selector
 * @returns {Promise<[string, string]>} */
export async function downloaded(page, selector) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
  return [download.suggestedFilename(), readFileSync(await download.path(), "utf8")];
}
