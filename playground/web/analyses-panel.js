// Any analysis in the library's table, as text and as a picture.

/** @import {Analysis, Catalogue, Engine, Problem} from "./engine.js" */
/** @import {Fields} from "./fields.js" */
import { all, html, prose } from "./dom.js";
import { jobOf, one } from "./fields.js";
import { download } from "./files.js";
import { Picture } from "./picture.js";
import { listProblems } from "./problems.js";

export class AnalysesPanel {
  #picture = new Picture(one("#analyses .picture"));
  /** @type {{analysis: string, name: string, parts: Analysis|undefined}} */
  #shown = { analysis: "", name: "", parts: undefined };

  /** @param {Engine} engine @param {Catalogue} catalogue @param {(problem: Problem) => void} goTo */
  constructor(engine, { analyses }, goTo) {
    this.engine = engine;
    this.analyses = analyses;
    this.goTo = goTo;
    one("[name=analysis]").append(...analyses.map(({ name }) => new Option(name)));
    for (const [part, extension] of /** @type {const} */ ([
      ["table", "txt"],
      ["picture", "svg"],
    ])) {
      one(`[data-part=${part}]`).addEventListener("click", () => {
        const { analysis, name, parts } = this.#shown;
        if (parts?.[part]) download(name, `.${analysis}.${extension}`, parts[part]);
      });
    }
  }

  /** @param {Fields} fields */
  async update(fields) {
    const { analysis } = fields;
    const { summary = "", fields: details = [] } = this.analyses.find(({ name }) => name === analysis) ?? {};
    for (const label of all(document, "#analyses [data-detail]")) {
      label.toggleAttribute("hidden", !details.includes(label.querySelector("input")?.name ?? ""));
    }
    const detail = (/** @type {keyof Fields} */ name) => (details.includes(name) ? fields[name] : "");
    const choice = {
      analysis,
      isOfResult: fields.of === "result",
      perStatement: fields.perStatement !== "",
      genKill: detail("genKill") !== "",
      steps: detail("steps") !== "",
      edgeFlags: detail("edgeFlags") !== "",
      registers: detail("registers"),
    };
    const job = jobOf(fields);
    const { value, problems = [] } = await this.engine.ask("analyze", { job, choice });
    one("#analyses .summary").replaceChildren(html("strong", {}, analysis), " ", ...prose(summary));
    listProblems(one("#analyses .problems"), problems, this.goTo);
    one("#analyses pre").textContent = value?.table ?? "";
    this.#picture.show(value?.picture ?? null, value?.excuse ?? null);
    if (analysis !== this.#shown.analysis || job.name !== this.#shown.name) this.#picture.fit();
    one("[data-part=table]").toggleAttribute("disabled", !value?.table);
    one("[data-part=picture]").toggleAttribute("disabled", !value?.picture);
    this.#shown = { analysis, name: job.name, parts: value };
  }
}
