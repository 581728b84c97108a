// Holds the fields, and has the address, the editor and the open panel follow them.

/** @import {Catalogue, Engine, Problem} from "./engine.js" */
/** @import {Fields} from "./fields.js" */
import { Address, linkTo } from "./address.js";
import { AnalysesPanel } from "./analyses-panel.js";
import { all, prose, themeButton } from "./dom.js";
import { Editor } from "./editor.js";
import { STOPPED } from "./engine.js";
import {
  BLANK,
  fieldsFrom,
  fillControls,
  jobOf,
  markControls,
  MAX_SOURCE,
  one,
  watchControls,
} from "./fields.js";
import { readFile, watchFiles } from "./files.js";
import { PassesPanel } from "./passes-panel.js";
import { PipelineControls } from "./pipeline.js";
import { listProblems } from "./problems.js";
import { ResultPanel } from "./result-panel.js";
import { RunPanel } from "./run-panel.js";
import { Scheduler } from "./scheduler.js";

/** As in the style sheet: here the program is a panel like the others. */
const NARROW = matchMedia("(width < 800px)");
/** How long the link's button says that it has worked, in milliseconds. */
const COPIED_TIME = 1500;

export class Playground {
  #fields = BLANK;
  #address = new Address();
  #editor = new Editor();
  /** The last job that was traced, as JSON. */
  #traced = "";
  /** What went wrong with a file or a link, until the next change. @type {Problem[]} */
  #complaints = [];
  /** @type {Problem[]} */
  #problems = [];

  /** @param {Engine} engine @param {Catalogue} catalogue */
  constructor(engine, catalogue) {
    const goTo = (/** @type {Problem} */ problem) => this.#goTo(problem);
    this.engine = engine;
    this.catalogue = catalogue;
    this.panels = {
      passes: new PassesPanel(engine, (place) => this.#change(place, "push")),
      analyses: new AnalysesPanel(engine, catalogue, goTo),
      run: new RunPanel(engine.library, goTo),
      result: new ResultPanel(engine, catalogue, goTo),
    };
    this.pipeline = new PipelineControls(catalogue, (passes) => this.#change({ passes }, "push"));
    this.scheduler = new Scheduler(
      engine,
      (isSuperseded) => this.#work(isSuperseded),
      (state) => {
        one("main").ariaBusy = String(state !== "idle");
        one("#busy").hidden = state !== "slow";
      },
    );
    one("[name=language]").append(...catalogue.languages.map(({ name, title }) => new Option(title, name)));
    one("#tabs").append(themeButton());
    this.#listen();
  }

  async followAddress() {
    try {
      this.#show((await this.#address.read()) ?? this.#sample(0));
    } catch {
      this.#show(this.#fields);
      this.#complain([
        { message: "The program in this link cannot be read. The link may have been cut short." },
      ]);
    }
  }

  #listen() {
    watchControls((change) => this.#change(change, "replace"));
    watchFiles((file) => this.#open(file));
    /** @type {HTMLSelectElement} */
    const samples = one("#samples");
    samples.append(...this.catalogue.samples.map(({ title }) => new Option(title)));
    samples.addEventListener("change", () => {
      this.#load(this.#sample(samples.selectedIndex - 1));
      samples.value = "";
    });
    for (const tab of all(document, "#tabs [data-tab]")) {
      tab.addEventListener("click", () => this.#change({ tab: tab.dataset.tab }, "push"));
    }
    one("#fold").addEventListener("click", () => one("#playground").classList.toggle("folded"));
    one("#share").addEventListener("click", () => this.#share());
    one("#busy button").addEventListener("click", () => this.engine.stop());
    NARROW.addEventListener("change", () => this.#show(this.#fields));
    addEventListener("popstate", () => this.followAddress());
    addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      this.#change({ tab: "run" }, "replace");
      this.panels.run.run(this.#fields);
    });
  }

  /** @param {number} index */
  #sample(index) {
    const fields = fieldsFrom(Object.entries(this.catalogue.samples[index].fields));
    return NARROW.matches ? { ...fields, tab: "program" } : fields;
  }

  /** Replaces the program, and keeps the way of looking at it. Back returns to the old one.
   * @param {Fields} fields */
  #load(fields) {
    const { tab, analysis } = this.#fields;
    this.panels.passes.viewer.forget();
    this.#change({ ...fields, tab, analysis }, "push");
    this.#editor.rewind();
  }

  /** @param {File} file */
  async #open(file) {
    const { value, problems } = await readFile(this.engine, file);
    if (value) this.#load({ ...BLANK, ...value, name: file.name, passes: this.#fields.passes });
    else this.#complain(problems);
  }

