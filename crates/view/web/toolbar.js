// The controls above the graphs, and what is said about the step.

/** @import {Comparison, Side, Snapshot, Trace} from "./trace.js" */
import { button, html, prose } from "./dom.js";
import { SIDES } from "./trace.js";

/** @typedef {"both"|"graph"|"code"} View */
/** @type {Record<View, string>} */
const VIEW_LABELS = { both: "Both", graph: "Graph", code: "Code" };
export const VIEWS = /** @type {View[]} */ (Object.keys(VIEW_LABELS));

/**
 * @typedef {object} Commands
 * @property {(func: number) => void} chooseFunction
 * @property {(direction: 1|-1) => void} nextChange
 * @property {(view: View) => void} chooseView
 * @property {(side: Side) => void} chooseSide
 * @property {() => void} toggleLegend
 */

export class Toolbar {
  #functions = html("select", { class: "function", "aria-label": "Function" });
  #position = html("span", { class: "position", role: "status" });
  #description = html("p", { class: "description" });
  #sizes = html("p", { class: "sizes" });

  /** @param {Commands} commands */
  constructor(commands) {
    this.#functions.addEventListener("change", () => commands.chooseFunction(this.#functions.selectedIndex));
    const backwards = { title: "Previous change (p)", "aria-label": "Previous change" };
    this.previous = button("‹", backwards, () => commands.nextChange(-1));
    this.next = button("Next change", { class: "next", title: "Key: n" }, () => commands.nextChange(1));
    this.views = VIEWS.map((view) =>
      button(VIEW_LABELS[view], { title: "Key: v" }, () => commands.chooseView(view)),
    );
    this.sides = SIDES.map((side) => button("", { class: side }, () => commands.chooseSide(side)));
    this.element = html(
      "div",
      { class: "toolbar" },
      html("label", { class: "picker" }, html("span", {}, "Function "), this.#functions),
      html(
        "div",
        { class: "changes" },
        html("div", { class: "joined" }, this.previous, this.next),
        this.#position,
      ),
      html("div", { class: "views joined", role: "group", "aria-label": "View" }, ...this.views),
      button("Legend", { class: "ask" }, commands.toggleLegend),
    );
    this.heading = html(
      "div",
      { class: "heading" },
      html("div", { class: "about" }, this.#description, this.#sizes),
      html("div", { class: "captions" }, ...this.sides),
    );
  }

  /** @param {Trace} trace */
  showFunctions(trace) {
    this.#functions.replaceChildren(...trace.data.functions.map(({ name }) => new Option(name)));
  }

  /** @param {Trace} trace @param {number} func @param {Comparison} comparison */
  show(trace, func, { step, before, after, captions, hasChanged }) {
    const { name, summary } = trace.steps[step];
    this.#functions.selectedIndex = func;
    this.#description.replaceChildren(html("strong", {}, name), " ", ...prose(summary));
    /** @param {(of: Snapshot) => number} measure */
    const figure = (measure) => [...new Set([measure(before ?? after), measure(after)])].join(" → ");
    const blocks = figure((each) => Math.max(0, each.blocks.length - 2));
    const statements = figure((each) => each.lines.filter((line) => line.kind === "code").length);
    this.#sizes.textContent = `blocks: ${blocks} · statements: ${statements}`;
    this.sides[0].textContent = captions.before;
    this.sides[1].textContent = captions.after + (before && !hasChanged ? ": no change" : "");
  }

  /** @param {number} current -1 before the first. @param {number} count @param {string|undefined} nextPass */
  showPosition(current, count, nextPass) {
    const total = `${count || "no"} change${count === 1 ? "" : "s"}`;
    this.#position.textContent = current < 0 ? total : `${current + 1} of ${count}`;
    const leaves = current + 1 >= count && nextPass !== undefined;
    this.next.textContent = leaves ? `Next: ${nextPass}` : "Next change";
    this.next.disabled = this.previous.disabled = count === 0 && nextPass === undefined;
  }

  /** @param {View} view */
  showView(view) {
    this.views.forEach((each, index) => (each.ariaPressed = String(VIEWS[index] === view)));
  }

  /** @param {Side} side */
  showSide(side) {
    this.sides.forEach((each, index) => (each.ariaPressed = String(SIDES[index] === side)));
  }
}
