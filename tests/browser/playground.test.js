// The playground that `scripts/build-playground.sh` has built. The judge of what it says is the binary.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import {
  analysisNames,
  BINARY,
  box,
  cfgopt,
  EXAMPLE,
  faintTexts,
  here,
  openFile,
  PHONE,
  settled,
  text,
  texts,
} from "./harness.js";
import { choose, downloaded, FILES, fill, HOME, openPlayground, openTab, ready, run } from "./playing.js";
import { currentStep, goToStep, isWithin, large } from "./viewing.js";

const SOURCE = readFileSync(EXAMPLE, "utf8");
const AFTER = ".cell.after:not(.empty)";

test("the whole download is under 2 MB compressed", () => {
  const size = [...FILES.values()].reduce((sum, file) => sum + gzipSync(file).length, 0);
  assert.ok(size < 2e6, `${size} bytes`);
});

test("the graph follows the program and the passes", async (t) => {
  const page = await openPlayground(t);
  assert.ok((await texts(page, ".cell.removed")).includes("t2 = t1 + 1"));
  await fill(page, "source", "");
  await fill(page, "passes", "");
  await page.locator("[name=source]").pressSequentially("  t1 = 6 * 7\nprint t1");
  assert.equal(await page.inputValue("[name=source]"), "  t1 = 6 * 7\n  print t1");
  assert.deepEqual(await texts(await ready(page), ".pane.after .code"), ["t1 = 6 * 7", "print t1"]);
  await choose(page, "#add", "sccp");
  await choose(page, "#add", "dce");
  assert.equal(await page.inputValue("[name=passes]"), "sccp,dce");
  assert.deepEqual(await texts(page, ".pane.after .code"), ["print 42"]);
  await page.click("#levels :text('-O0')");
  assert.deepEqual(await texts(await ready(page), ".steps .name"), ["input"]);
});

test("an error is marked at its line, and the last good graph stays", async (t) => {
  const page = await openPlayground(t, { source: "größe = 1\nprint größe" });
  await fill(page, "source", "größe = 1\ndone: print größe\nif größe goto doen");
  assert.equal(await page.getAttribute("#editor .wrong", "data-number"), "3");
  assert.equal(await text(page, "#editor .blamed"), "doen");
  assert.match(await text(page, "#problems li"), /^Line 3: .*doen.*did you mean done\?$/);
  assert.ok(
    (await page.isVisible("#stale")) && (await texts(page, ".pane.after .code")).includes("größe = 1"),
  );
  await page.click("#problems button");
  await page.keyboard.type("done");
  assert.equal(await (await ready(page)).locator("#editor .wrong, #problems li, #stale:visible").count(), 0);

  await fill(page, "passes", "dce,mrege");
  assert.match(await text(page, "#problems li"), /mrege.*merge/);
  assert.equal(await page.getAttribute("[name=passes]", "aria-invalid"), "true");
});

test("every example is changed by its passes, and runs the same after them", async (t) => {
  const page = await openPlayground(t);
  const [, ...titles] = await texts(page, "#samples option");
  assert.equal(titles.length, readdirSync(here("../../playground/samples")).length);
  for (const title of titles) {
    await openTab(page, "passes");
    await choose(page, "#samples", title);
    assert.ok(await page.locator(".cell.removed").count(), title);
    await openTab(page, "run");
    await run(page);
    assert.match(await text(page, "#counts p, .problems li"), /^same behaviour$/, title);
    assert.equal(await page.locator("#ending.fault").count(), 0, title);
  }
});

test("a file opens in any language, in UTF-16 too, and what cannot is refused", async (t) => {
  const page = await openPlayground(t, { source: "print 1", passes: "-O1", tab: "result" });
  /** @param {string} name @param {Buffer} buffer */
  const openBytes = async (name, buffer) => {
    const before = await page.textContent("#program");
    await page.setInputFiles("#file", { name, mimeType: "text/plain", buffer });
    await page.waitForFunction((old) => document.querySelector("#program")?.textContent !== old, before);
    await ready(page);
  };
  for (const name of ["power.bril", "pointers.tip", "factorial.ir", "quadruples.tac"]) {
    const path = here(`../../playground/samples/${name}`);
    await openBytes(name, readFileSync(path));
    assert.equal(await text(page, "#result pre"), cfgopt([path]).trim());
  }
  await openBytes("windows.txt", Buffer.from("\ufeffgröße = 2\r\nprint größe\r\n", "utf16le"));
  assert.equal(await page.inputValue("[name=source]"), "größe = 2\nprint größe\n");
  await openBytes("latin.tac", Buffer.from("x = 1\ngröße = 2", "latin1"));
  assert.match(await text(page, "#problems"), /^latin.tac:2:3: .*UTF-8/);
  await openBytes("compiled.bc", Buffer.from("BC\xc0\xde", "latin1"));
  assert.match(await text(page, "#problems"), /bitcode.*llvm-dis/);
  await openBytes("huge.tac", Buffer.alloc(2_000_001));
  assert.match(await text(page, "#problems"), /huge.tac.*limit is 2 MB/);
  assert.equal(await page.inputValue("[name=source]"), "größe = 2\nprint größe\n");
});

