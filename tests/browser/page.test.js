// What the page says about a pipeline.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { BINARY, cfgopt, EXAMPLE, here, openFile, press, settled, text, texts } from "./harness.js";
import { currentStep, find, goToStep, large, listed, node, openPage } from "./viewing.js";

const CALLS =
  "func f(a) { return a + 1 }\nfunc g(a) { return f(a) * 2 }\n" +
  "func unused() { print 1 }\nfunc main(n) { print g(n) }";

test("the keyboard steps through the passes, and changes are marked", async (t) => {
  const page = await openPage(t, ["--passes", "dce,unreachable,merge", EXAMPLE]);
  assert.deepEqual(await texts(page, ".steps .name"), ["input", "dce", "unreachable", "merge", "all passes"]);
  await press(page, "ArrowRight");
  assert.deepEqual(await texts(page, ".captions button"), ["Before dce", "After dce"]);
  assert.ok((await texts(page, ".cell.removed")).includes("t2 = t1 + 1"));
  assert.ok((await texts(page, ".pane.before .mark.removed + text")).includes("t2 = t1 + 1"));
  assert.ok(!(await texts(page, ".pane.after .code")).includes("t2 = t1 + 1"));
  await press(page, "ArrowRight");
  assert.equal(await text(page, ".captions .after"), "After merge");
  assert.ok((await texts(page, ".pane.before .node.removed .title")).includes("next"));
  const printed = (/** @type {string} */ passes) =>
    cfgopt([passes, EXAMPLE])
      .trim()
      .split("\n")
      .map((line) => line.trim());
  assert.deepEqual(await texts(page, ".cell.after:not(.empty)"), printed("--passes=dce,merge"));
  await press(page, "ArrowUp");
  assert.equal(await text(page, ".captions .after"), "After unreachable: no change");
  assert.equal(await page.locator(":is(.graphs, .listing) :is(.removed, .added)").count(), 0);
  await press(page, "End");
  assert.deepEqual(await texts(page, ".cell.before:not(.empty)"), printed("-O0"));
  assert.deepEqual(await texts(page, ".cell.after:not(.empty)"), printed("--passes=dce,merge"));
});

test("a step that changes only the graph is a change", async (t) => {
  const page = await openPage(
    t,
    ["--passes", "dce,merge", "-"],
    "func main(n) {\nt1 = 1\ntop: n = n - 1\nif n goto top\n}",
  );
  await goToStep(page, "merge");
  assert.equal(await text(page, ".position"), "1 change");
  assert.equal(await page.locator(".steps .idle, .cell.removed, .cell.added").count(), 0);
  assert.equal(await page.locator(".pane.before .node.removed").count(), 1);
  assert.equal(await page.locator(".pane.after .glow.added").count(), 1);
});

test("Back returns to the step or function before, and a reload stays", async (t) => {
  const page = await openPage(t, ["--passes", "dce,merge", "-"], CALLS);
  const place = async () => [await (await settled(page)).inputValue(".function"), await currentStep(page)];
  await goToStep(page, "merge");
  await page.selectOption(".function", "g");
  await page.reload();
  assert.deepEqual(await place(), ["g", "merge"]);
  await page.goBack();
  assert.deepEqual(await place(), ["main", "merge"]);
  await page.goBack();
  assert.deepEqual(await place(), ["main", "input"]);
  await page.goForward();
  assert.deepEqual(await place(), ["main", "merge"]);
});

test("a block shows what `analyze` says about it, and dominates itself", async (t) => {
  const page = await openPage(t, ["--passes", "ssa", EXAMPLE]);
  for (const [step, passes] of [
    ["input", "-O0"],
    ["ssa", "--passes=ssa"],
  ]) {
    await goToStep(page, step);
    /** @type {{name: string, live_in: string[], live_out: string[], reach_in: {var: string}[]}[]} */
    const blocks = JSON.parse(cfgopt(["analyze", "liveness,reaching", passes, "--format=json", EXAMPLE]))
      .functions[0].blocks;
    /** @param {string} analysis @param {number} row */
    const lastColumn = (analysis, row) =>
      cfgopt(["analyze", analysis, passes, EXAMPLE]).split("\n")[row + 2].split(/ {2,}/).at(-1)?.split(", ");
    const orNone = (/** @type {string[]} */ list) => (list.length ? list : ["none"]);
    for (const [row, block] of blocks.entries()) {
      await page.click(`.pane.after .node[data-block="${block.name}"] .title`);
      assert.deepEqual(await listed(page, "Live in"), orNone(block.live_in));
      assert.deepEqual(await listed(page, "Live out"), orNone(block.live_out));
      assert.deepEqual(await listed(page, "Dominators"), lastColumn("dominators", row));
      assert.deepEqual(await listed(page, "Post-dominators"), lastColumn("postdominators", row));
      assert.equal((await listed(page, "Dominators")).at(-1), block.name);
      const assigned = (await listed(page, "Reaching definitions")).map((item) => item.split(" ")[1] ?? item);
      assert.deepEqual(assigned, orNone(block.reach_in.map((definition) => definition.var)));
    }
  }
});

