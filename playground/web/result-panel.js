// The program after its passes, and the ways to download it.

/** @import {Catalogue, Engine, Problem} from "./engine.js" */
/** @import {Fields} from "./fields.js" */
import { all } from "./dom.js";
import { BLANK, jobOf, one } from "./fields.js";
import { download } from "./files.js";
import { listProblems } from "./problems.js";
import { coloured } from "./syntax.js";

const ONLY_READ = ["tip", "llvm"];
const MAX_COLOURED_LINES = 2000;

export class ResultPanel {
  #fields = BLANK;

  /** @param {Engine} engine @param {Catalogue} catalogue @param {(problem: Problem) => void} goTo */
  constructor(engine, { languages }, goTo) {
    this.engine = engine;
    this.goTo = goTo;
    const written = languages.filter(({ name }) => !ONLY_READ.includes(name));
    one("[name=emit]").append(...written.map(({ name, title }) => new Option(title, name)));
    for (const button of all(document, "#result [data-format]")) {
      button.addEventListener("click", async () => {
        const { format = "" } = button.dataset;
        const file = await this.#emit(format === "program" ? this.#fields.emit : format);
        // With a name of its own, it cannot be mistaken for the input.
        if (file) download(jobOf(this.#fields).name, `.optimized.${file.extension}`, file.text);
      });
    }
  }

  /** @param {Fields} fields */
  async update(fields) {
    this.#fields = fields;
    const text = (await this.#emit(fields.emit))?.text ?? "";
    const lines = text.split("\n");
    const colour = () => lines.flatMap((line, index) => [index ? "\n" : "", ...coloured(line)]);
    one("#result pre").replaceChildren(...(lines.length > MAX_COLOURED_LINES ? [text] : colour()));
  }

  /** @param {string} format */
  async #emit(format) {
    const { value, problems = [] } = await this.engine.ask("emit", { job: jobOf(this.#fields), format });
    listProblems(one("#result .problems"), problems, this.goTo);
    return value;
  }
}
