// The page in a real headless Chromium, and each picture format in the program that renders it.
// CFGOPT names the binary and CHROMIUM the browser, if they are not in the usual places.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "cfgopt-"));
const cfgopt = (args, input) =>
  execFileSync(process.env.CFGOPT ?? here("../../target/debug/cfgopt"), args, { input, encoding: "utf8", maxBuffer: 1 << 30 });
const EXAMPLE = here("../../fixtures/example.tac");

let browser;
before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Opens `content` as a file. An error, a dialog or a request for anything else fails the test. */
async function open(t, name, content, colorScheme = "light") {
  writeFileSync(join(folder, name), content);
  const url = pathToFileURL(join(folder, name)).href;
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, colorScheme, offline: true });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", (dialog) => (problems.push("a dialog"), dialog.dismiss()));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  await page.goto(url);
  t.after(() => (assert.deepEqual(problems, []), page.close()));
  return page;
}

const texts = async (page, selector) => (await page.locator(selector).allTextContents()).map((text) => text.trim());
const listed = (page, title) => texts(page, `#inspector div:has(> h3:text-is("${title}")) li`);

test("the keyboard steps through the passes, and changes are marked", async (t) => {
  const page = await open(t, "steps.html", cfgopt(["--passes", "dce,unreachable,merge", "--emit", "html", EXAMPLE]));
  assert.deepEqual(await texts(page, "#steps .name"), ["input", "dce", "unreachable", "merge"]);
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await texts(page, "#captions h2"), ["Before dce", "After dce"]);
  assert.ok((await texts(page, ".cell.removed")).includes("t2 = t1 + 1"));
  assert.ok((await texts(page, ".pane.before .mark.removed + text")).includes("t2 = t1 + 1"));
  assert.ok(!(await texts(page, ".pane.after .code")).includes("t2 = t1 + 1"));
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await texts(page, "#captions .after"), ["After merge"]);
  assert.ok((await texts(page, ".pane.before .node.removed .title")).includes("next"));
  const printed = cfgopt(["--passes", "dce,merge", EXAMPLE]).trim().split("\n").map((line) => line.trim());
  assert.deepEqual((await texts(page, ".cell.after")).filter(Boolean), printed);
  await page.keyboard.press("ArrowUp");
  assert.deepEqual(await texts(page, "#captions .after"), ["After unreachable: no change"]);
  assert.equal(await page.locator("main .removed, main .added").count(), 0);
  await page.reload();
  assert.deepEqual(await texts(page, "#steps [aria-current] .name"), ["unreachable"]);
});

test("a step that changes only the graph is a change", async (t) => {
  const source = "func main(n) {\nt1 = 1\ntop: n = n - 1\nif n goto top\n}";
  const page = await open(t, "graph.html", cfgopt(["--passes", "dce,merge", "--emit", "html", "-"], source));
  await page.keyboard.press("End");
  assert.deepEqual(await texts(page, "#captions .after"), ["After merge"]);
  assert.equal(await page.locator("#steps .idle, .cell.removed, .cell.added").count(), 0);
  assert.equal(await page.locator(".pane.before .node.removed").count(), 1);
  assert.equal(await page.locator(".pane.after .glow.added").count(), 1);
});

test("a block shows what `analyze` says about it", async (t) => {
  const page = await open(t, "block.html", cfgopt(["-O0", "--emit", "html", EXAMPLE]));
  const { blocks } = JSON.parse(cfgopt(["analyze", "liveness,reaching,dominators", "--format", "json", EXAMPLE])).functions[0];
  const orNone = (list) => (list.length ? list : ["none"]);
  for (const block of blocks) {
    await page.click(`.pane.after .node[data-block="${block.name}"] .title`);
    assert.deepEqual(await listed(page, "Live in"), orNone(block.live_in));
    assert.deepEqual(await listed(page, "Live out"), orNone(block.live_out));
    assert.equal((await listed(page, "Dominators")).at(-1), block.idom ?? "none");
    const assigned = (await listed(page, "Reaching definitions")).map((item) => item.split(" ")[1] ?? item);
    assert.deepEqual(assigned, orNone(block.reach_in.map((definition) => definition.var)));
  }
});

test("a variable lights up its definitions and uses, but not a label or string of that name", async (t) => {
  const page = await open(t, "variable.html", cfgopt(["-O0", "--emit", "html", "-"], 'x = 1\nx: x = x + y\nprint "x", x\nif x goto x'));
  await page.locator("#code .after .var", { hasText: "x" }).first().click();
  for (const where of ["#code .after", ".pane.after"]) {
    assert.equal(await page.locator(`${where} .lit.def`).count(), 2);
    assert.equal(await page.locator(`${where} .lit:not(.def)`).count(), 3);
  }
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".lit").count(), 0);
});

