// Runs the program before and after its passes, in a worker of its own, so that editing goes on meanwhile.

/** @import {Outcome, Problem} from "./engine.js" */
/** @import {Fields} from "./fields.js" */
import { button, html, prose } from "./dom.js";
import { Engine, STOPPED } from "./engine.js";
import { BLANK, jobOf, one } from "./fields.js";
import { listProblems } from "./problems.js";

/** Words, or text in quotes. @param {string} line */
const splitArguments = (line) =>
  [...line.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g)].map(
    ([, double, single, word]) => double ?? single ?? word,
  );

/** @param {Fields} fields */
const requestFor = (fields) => ({
  job: jobOf(fields),
  start: { args: splitArguments(fields.args), set: fields.set, input: fields.input },
});

export class RunPanel {
  #fields = BLANK;
  /** The last request, as JSON. */
  #ran = "";
  #runs = 0;
  #isRunning = false;
  /** Printed, and not yet shown. */
  #unshown = "";

  /** @param {WebAssembly.Module} library @param {(problem: Problem) => void} goTo */
  constructor(library, goTo) {
    this.goTo = goTo;
    this.engine = new Engine(library, (text) => {
      if (this.#unshown === "") requestAnimationFrame(() => this.#showOutput());
      this.#unshown += text;
    });
    one("#run form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.run(this.#fields);
    });
    one("#stop").addEventListener("click", () => this.engine.stop());
  }

  /** A program runs only when asked to, since it may have come in a link. @param {Fields} fields */
  async update(fields) {
    this.#fields = fields;
    if (this.#isRunning || this.#ran === "") return;
    const isCurrent = this.#ran === JSON.stringify(requestFor(fields));
    one("#progress").textContent = isCurrent ? "" : "This run is from before the last change.";
  }

  /** @param {Fields} fields */
  async run(fields) {
    if (this.#isRunning) this.engine.stop();
    const [number, request] = [++this.#runs, requestFor(fields)];
    [this.#fields, this.#ran, this.#unshown] = [fields, JSON.stringify(request), ""];
    for (const part of [".problems", "#counts", "#output", "#ending"]) one(`#run ${part}`).replaceChildren();
    this.#showRunning(true, "Running…");
    const { value, problems = [] } = await this.engine.ask("run", request);
    if (number !== this.#runs) return;
    const wasStopped = problems[0]?.message === STOPPED;
    this.#showOutput();
    this.#showRunning(false, wasStopped ? STOPPED : "");
    if (!wasStopped) listProblems(one("#run .problems"), problems, this.goTo);
    if (value) this.#showOutcome(value);
  }

  #showOutput() {
    one("#output").append(this.#unshown);
    this.#unshown = "";
  }

  /** @param {boolean} isRunning @param {string} progress */
  #showRunning(isRunning, progress) {
    this.#isRunning = isRunning;
    if (!isRunning && document.activeElement === one("#stop")) one("#start").focus();
    one("#stop").toggleAttribute("disabled", !isRunning);
    one("#progress").textContent = progress;
  }

  /** @param {Outcome} outcome */
  #showOutcome({ ending, hasFaulted, line, counts, verdict, isSame }) {
    const rows = ["before", "after"].flatMap((side, index) => {
      const share = html("div", { class: `share ${side}` });
      share.style.width = `${(100 * counts[index]) / Math.max(1, ...counts)}%`;
      const percent = index ? ` (${((100 * counts[1]) / Math.max(1, counts[0])).toFixed(1)}%)` : "";
      const count = html("output", {}, `${counts[index].toLocaleString("en")} instructions${percent}`);
      return [html("span", {}, index ? "After" : "Before"), count, share];
    });
    const summary = html("p", { class: isSame ? "" : "differs" }, ...prose(verdict));
    one("#counts").replaceChildren(...rows, summary);
    const link = line
      ? [button(`Go to line ${line}`, { class: "goes" }, () => this.goTo({ message: "", line }))]
      : [];
    one("#ending").replaceChildren(`${ending}\n`, ...link);
    one("#ending").classList.toggle("fault", hasFaulted);
  }
}
