// Getting about the page: by mouse, by touch and by keyboard.

/** @import {Page} from "playwright-core" */
import assert from "node:assert/strict";
import { test } from "node:test";
import { box, EXAMPLE, faintTexts, PHONE, press, settled, text } from "./harness.js";
import { currentStep, find, goToStep, isWithin, large, listed, node, openPage } from "./viewing.js";

/** @param {number} actual @param {number} expected */
const assertNear = (actual, expected) =>
  assert.ok(Math.abs(actual - expected) < 2, `${actual} is not ${expected}`);

/** Moves each finger from its first point to its second.
 * @param {Page} page @param {[number, number][][]} fingers */
async function touch(page, ...fingers) {
  const session = await page.context().newCDPSession(page);
  for (let tenth = 0; tenth <= 10; tenth++) {
    const touchPoints = fingers.map(([[x, y], [toX, toY]], id) => ({
      id,
      x: x + ((toX - x) * tenth) / 10,
      y: y + ((toY - y) * tenth) / 10,
    }));
    await session.send("Input.dispatchTouchEvent", { type: tenth ? "touchMove" : "touchStart", touchPoints });
  }
  await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await settled(page);
}

test("a phone has one wide graph, which fingers pan, pinch and tap", async (t) => {
  const page = await openPage(t, ["--passes", "dce", EXAMPLE], undefined, PHONE);
  await goToStep(page, "dce");
  const pane = await box(page, ".pane.after");
  assert.ok(pane.width === 390 && pane.height > 280, JSON.stringify(pane));
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  assert.equal(await page.isVisible(".pane.before"), false);
  await page.tap(".captions .before");
  assert.deepEqual(
    [await page.isVisible(".pane.before"), await page.isVisible(".pane.after")],
    [true, false],
  );
  await page.tap(".captions .after");

  const [start, y] = [await box(page, node("test")), pane.y + pane.height / 2];
  await touch(page, [
    [100, y],
    [140, y + 30],
  ]);
  const panned = await box(page, node("test"));
  assertNear(panned.x, start.x + 40);
  assertNear(panned.y, start.y + 30);
  await touch(
    page,
    [
      [170, y],
      [145, y],
    ],
    [
      [220, y],
      [245, y],
    ],
  );
  assertNear((await box(page, node("test"))).width, 2 * start.width);
  await page.tap("[aria-label='Zoom out']");
  assertNear((await box(page, node("test"))).width, (2 * start.width) / 1.3);
  await page.tap(".zoom :text('Fit')");
  assert.deepEqual(await box(page, node("test")), start);

  await page.tap(".pane.after .node[data-block=body] .title");
  assert.ok(await isWithin(await settled(page), ".inspector h2", "body"));
  assert.deepEqual(await listed(page, "Live in"), ["i", "n", "sum"]);
});

test("a tablet has both graphs, each of nearly half its width", async (t) => {
  const page = await openPage(t, [EXAMPLE], undefined, { ...PHONE, viewport: { width: 768, height: 1024 } });
  await goToStep(page, "ssa");
  for (const side of ["before", "after"]) assertNear((await box(page, `.pane.${side}`)).width, 384);
});

for (const [screen, options] of Object.entries({ phone: PHONE, desktop: {} })) {
  test(`a long line scrolls sideways on a ${screen}`, async (t) => {
    const source = `func main(last) {\nt1 = 1\nprint "${"long ".repeat(60)}", last\n}`;
    const page = await openPage(t, ["--passes", "dce", "-"], source, options);
    await goToStep(page, "dce");
    await page.click(".views :text('Code')");
    const [line, { x, y }] = [".cell.after:has-text('long')", await box(page, ".listing")];
    assert.equal(await isWithin(page, `${line} .var`, line), false);
    await page.mouse.move(x + 100, y + 30);
    await page.mouse.wheel(5000, 0);
    await page.waitForFunction(() => {
      const { scrollLeft, clientWidth, scrollWidth } = document.getElementsByClassName("listing")[0];
      return scrollLeft + clientWidth >= scrollWidth - 1;
    });
    assert.ok(await isWithin(await settled(page), `${line} .var`, line));
    assert.ok(await isWithin(page, line, ".listing"));
  });
}

test("switching views on a large function keeps the graph, the place and the selection", async (t) => {
  const page = await openPage(t, ["--passes", "dce", "-"], large(100));
  await goToStep(page, "dce");
  await find(page, "T70");
  const [start, row] = [await box(page, node("T70")), await box(page, ".cell.after.selected")];
  for (const view of ["graph", "code", "both"]) {
    await press(page, "v");
    assert.equal(await text(page, ".inspector h2"), "T70");
    if (view !== "code")
      assert.ok(await isWithin(page, ".pane.after .node.selected .code", ".pane.after"), view);
    if (view !== "graph") assert.ok(await isWithin(page, ".cell.after.selected", ".listing"), view);
  }
  assert.deepEqual([await box(page, node("T70")), await box(page, ".cell.after.selected")], [start, row]);

  await press(page, "v", "v", "ArrowLeft");
  await find(page, "T20");
  await press(page, "v");
  assert.ok(await isWithin(page, node("T20"), ".pane.after"));
});

