// Each picture format in the program that renders it, and that a program's text stays text in all of them.

/** @import {Page} from "playwright-core" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { analysisNames, cfgopt, here, openFile as open, settled, texts } from "./harness.js";

/** What Mermaid's script adds to a page.
 * @typedef {{render: (id: string, chart: string) => Promise<{svg: string}>,
 *   parse: (chart: string) => unknown}} Mermaid */

test("in a graph of 100 blocks, text fits its node and no edge or node crosses a node", async (t) => {
  const piece = (/** @type {number} */ n) =>
    `H${n}: if x < ${n} goto E${n}\nx = x * 3\ny = y + x\nif y == 7 goto out\n` +
    `E${n}: x = x - y\nif x > y goto H${n - (n % 3)}\n`;
  const body = Array.from({ length: 34 }, (_, n) => piece(n)).join("");
  const source = `func main(x, y) {\n${body}out: return x\n}`;
  const page = await open(t, "large.svg", cfgopt(["-O0", "--emit", "svg", "-"], source));
  const faults = await page.evaluate(() => {
    const nodes = [...document.querySelectorAll(".node")];
    const boxes = nodes.map((node) => node.children[0].getBoundingClientRect());
    /** @param {DOMPoint} point @param {DOMRect} box */
    const inside = ({ x, y }, box) =>
      x > box.left + 1 && x < box.right - 1 && y > box.top + 1 && y < box.bottom - 1;
    const overflowing = nodes.filter(
      (node, index) => node.getBoundingClientRect().width > boxes[index].width + 1,
    );
    const overlapping = boxes.filter((a) =>
      boxes.some(
        (b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom,
      ),
    );
    const crossing = /** @type {SVGPathElement[]} */ ([...document.querySelectorAll(".line")]).filter(
      (line) =>
        Array.from({ length: 40 }, (_, n) =>
          line
            .getPointAtLength((line.getTotalLength() * n) / 40)
            .matrixTransform(line.getScreenCTM() ?? undefined),
        ).some((point) => boxes.some((box) => inside(point, box))),
    );
    return [nodes.length, overflowing.length, overlapping.length, crossing.length];
  });
  assert.deepEqual(faults, [105, 0, 0, 0]);
});

const NAME = '</script><img src=x onerror=alert(1)> "größe" &lt; *変数* \\N $$$y$$ %%{init: {}}%% end';
const STATEMENT = 'print "</script><!-- <b>\\"q\\"</b> &amp; `a` $$x$$ fa:fa-car #35; \\\\l", größe';
const MERMAIDS = ["mermaid", "mermaid-11"];
const HOSTILE = [
  ["tac", 'print "$$x$$"', 'print "$$x$$"'],
  ["tac", STATEMENT, STATEMENT],
  [
    "bril-json",
    JSON.stringify({
      functions: [
        { name: NAME, instrs: [{ label: NAME }, { op: "const", dest: NAME, type: "int", value: 1 }] },
      ],
    }),
    NAME,
  ],
];

for (const [language, source, expected] of HOSTILE) {
  const emit = (/** @type {string} */ format) =>
    cfgopt(["-O0", "--from", language, "--emit", format, "-"], source);
  /** @param {Page} page @param {string} selector */
  const shows = async (page, selector) => {
    const shown = (await texts(page, selector)).map((text) => text.replaceAll("\u00a0", " "));
    assert.ok(
      shown.some((text) => text.includes(expected)),
      shown.join("\n"),
    );
    assert.equal(await page.locator("img, math, .fa").count(), 0);
  };
  test(`${language} stays text in HTML`, async (t) =>
    shows(await settled(await open(t, "text.html", emit("html"))), "option, .pane .code"));
  test(`${language} stays text in SVG`, async (t) => shows(await open(t, "text.svg", emit("svg")), "text"));
  test(`${language} stays text in DOT`, async (t) =>
    shows(await open(t, "dot.svg", execFileSync("dot", ["-Tsvg"], { input: emit("dot") })), "text"));
  for (const version of MERMAIDS) {
    test(`${language} stays text in ${version}`, async (t) => {
      const page = await open(t, "mermaid.html", "<!doctype html><body>");
      await page.addScriptTag({ path: here(`node_modules/${version}/dist/mermaid.min.js`) });
      await page.evaluate(async (chart) => {
        /** @type {Mermaid} */
        const mermaid = Reflect.get(window, "mermaid");
        document.body.innerHTML = (await mermaid.render("chart", chart)).svg;
      }, emit("mermaid"));
      await shows(page, ".node, .cluster, text");
    });
  }
}

test("Graphviz and Mermaid accept the picture of every analysis", async (t) => {
  const names = analysisNames();
  const draw = (/** @type {string} */ format) =>
    cfgopt(["analyze", names.join(), "--format", format, here("../../fixtures/def-use/loop.tac")]);
  const page = await open(t, "all.svg", execFileSync("dot", ["-Tsvg"], { input: draw("dot") }));
  assert.equal(await page.locator(".cluster").count(), names.length);
  const other = await open(t, "all.html", "<!doctype html><body>");
  await other.addScriptTag({ path: here("node_modules/mermaid/dist/mermaid.min.js") });
  assert.ok(
    await other.evaluate(
      (chart) => /** @type {Mermaid} */ (Reflect.get(window, "mermaid")).parse(chart),
      draw("mermaid"),
    ),
  );
  assert.equal(await (await open(t, "own.svg", draw("svg"))).locator("svg > g").count(), names.length);
});