test("a variable lights up its definitions and uses, but not a label or string of that name", async (t) => {
  const page = await openPage(t, ["-O0", "-"], 'x = 1\nx: x = x + y\nprint "x", x\nif x goto x');
  await page.locator(".listing .after .var", { hasText: "x" }).first().click();
  for (const where of [".listing .after", ".pane.after"]) {
    assert.equal(await page.locator(`${where} .lit.def`).count(), 2);
    assert.equal(await page.locator(`${where} .lit:not(.def)`).count(), 3);
  }
  await press(page, "Escape");
  assert.equal(await page.locator(":is(.graphs, .listing) .lit").count(), 0);
});

test("a variable is followed through its versions, on the side that is named", async (t) => {
  const page = await openPage(t, ["--passes", "ssa,adce", EXAMPLE]);
  await page.locator(".listing .after .var", { hasText: "steps" }).first().click();
  await goToStep(page, "ssa");
  assert.equal(await text(page, ".inspector section > p"), "After ssa");
  assert.deepEqual(await listed(page, "Versions"), ["steps.1", "steps.2", "steps.3"]);
  assert.deepEqual(
    (await listed(page, "Definitions")).map((item) => item.split(" = ")[0]),
    ["B0 steps.1", "test steps.2", "next steps.3"],
  );
  assert.equal((await listed(page, "Uses")).length, 2);
  assert.equal(await page.locator(".pane.after .lit.def").count(), 3);

  await page.click(".inspector .inline .var:text-is('steps.3')");
  assert.deepEqual(await listed(page, "Definitions"), ["next steps.3 = steps.2 + 1"]);
  await page.click(".captions .before");
  assert.equal(await text(page, ".inspector section > p"), "Before ssa");
  assert.deepEqual(await listed(page, "Definitions"), ["B0 steps = 0", "next steps = steps + 1"]);
  await page.click(".captions .after");
  await goToStep(page, "adce");
  assert.equal(await text(page, ".inspector .fate"), "It was removed by adce.");
});

test("the jump after a call defines and uses nothing", async (t) => {
  const page = await openPage(t, ["--passes", "ssa,out-of-ssa", here("../../fixtures/dce/unwinding.tac")]);
  await goToStep(page, "out-of-ssa");
  await find(page, "x");
  const statements = async (/** @type {string} */ title) =>
    (await listed(page, title)).map((item) => item.replace(/^\w+ /, ""));
  assert.deepEqual(await statements("Definitions"), ["x = 7", "x = call fail(n) unwind caught"]);

  const source =
    "func f(n) { throw n }\nfunc main(n) {\nx = call f(n) unwind bad\n" +
    "goto good\nbad: x = 0\ngood: print x\n}";
  const other = await openPage(t, ["--passes", "merge", "-"], source);
  await goToStep(other, "merge");
  assert.match(await text(other, ".pane.after .node[data-block=B0] .code"), /unwind bad\ngoto good/);
  await find(other, "x");
  assert.deepEqual(await listed(other, "Definitions"), ["B0 x = call f(n) unwind bad", "bad x = 0"]);
  await find(other, "n");
  assert.deepEqual(await listed(other, "Uses"), ["B0 x = call f(n) unwind bad"]);
});

