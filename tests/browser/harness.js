// A real headless Chromium and the real binary. CFGOPT and CHROMIUM name them, if they are not in the usual
// places.

/** @import {TestContext} from "node:test" */
/** @import {BrowserContextOptions, Page} from "playwright-core" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @param {string} path */
export const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const BINARY = process.env.CFGOPT ?? here("../../target/debug/cfgopt");
export const EXAMPLE = here("../../fixtures/example.tac");
/** @type {BrowserContextOptions} */
export const PHONE = { viewport: { width: 390, height: 760 }, isMobile: true, hasTouch: true };

/** @param {string[]} args @param {string} [input] */
export const cfgopt = (args, input) =>
  execFileSync(BINARY, args, { input, encoding: "utf8", maxBuffer: 1 << 30 });

export function analysisNames() {
  const [, ...rows] = cfgopt(["passes"]).split("\n\n")[1].split("\n");
  return rows.map((row) => row.trim().split(" ")[0]);
}

const folder = mkdtempSync(join(tmpdir(), "cfgopt-"));
const executablePath =
  process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/**
 * An error, a dialog or a request that is not expected fails the test.
 * @param {TestContext} t @param {string} url @param {(url: string) => boolean} isExpected
 * @param {BrowserContextOptions} options
 */
export async function open(t, url, isExpected, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
  const page = await context.newPage();
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "console",
    (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()),
  );
  page.on("dialog", (dialog) => (problems.push("a dialog"), dialog.dismiss()));
  context.on("request", (request) => isExpected(request.url()) || problems.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

/** @param {TestContext} t @param {string} name @param {string|Buffer} content
 * @param {BrowserContextOptions} options */
export function openFile(t, name, content, options = {}) {
  writeFileSync(join(folder, name), content);
  const url = pathToFileURL(join(folder, name)).href;
  return open(t, url, (asked) => asked === url, { offline: true, ...options });
}

/** Waits until all is shown and drawn. @param {Page} page */
export async function settled(page) {
  await page.waitForFunction(
    () =>
      document.querySelector("[aria-busy]") &&
      !document.querySelector("main[aria-busy=true], body > [aria-busy=true]"),
  );
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  return page;
}

/** @param {Page} page @param {string[]} keys */
export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled(page);
  }
}

/** @param {Page} page @param {string} selector */
export const texts = async (page, selector) =>
  (await page.locator(selector).allTextContents()).map((text) => text.trim());

/** @param {Page} page @param {string} selector */
export const text = async (page, selector) => (await texts(page, selector)).join("\n");

/** @param {Page} page @param {string} selector */
export async function box(page, selector) {
  const found = await page.locator(selector).first().boundingBox();
  assert.ok(found, `${selector} is not shown`);
  return found;
}

/** The pieces of text in view whose contrast is below WCAG's 4.5:1. @param {Page} page */
export function faintTexts(page) {
  return page.evaluate(() => {
    const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
    );
    /** Of the colours laid one over another. @param {[colour: string, opacity: number][]} layers */
    const luminance = (layers) => {
      for (const [colour, opacity] of layers) {
        Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
      }
      const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
        .map((byte) => byte / 255)
        .map((share) => (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4));
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    return [...document.querySelectorAll("body *:not(svg *, option, textarea)")].flatMap((element) => {
      const own = [...element.childNodes]
        .filter((node) => node instanceof Text)
        .map((node) => node.data)
        .join("");
      if (!own.trim() || !element.checkVisibility()) return [];
      const styles = [];
      for (let at = /** @type {Element|null} */ (element); at; at = at.parentElement)
        styles.unshift(getComputedStyle(at));
      /** @type {[string, number][]} */
      const behind = styles.map((style) => [style.backgroundColor, 1]);
      const opacity = styles.reduce((product, style) => product * Number(style.opacity), 1);
      const shades = [luminance(behind), luminance([...behind, [getComputedStyle(element).color, opacity]])];
      const ratio = Math.max(...shades) / Math.min(...shades);
      return ratio < 4.5 ? [`${own.trim()}: ${ratio.toFixed(1)}`] : [];
    });
  });
}