test("every analysis has the table and the picture that `analyze` gives", async (t) => {
  const page = await openPlayground(t, { source: SOURCE, passes: "dce,merge", tab: "analyses" });
  assert.deepEqual(await texts(page, "[name=analysis] option"), analysisNames());
  const count = (/** @type {string} */ picture) => picture.split('class="node ').length - 1;
  for (const name of analysisNames()) {
    await choose(page, "[name=analysis]", name);
    assert.equal(await text(page, "#analyses pre"), cfgopt(["analyze", name, EXAMPLE]).trim());
    assert.equal(
      await page.locator(".picture .node").count(),
      count(cfgopt(["analyze", name, "--format=svg", EXAMPLE])),
    );
    assert.ok(await isWithin(page, ".picture svg > g", ".picture"), name);
  }
  await choose(page, "[name=analysis]", "reaching");
  await choose(page, "[name=of]", "result");
  await page.check("[name=genKill]");
  const command = ["analyze", "reaching", "--passes=dce,merge", "--gen-kill", EXAMPLE];
  assert.deepEqual(await downloaded(await ready(page), "[data-part=table]"), [
    "program.reaching.txt",
    cfgopt(command),
  ]);
  assert.equal((await downloaded(page, "[data-part=picture]"))[1], cfgopt([...command, "--format=svg"]));
  assert.equal(await page.isVisible("[name=registers]"), false);
});

test("a run takes arguments and input, and counts as `run --compare` does", async (t) => {
  const source = "func main(a, b) {\nread c\nt1 = a * b\nt2 = a * b\nprint t1 + c\nt3 = t2 / c\nreturn t3\n}";
  const page = await openPlayground(t, { source, passes: "-O1", tab: "run" });
  await run(page);
  assert.match(await text(page, "#run .problems"), /takes 2 arguments, but 0/);
  await fill(page, "args", "6 -7");
  await fill(page, "input", "2\n");
  await run(page);
  assert.equal(await text(page, "#run pre"), "-40\nreturned -21");

  await fill(page, "input", "0");
  await run(page);
  assert.match(await text(page, "#run pre"), /^-42\nfault: division by zero[^]*Go to line 6$/);

  await fill(page, "source", SOURCE);
  await fill(page, "args", "100");
  await run(page);
  const { stderr } = spawnSync(BINARY, ["run", "--compare", "-O1", EXAMPLE, "100"], { encoding: "utf8" });
  assert.deepEqual(
    (await text(page, "#counts output")).replaceAll(",", "").split("\n"),
    stderr.match(/\d+ instructions.*/g),
  );
});

test("an endless loop shows its output, leaves the editor working and can be stopped", async (t) => {
  const page = await openPlayground(t, { source: 'print "started"\ntop: goto top', tab: "run" });
  await page.click("#start");
  await page.waitForSelector("#output:has-text('started')");
  await fill(page, "source", "top: print 123456789\ngoto top");
  await openTab(page, "passes");
  assert.deepEqual(await texts(page, AFTER), ["top:", "print 123456789", "goto top"]);
  await openTab(page, "run");
  await page.click("#stop");
  assert.equal(await text(page, "#progress"), "Stopped.");

  await page.click("#start");
  await page.waitForSelector("#output:has-text('only the first')");
  await fill(page, "source", "func f(n) { return f(n + 1) + 1 }\nfunc main() { print f(0) }");
  await run(page);
  assert.match(await text(page, "#ending"), /^fault: stack overflow/);
});

test("long work can be stopped, and gives way to the next edit", async (t) => {
  const page = await openPlayground(t, { source: large(300) });
  const endless = "ssa,out-of-ssa,".repeat(5000);
  await page.fill("[name=passes]", `${endless}dce`);
  await page.click("#busy button");
  assert.equal(await text(await ready(page), "#problems"), "Stopped.");
  await page.fill("[name=passes]", `${endless}merge`);
  await page.waitForSelector("#busy:visible");
  await fill(page, "passes", "dce");
  assert.deepEqual(await texts(page, ".steps .name, #problems li"), ["input", "dce", "all passes"]);
  assert.match(await text(page, ".pane.after .code"), /goto/);
});