test("a pass has its description, and its reasons are beside their lines", async (t) => {
  const page = await openPage(t, ["--passes", "dce", EXAMPLE]);
  await goToStep(page, "dce");
  const [, summary] = cfgopt(["passes"]).match(/^ +dce +(.*)/m) ?? [];
  assert.equal(await text(page, ".description"), `dce ${summary}`);
  const explained = spawnSync(BINARY, ["--passes", "dce", "--explain", EXAMPLE], { encoding: "utf8" }).stderr;
  const reasons = [...explained.matchAll(/^line (\d+): (.*) \[dce\]$/gm)];
  assert.ok(reasons.length >= 3, explained);
  for (const [, line, reason] of reasons) {
    assert.equal(
      await text(page, `.row:has(.removed[data-source="${line}"]) .reason`),
      reason.replaceAll("`", ""),
    );
  }
  await page.click(".toolbar .ask");
  assert.match(
    await page.locator(".legend").innerText(),
    /a line that goes[^]*a block that dominates it[^]*a back edge/,
  );
});

test("a pass that changes nothing says why not", async (t) => {
  const source = "func main(a, p, n) {\ntop: x = a[3]\n*p = n\nprint x\nn = n - 1\nif n goto top\n}";
  const page = await openPage(t, ["--passes", "licm", "-"], source);
  await goToStep(page, "licm");
  assert.equal(await text(page, ".steps [aria-current] .aside"), "why not");
  assert.match(
    await text(page, ".row:has(.after:has-text('a[3]')) .reason.declined"),
    /stays in the loop.*line 3/,
  );
});

test("a function that is gone says where it went", async (t) => {
  const page = await openPage(t, ["--passes", "inline", "-"], CALLS);
  await press(page, "End");
  await page.selectOption(".function", "unused");
  assert.equal(
    await text(await settled(page), ".notice"),
    "unused was removed by inline, as nothing uses it.",
  );
  await page.selectOption(".function", "f");
  assert.equal(await text(await settled(page), ".notice"), "f was inlined into main and then removed.");
  assert.equal(await text(page, ".pane.after"), "The function has been removed.");
  await page.click(".notice button");
  assert.equal(await (await settled(page)).inputValue(".function"), "main");
  assert.equal(await currentStep(page), "inline");
  assert.match(await text(page, ".pane.after .code"), / \+ 1\n/);
});

test("“Next change” counts the changes, and goes on to the next pass that has any", async (t) => {
  const page = await openPage(t, ["--passes", "dce,unreachable,merge", EXAMPLE]);
  const seen = [];
  for (let presses = 0; presses < 4; presses++) {
    await page.click(".toolbar .next");
    await settled(page);
    seen.push([
      await currentStep(page),
      await text(page, ".position"),
      await text(page, ".row.current .cell.removed"),
    ]);
    if (presses === 2) assert.equal(await text(page, ".toolbar .next"), "Next: merge");
  }
  assert.deepEqual(seen.slice(0, 3), [
    ["dce", "1 of 3", "steps = 0"],
    ["dce", "2 of 3", "t2 = t1 + 1"],
    ["dce", "3 of 3", "steps = steps + 1"],
  ]);
  assert.match(seen[3].join(), /^merge,1 of \d,goto test/);
  await press(page, "p");
  assert.deepEqual([await currentStep(page), await text(page, ".position")], ["dce", "3 of 3"]);
});

test("the page follows the colour scheme, and a key switches it", async (t) => {
  const page = await openPage(t, [EXAMPLE], undefined, { colorScheme: "dark" });
  const colours = () =>
    page.$eval(node("test"), (rect) => [
      getComputedStyle(document.body).backgroundColor,
      getComputedStyle(rect).fill,
    ]);
  assert.deepEqual(await colours(), ["rgb(13, 17, 23)", "rgb(22, 27, 34)"]);
  await press(page, "t");
  assert.deepEqual(await colours(), ["rgb(255, 255, 255)", "rgb(246, 248, 250)"]);
});

test("a function of over 600 blocks makes a small page, which draws only what is in view", async (t) => {
  const made = cfgopt(["-O2", "--emit", "html", "-"], large(203));
  assert.ok(made.length < 1e6, `${made.length} bytes`);
  const page = await settled(await openFile(t, "large.html", made));
  assert.match(await text(page, ".sizes"), /^blocks: 610 /);
  for (const key of ["ArrowRight", "ArrowRight", "End"]) {
    await press(page, key);
    assert.match(await text(page, ".pane.after .code"), /goto/);
    assert.ok((await page.locator(":is(.graphs, .listing) *").count()) < 4000);
  }
});
