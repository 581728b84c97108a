// What the tests of the page ask about it.

/** @import {TestContext} from "node:test" */
/** @import {BrowserContextOptions, Page} from "playwright-core" */
import { box, cfgopt, openFile, settled, text, texts } from "./harness.js";

/** @param {TestContext} t @param {string[]} args @param {string} [source]
 * @param {BrowserContextOptions} [options] */
export const openPage = async (t, args, source, options) =>
  settled(await openFile(t, "page.html", cfgopt(["--emit", "html", ...args], source), options));

/** A function of `3 * count + 1` blocks, with a dead statement in every third. @param {number} count */
export function large(count) {
  const piece = (/** @type {number} */ n) =>
    `H${n}: if x < ${n} goto E${n}\nT${n}: x = x * 3\nt${n} = x + y\ny = y + x\n` +
    `E${n}: x = x - y\nif x > y goto H${n}\n`;
  return `func main(x, y) {\n${Array.from({ length: count }, (_, n) => piece(n)).join("")}out: return x\n}`;
}

/** @param {Page} page @param {string} title */
export const listed = (page, title) => texts(page, `.inspector div:has(> h3:text-is("${title}")) li`);

/** @param {Page} page */
export const currentStep = (page) => text(page, ".steps [aria-current] .name");

/** @param {Page} page @param {string} name */
export async function goToStep(page, name) {
  await page.locator(`.steps button:has(.name:text-is("${name}"))`).first().click();
  await settled(page);
}

/** @param {Page} page @param {string} name */
export async function find(page, name) {
  await page.keyboard.press("/");
  await page.keyboard.type(name);
  await page.keyboard.press("Enter");
  await page.locator(".viewer").focus();
  await settled(page);
}

/** @param {string} block @param {string} side */
export const node = (block, side = "after") => `.pane.${side} .node[data-block="${block}"] > rect`;

/** Whether all of one element is within another.
 * @param {Page} page @param {string} inner @param {string} outer */
export async function isWithin(page, inner, outer) {
  const [a, b] = [await box(page, inner), await box(page, outer)];
  return (
    a.x >= b.x - 1 &&
    a.y >= b.y - 1 &&
    a.x + a.width <= b.x + b.width + 1 &&
    a.y + a.height <= b.y + b.height + 1
  );
}