test("the result and its pictures download as the binary writes them", async (t) => {
  const page = await openPlayground(t, { name: "example.tac", source: SOURCE, passes: "-O2", tab: "result" });
  const emit = (/** @type {string} */ format) => cfgopt(["-O2", "--emit", format, EXAMPLE]);
  assert.deepEqual(await downloaded(page, "[data-format=program]"), ["example.optimized.tac", emit("tac")]);
  for (const format of ["svg", "dot", "mermaid"]) {
    assert.equal((await downloaded(page, `[data-format=${format}]`))[1], emit(format));
  }
  await choose(page, "[name=emit]", "bril");
  assert.deepEqual(await downloaded(page, "[data-format=program]"), ["example.optimized.bril", emit("bril")]);
  const saved = await settled(await openFile(t, ...(await downloaded(page, "[data-format=html]"))));
  assert.deepEqual(
    await texts(saved, ".steps .name"),
    await texts(await openPlayground(t, { source: SOURCE, passes: "-O2" }), ".steps .name"),
  );
});

test("a link holds the program, the pipeline and the place", async (t) => {
  const page = await openPlayground(t, HOME, { permissions: ["clipboard-read", "clipboard-write"] });
  const source = `# größe & 変数 = 100%\n${SOURCE}`;
  await fill(page, "source", source);
  await fill(page, "passes", "merge,repeat(dce,max=1),merge");
  await goToStep(page, "dce");
  await page.click("#share");
  await page.waitForSelector("#share:text('Copied')");
  const other = await openPlayground(t, await page.evaluate(() => navigator.clipboard.readText()));
  assert.equal(await other.inputValue("[name=source]"), source);
  assert.equal(await other.inputValue("[name=passes]"), "merge,repeat(dce,max=1),merge");
  assert.equal(await currentStep(other), "dce");

  const cut = await openPlayground(
    t,
    (await page.evaluate(() => navigator.clipboard.readText())).slice(0, -20),
  );
  assert.match(await text(cut, "#problems"), /cut short/);
});

test("a reload loses nothing, and Back brings back what an example replaced", async (t) => {
  const page = await openPlayground(t);
  await openTab(page, "run");
  await page.fill("[name=args]", "1 2");
  await page.fill("[name=source]", "mine = (");
  await page.reload();
  const kept = async () => [
    await (await ready(page)).inputValue("[name=source]"),
    await page.inputValue("[name=args]"),
  ];
  assert.deepEqual(await kept(), ["mine = (", "1 2"]);
  assert.ok(await page.isVisible("#run"));

  const entries = await page.evaluate(() => history.length);
  await page.fill("[name=source]", "mine = 1");
  await choose(page, "#samples", "Bril");
  await page.waitForFunction((before) => history.length > before, entries);
  await page.goBack();
  await page.waitForSelector("#editor pre:has-text('mine')");
  assert.deepEqual(await kept(), ["mine = 1", "1 2"]);
});

test("what a link holds stays text, and does not run by itself", async (t) => {
  const hostile = "</textarea></script><img src=x onerror=alert(1)>";
  const source = JSON.stringify({
    functions: [
      { name: hostile, instrs: [{ label: hostile }, { op: "const", dest: hostile, type: "int", value: 1 }] },
    ],
  });
  const page = await openPlayground(t, {
    source,
    name: hostile,
    func: hostile,
    step: hostile,
    tab: hostile,
    args: hostile,
    passes: "dce",
  });
  assert.equal(await page.inputValue(".function"), hostile);
  assert.ok((await text(page, ".pane.before .code")).includes(hostile));
  await openTab(page, "analyses");
  assert.ok((await text(page, ".picture text")).includes(hostile));
  await openTab(page, "result");
  await fill(page, "passes", hostile);
  assert.match(await text(page, "#problems"), /</);
  assert.equal(await page.locator("img").count(), 0);

  const other = await openPlayground(t, { source: `print "${hostile}"`, tab: "run" });
  assert.equal(await text(other, "#output"), "");
  await run(other);
  assert.equal(await text(other, "#output"), hostile);
});

test("a phone shows one panel at a time, and an error leads back to its line", async (t) => {
  const page = await openPlayground(t, HOME, PHONE);
  assert.equal((await box(page, "#editor")).width, 390);
  await openTab(page, "passes");
  assert.equal((await box(page, ".pane.after")).width, 390);
  assert.ok(await isWithin(page, ".pane.after .node[data-block=body]", ".pane.after"));
  await openTab(page, "program");
  await fill(page, "source", "goto nowhere");
  for (const tab of ["analyses", "run", "result"]) {
    await openTab(page, tab);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, tab);
  }
  await page.tap("#result .problems button");
  assert.ok(await page.isVisible("#editor .wrong"));
});

test("all of its text can be read in both schemes", async (t) => {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    const page = await openPlayground(t, HOME, { colorScheme });
    await openTab(page, "run");
    await run(page);
    assert.deepEqual(await faintTexts(page), []);
  }
});