  async #share() {
    const [link, button] = [await linkTo(this.#fields), one("#share")];
    try {
      await navigator.clipboard.writeText(link);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Link"), COPIED_TIME);
    } catch {
      // Only a page that came by HTTPS has the clipboard.
      prompt("Copy this link:", link);
    }
  }

  /** @param {Partial<Fields>} change @param {"push"|"replace"} history */
  #change(change, history) {
    // New passes show what they come to.
    const fields = { ...this.#fields, ...("passes" in change ? { step: "" } : {}), ...change };
    if (JSON.stringify(fields) !== JSON.stringify(this.#fields)) this.#address[history](fields);
    this.#show(fields);
  }

  /** @returns {keyof Playground["panels"]} */
  get #panel() {
    const { tab } = this.#fields;
    return Object.hasOwn(this.panels, tab) ? /** @type {keyof Playground["panels"]} */ (tab) : "passes";
  }

  /** @param {Fields} fields */
  #show(fields) {
    const [old, now] = [this.#fields, fields].map((each) => JSON.stringify([jobOf(each), each.analysis]));
    this.#fields = fields;
    this.scheduler.request(old === now ? "follows" : "supersedes");
    const open = NARROW.matches && fields.tab === "program" ? "program" : this.#panel;
    one("#playground").dataset.panel = open;
    for (const tab of all(document, "#tabs [data-tab]"))
      tab.ariaCurrent = tab.dataset.tab === open ? "page" : null;
    for (const name of Object.keys(this.panels)) one(`#${name}`).hidden = name !== this.#panel;
    fillControls(fields);
    this.pipeline.show(fields.passes);
    this.#editor.refresh();
    if (this.#complaints.length) this.#complain([]);
  }

  /** @param {() => boolean} isSuperseded */
  async #work(isSuperseded) {
    const job = jobOf(this.#fields);
    if (JSON.stringify(job) !== this.#traced) {
      const language = this.engine.ask("language", { job });
      const { value, problems = [] } =
        job.source.length > MAX_SOURCE
          ? {
              problems: [
                { message: `The program is past the playground's limit of ${MAX_SOURCE / 1e6} MB.` },
              ],
            }
          : await this.engine.ask("trace", { job });
      if (isSuperseded() && problems[0]?.message === STOPPED) return;
      this.#traced = JSON.stringify(job);
      if (value) this.panels.passes.accept(job, value);
      one("#detected").textContent = (await language).value ?? "…";
      this.#problems = problems;
      this.#showProblems();
    }
    await this.panels[this.#panel].update(this.#fields);
  }

  /** @param {Problem[]} complaints */
  #complain(complaints) {
    this.#complaints = complaints;
    this.#showProblems();
  }

  #showProblems() {
    const [first] = this.#problems;
    listProblems(one("#problems"), [...this.#complaints, ...this.#problems], (problem) =>
      this.#goTo(problem),
    );
    markControls(this.#problems.map(({ field }) => field));
    this.#editor.mark(this.#problems);
    one("#stale").hidden = !first;
    const place = first?.line ? `line ${first.line}: ` : "";
    one("#stale").replaceChildren(...prose(`Not up to date: ${place}${first?.message}`));
  }

  /** @param {Problem} problem */
  #goTo(problem) {
    one("#playground").classList.remove("folded");
    if (NARROW.matches) this.#change({ tab: "program" }, "push");
    this.#editor.goTo(problem);
  }
}