test("“Fit” shows all of a large graph", async (t) => {
  const page = await openPage(t, ["--passes", "dce", "-"], large(100));
  await goToStep(page, "dce");
  await page.click(".zoom :text('Fit')");
  for (const side of ["before", "after"]) {
    assert.equal(await page.locator(`.pane.${side} .node`).count(), 303);
    for (const end of ["ENTRY", "EXIT"]) assert.ok(await isWithin(page, node(end, side), `.pane.${side}`));
  }
  const span = (await box(page, node("EXIT", "before"))).y - (await box(page, node("ENTRY", "before"))).y;
  assert.ok(span > 0.95 * (await box(page, ".pane.before")).height);
});

test("zooming keeps the point under the pointer, and both graphs move together", async (t) => {
  const page = await openPage(t, ["--passes", "dce", EXAMPLE]);
  await goToStep(page, "dce");
  const both = async () => [await box(page, node("test", "before")), await box(page, node("test"))];
  const start = await both();
  const [x, y] = [Math.round(start[1].x), Math.round(start[1].y)];
  await page.mouse.move(x, y);
  await page.keyboard.down("Control");
  for (let notches = 0; notches < 3; notches++) await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await settled(page);
  const zoomed = await both();
  assert.ok(zoomed[1].width > 1.5 * start[1].width);
  assertNear(zoomed[1].x, x);
  assertNear(zoomed[1].y, y);
  assertNear(zoomed[0].width, zoomed[1].width);

  await page.mouse.move(x + 20, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 70, y - 30, { steps: 4 });
  await page.mouse.up();
  for (const [side, moved] of (await both()).entries()) {
    assertNear(moved.x, zoomed[side].x + 50);
    assertNear(moved.y, zoomed[side].y - 40);
  }
  assert.equal(await page.locator(".pane .selected").count(), 0, "a drag is no click");
});

test("a step keeps the place in the graphs and in the code", async (t) => {
  const page = await openPage(t, ["--passes", "dce,ssa", "-"], large(100));
  await goToStep(page, "dce");
  await find(page, "E60");
  await press(page, "Escape", "+");
  const start = await box(page, node("E60"));
  for (const key of ["ArrowRight", "End", "ArrowUp", "ArrowUp"]) {
    await press(page, key);
    for (const side of ["before", "after"]) {
      assertNear((await box(page, node("E60", side))).y, start.y);
      assert.ok(await isWithin(page, node("E60", side), `.pane.${side}`), key);
    }
    assert.ok(await isWithin(page, ".cell.after[data-block=E60]", ".listing"), key);
  }
});

test("the keyboard keeps its focus on a pass, and reaches blocks and variables", async (t) => {
  const page = await openPage(t, ["--passes", "dce,merge", EXAMPLE]);
  await page.focus(".steps button:has-text('dce')");
  await press(page, "Enter");
  assert.deepEqual([await currentStep(page), await text(page, ":focus .name")], ["dce", "dce"]);
  await press(page, "ArrowDown");
  assert.deepEqual([await currentStep(page), await text(page, ":focus .name")], ["merge", "merge"]);

  await press(page, "Tab", "Tab", "Tab");
  assert.equal(await page.getAttribute(".pane.before :focus", "aria-label"), "Block ENTRY");
  await press(page, "ArrowDown", "ArrowDown", "Enter");
  assert.equal(await text(page, ".inspector h2"), "test");
  assert.match(await text(page, ".inspector section > p"), /^Before merge/);
  await press(page, "ArrowRight", "ArrowRight", "Enter");
  assert.deepEqual([await text(page, ".inspector h2"), await currentStep(page)], ["n\ntest", "merge"]);

  await page.focus(".inspector .goes:text-is('ENTRY')");
  await press(page, "Enter");
  assert.equal(await page.locator(".inspector :focus").count(), 1);
  assert.equal(await page.getAttribute(".pane.before .node.selected", "data-block"), "ENTRY");
});

for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
  test(`all text can be read in the ${colorScheme} scheme, that of idle passes too`, async (t) => {
    const page = await openPage(t, [EXAMPLE], undefined, { colorScheme });
    await find(page, "i");
    await find(page, "body");
    for (const step of ["adce", "sccp"]) {
      await goToStep(page, step);
      assert.ok((await page.locator(".steps .idle").count()) > 3);
      assert.deepEqual(await faintTexts(page), []);
    }
  });
}
