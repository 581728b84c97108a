// In a browser the library has addresses of 32 bits. It must still give what the binary does.

/** @import {TestContext} from "node:test" */
/** @import {Engine} from "../../playground/web/engine.js" */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { BINARY, here } from "./harness.js";
import { openPlayground } from "./playing.js";

const FIXTURES = readdirSync(here("../../fixtures"), { recursive: true, encoding: "utf8" })
  .filter((path) => /\.(tac|bril|tip|ir|ll)$/.test(path))
  .map((path) => here(`../../fixtures/${path}`));

/** Its globals are past the heap that a run has in a browser. */
const TOO_LARGE = "native/large.tac";

/** @param {TestContext} t */
async function openLibrary(t) {
  const page = await openPlayground(t);

  const engine = await page.evaluateHandle(async (path) => {
    const { Engine, loadLibrary } = await import(path);
    return /** @type {Engine} */ (new Engine(await loadLibrary()));
  }, "./engine.js");

  /** Opens a file, and makes a request about it.
   * @param {"trace"|"emit"|"run"} ask @param {string} name @param {Buffer} bytes @param {object} details */
  return async (ask, name, bytes, details = {}) => {
    const reply = await engine.evaluate(
      async (engine, { ask, file, details, files }) => {
        /** @type {typeof import("../../playground/web/files.js")} */
        const { readFile } = await import(files);
        let printed = "";
        engine.onPrint = (text) => (printed += text);
        const opened = await readFile(engine, new File([new Uint8Array(file.bytes)], file.name));
        if (!opened.value) return { problems: opened.problems, printed };
        const job = { name: "", function: "", liveOut: "", firstLine: "", passes: "-O2", ...opened.value };
        const { value, problems } = await engine.ask(ask, { job, ...details });
        return {
          value: /** @type {Record<string, unknown>} */ (ask === "trace" ? {} : value),
          problems,
          printed,
        };
      },
      { ask, file: { name, bytes: [...bytes] }, details, files: "./files.js" },
    );
    assert.doesNotMatch(reply.problems?.[0].message ?? "", /could not finish/, name);
    return reply;
  };
}

test("every fixture is traced, and optimised as the binary optimises it", async (t) => {
  const ask = await openLibrary(t);
  assert.ok(FIXTURES.length > 100);
  for (const path of FIXTURES) {
    const { status, stdout } = spawnSync(BINARY, ["-O2", "--emit=tac", path], { encoding: "utf8" });
    await ask("trace", path, readFileSync(path));
    const { value } = await ask("emit", path, readFileSync(path), { format: "tac" });
    assert.equal(value?.text, status === 0 ? stdout : undefined, path);
  }
});

test("every fixture with a known output prints it", async (t) => {
  const ask = await openLibrary(t);
  const outputOf = (/** @type {string} */ path) => path.replace(/\.\w+$/, ".out");
  const paths = FIXTURES.filter(
    (path) => existsSync(outputOf(path)) && !readFileSync(path).includes("CALLS C"),
  );
  assert.ok(paths.length > 50);
  for (const path of paths) {
    const bytes = readFileSync(path);
    const directive = (/** @type {string} */ name) => String(bytes).match(`${name}:(.*)`)?.[1].trim() ?? "";
    const start = {
      args: directive("ARGS").split(/\s+/).filter(Boolean),
      set: "",
      input: directive("INPUT"),
    };
    const { value, problems, printed } = await ask("run", path, bytes, { start });
    assert.deepEqual([problems, value?.isSame], [undefined, true], path);
    if (path.endsWith(TOO_LARGE)) assert.match(String(value?.ending), /^fault: out of memory/);
    else assert.equal(printed, readFileSync(outputOf(path), "utf8"), path);
  }
});

test("an offset or a size does not lose its upper bits", async (t) => {
  const ask = await openLibrary(t);
  const start = { args: [], set: "", input: "" };
  const run = (/** @type {string} */ body) =>
    ask("run", "wide.tac", Buffer.from(`func main() {\n${body}\n}`), { start });
  for (const body of [
    "p = alloc 2\nx = p[4294967296]\nprint x",
    "p = call malloc(8)\nq = p + 4294967296\nn = call strlen(q)\nprint n",
    "p = call malloc(8)\ncall memset(p, 1, 4294967297)",
  ]) {
    assert.match(String((await run(body)).value?.ending), /^fault: .*(bad address|use after free)/, body);
  }
  const cases =
    "x = 4294967297\nswitch x [0: no, 1: no, 2: no, 3: no] default yes\nno: print 0\nyes: print 1";
  assert.equal((await run(cases)).printed, "1\n");
  assert.equal((await run("p = call malloc(4294967304)\nprint p")).printed, "0\n");
});