test("functions can be picked, even one that a pass removes", async (t) => {
  const page = await open(t, "functions.html", cfgopt(["--passes", "inline", "--emit", "html", "-"], "func f(a) { return a + 1 }\nfunc main(n) { print f(n) }"));
  assert.equal(await page.inputValue("#function"), "main");
  await page.selectOption("#function", "f");
  await page.keyboard.press("End");
  assert.deepEqual(await texts(page, ".pane.after"), ["The function has been removed."]);
  await page.keyboard.press("]");
  assert.ok((await texts(page, ".pane.after .code")).some((line) => line.includes("n + 1")));
});

test("the page follows the colour scheme, and a key switches it", async (t) => {
  const page = await open(t, "dark.html", cfgopt(["--emit", "html", EXAMPLE]), "dark");
  const colours = () => page.evaluate(() => [getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector(".after .box rect")).fill]);
  assert.deepEqual(await colours(), ["rgb(13, 17, 23)", "rgb(22, 27, 34)"]);
  await page.keyboard.press("t");
  assert.deepEqual(await colours(), ["rgb(255, 255, 255)", "rgb(246, 248, 250)"]);
});

test("in a graph of 100 blocks, text fits its node and no edge or node crosses a node", async (t) => {
  const piece = (n) => `H${n}: if x < ${n} goto E${n}\nx = x * 3\ny = y + x\nif y == 7 goto out\nE${n}: x = x - y\nif x > y goto H${n - (n % 3)}\n`;
  const source = `func main(x, y) {\n${Array.from({ length: 34 }, (_, n) => piece(n)).join("")}out: return x\n}`;
  const page = await open(t, "large.svg", cfgopt(["-O0", "--emit", "svg", "-"], source));
  const faults = await page.evaluate(() => {
    const nodes = [...document.querySelectorAll(".node")];
    const boxes = nodes.map((node) => node.querySelector("rect").getBoundingClientRect());
    const inside = ({ x, y }, box) => x > box.left + 1 && x < box.right - 1 && y > box.top + 1 && y < box.bottom - 1;
    const overflowing = nodes.filter((node, index) => node.getBoundingClientRect().width > boxes[index].width + 1);
    const overlapping = boxes.filter((a) => boxes.some((b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
    const crossing = [...document.querySelectorAll(".line")].filter((line) =>
      Array.from({ length: 40 }, (_, n) => line.getPointAtLength((line.getTotalLength() * n) / 40).matrixTransform(line.getScreenCTM()))
        .some((point) => boxes.some((box) => inside(point, box))));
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
  ["bril-json", JSON.stringify({ functions: [{ name: NAME, instrs: [{ label: NAME }, { op: "const", dest: NAME, type: "int", value: 1 }] }] }), NAME],
];

for (const [language, source, expected] of HOSTILE) {
  const emit = (format) => cfgopt(["-O0", "--from", language, "--emit", format, "-"], source);
  const shows = async (page, selector) => {
    const shown = (await texts(page, selector)).map((text) => text.replaceAll("\u00a0", " "));
    assert.ok(shown.some((text) => text.includes(expected)), shown.join("\n"));
    assert.equal(await page.locator("img, math, .fa").count(), 0);
  };
  test(`${language} stays text in HTML`, async (t) => shows(await open(t, "text.html", emit("html")), "option, .pane .code"));
  test(`${language} stays text in SVG`, async (t) => shows(await open(t, "text.svg", emit("svg")), "text"));
  test(`${language} stays text in DOT`, async (t) => shows(await open(t, "dot.svg", execFileSync("dot", ["-Tsvg"], { input: emit("dot") })), "text"));
  for (const version of MERMAIDS) {
    test(`${language} stays text in ${version}`, async (t) => {
      const page = await open(t, "mermaid.html", "<!doctype html><body>");
      await page.addScriptTag({ path: here(`node_modules/${version}/dist/mermaid.min.js`) });
      await page.evaluate(async (chart) => (document.body.innerHTML = (await mermaid.render("chart", chart)).svg), emit("mermaid"));
      await shows(page, ".node, .cluster, text");
    });
  }
}

test("Graphviz and Mermaid accept the picture of every analysis", async (t) => {
  const names = cfgopt(["passes"]).split("\n\n")[1].split("\n").slice(1).map((line) => line.trim().split(" ")[0]);
  const draw = (format) => cfgopt(["analyze", names.join(), "--format", format, here("../../fixtures/def-use/loop.tac")]);
  const page = await open(t, "all.svg", execFileSync("dot", ["-Tsvg"], { input: draw("dot") }));
  assert.equal(await page.locator(".cluster").count(), names.length);
  const other = await open(t, "all.html", "<!doctype html><body>");
  await other.addScriptTag({ path: here("node_modules/mermaid/dist/mermaid.min.js") });
  assert.ok(await other.evaluate((chart) => mermaid.parse(chart), draw("mermaid")));
  assert.equal(await (await open(t, "own.svg", draw("svg"))).locator("svg > g").count(), names.length);
});
