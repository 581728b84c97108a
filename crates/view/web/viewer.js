// Steps through a trace: holds the place and the selection, and has each part show them.

/** @import {Child} from "./dom.js" */
/** @import {Selection} from "./highlight.js" */
/** @import {View} from "./toolbar.js" */
/** @import {Comparison, Side, Trace} from "./trace.js" */
import { around, button, clamp, html, prose, switchTheme } from "./dom.js";
import { finder } from "./finder.js";
import { Graphs } from "./graphs.js";
import { standsFor } from "./highlight.js";
import { Inspector } from "./inspector.js";
import { legend } from "./legend.js";
import { Listing } from "./listing.js";
import { Steps } from "./steps.js";
import { Toolbar, VIEWS } from "./toolbar.js";
import { blocksOfChange, changingPass, countChanges, nextPassOfTour } from "./tour.js";
import { SIDES, variablesOf } from "./trace.js";
import { ZOOM_STEP } from "./viewport.js";

/** @typedef {{func: number, step: number}} Place */

export class Viewer {
  /** @type {Trace|null} */
  trace = null;
  /** @type {Place} */
  place = { func: 0, step: 0 };
  /** @type {Comparison|null} */
  #comparison = null;
  /** @type {Selection} */
  #selection = { side: "after", block: null, variable: null };
  /** @type {View} */
  #view = "both";
  /** The change that was last gone to, or -1. */
  #change = -1;

  #steps = new Steps((step) => this.go({ step }));
  #graphs = new Graphs();
  #listing = new Listing();
  #inspector = new Inspector();
  #legend = legend();
  #finder = finder(
    () => this.#comparison,
    (choice) => this.#choose(choice),
  );
  #toolbar = new Toolbar({
    chooseFunction: (func) => this.go({ func }),
    nextChange: (direction) => this.#nextChange(direction),
    chooseView: (view) => this.#chooseView(view),
    chooseSide: (side) => this.#select({ side }),
    toggleLegend: () => this.#toggleLegend(),
  });
  #notice = html("div", { class: "notice" });
  #details = html(
    "aside",
    { "aria-label": "Details" },
    html(
      "div",
      { class: "top" },
      this.#finder.element,
      button("×", { class: "close", title: "Clear (Esc)", "aria-label": "Clear" }, () => this.#clear()),
    ),
    this.#inspector.element,
    this.#legend,
  );
  #layout = html(
    "div",
    { class: "layout" },
    this.#toolbar.element,
    this.#steps.element,
    this.#toolbar.heading,
    this.#graphs.element,
    this.#listing.element,
    this.#details,
  );
  element = html("div", { class: "viewer", tabindex: -1, "aria-busy": true }, this.#layout);

  /** @param {(place: Place) => void} onMove Is told of each place that the user goes to. */
  constructor(onMove) {
    this.onMove = onMove;
    this.#toolbar.heading.firstElementChild?.after(this.#notice);
    // A phone has room for one of them.
    this.#chooseView(matchMedia("(width < 680px)").matches ? "graph" : "both");
    this.element.addEventListener("click", (event) => this.#click(event));
    // The arrows go on stepping after a click on a block, which would otherwise take them.
    this.#graphs.element.addEventListener("mousedown", (event) => {
      event.preventDefault();
      this.element.focus({ preventScroll: true });
    });
    document.addEventListener("keydown", (event) => this.#press(event));
  }

  /** Shows a place of a trace. The selection and the view last while the function's name does.
   * @param {Trace} trace @param {Place} wanted */
  async show(trace, wanted) {
    const func = clamp(wanted.func, 0, trace.data.functions.length - 1);
    const place = { func, step: clamp(wanted.step, 0, trace.steps.length - 1) };
    if (trace !== this.trace) this.#toolbar.showFunctions(trace);
    [this.trace, this.place, this.element.ariaBusy] = [trace, place, "true"];
    const comparison = trace.compare(func, place.step);
    const [before, after] = await Promise.all(
      SIDES.map((side) => {
        const figure = comparison[side]?.version.figure ?? null;
        return figure === null ? null : trace.figure(figure);
      }),
    );
    if (place !== this.place) return;

    const previous = this.#comparison?.history;
    if (previous?.name !== comparison.history.name) this.forget();
    if (previous !== comparison.history) this.#steps.show(trace, comparison.history);
    if (!comparison.before) this.#selection.side = "after";
    [this.#comparison, this.#change] = [comparison, -1];
    this.#layout.classList.toggle("single", !comparison.before);
    this.#toolbar.show(trace, func, comparison);
    const notes = [this.#fate(trace, comparison), ...trace.steps[place.step].notes.map(prose)];
    this.#notice.replaceChildren(
      ...notes.filter((note) => note.length).map((note) => html("p", {}, ...note)),
    );
    this.#showPosition(comparison);
    this.#showDetails();
    this.#steps.mark(place.step);
    this.#graphs.show(comparison, this.#selection, { before, after }, (side) => [excuse(comparison, side)]);
    this.#listing.show(comparison, this.#selection);
    this.element.ariaBusy = "false";
  }

  /** Drops the selection and the place in view, which mean nothing in other code. */
  forget() {
    this.#selection = { side: "after", block: null, variable: null };
    this.#graphs.forgetPlace();
    this.#listing.forgetPlace();
  }

  /** @param {Partial<Place>} target */
  async go({ func = this.place.func, step = this.place.step }) {
    if (!this.trace) return;
    const old = this.place;
    const shown = this.show(this.trace, { func, step });
    if (this.place.func !== old.func || this.place.step !== old.step) this.onMove(this.place);
    await shown;
  }

  /** Where a function that is gone has gone. @param {Trace} trace @param {Comparison} comparison */
  #fate(trace, { history, after }) {
    if (after.blocks.length > 0 || after.version.step < 0) return [];
    const [{ step }, name] = [after.version, html("code", {}, history.name)];
    const pass = html("code", {}, trace.steps[step].name);
    if (history.inlinedInto.length === 0) return [name, " was removed by ", pass, ", as nothing uses it."];
    const hosts = history.inlinedInto.flatMap((host, index) => {
      const func = trace.data.functions.findIndex((each) => each.name === host);
      const link =
        func < 0 ? html("code", {}, host) : button(host, { class: "goes" }, () => this.go({ func, step }));
      return index ? [", ", link] : [link];
    });
    return [name, " was inlined into ", ...hosts, " and then removed."];
  }

  /** @param {Comparison} comparison */
  #showPosition(comparison) {
    const pass = this.trace?.steps[nextPassOfTour(comparison, 1) ?? -1];
    this.#toolbar.showPosition(this.#change, countChanges(comparison), pass?.name);
  }

  /** @param {1|-1} direction */
  async #nextChange(direction) {
    if (!this.#comparison) return;
    let change = this.#change + direction;
    if (change < 0 || change >= countChanges(this.#comparison)) {
      const step = nextPassOfTour(this.#comparison, direction);
      if (step === undefined) return;
      await this.go({ step });
      change = direction > 0 ? 0 : countChanges(this.#comparison) - 1;
    }
    this.#change = change;
    this.#showPosition(this.#comparison);
    this.#listing.revealChange(change);
    this.#graphs.reveal(blocksOfChange(this.#comparison, change));
  }

  /** @param {1|-1} direction */
  #nextPass(direction) {
    if (!this.#comparison) return;
    const step = changingPass({ ...this.#comparison, step: this.place.step }, direction);
    this.go({ step: step ?? direction * Infinity });
  }

  /** @param {View} view */
  #chooseView(view) {
    this.#view = this.#layout.dataset.view = view;
    this.#toolbar.showView(view);
    this.#reveal({ block: this.#selection.block });
  }

  #toggleLegend() {
    this.#layout.classList.toggle("asks");
    this.#details.scrollTop +=
      this.#legend.getBoundingClientRect().top - this.#details.getBoundingClientRect().top;
    this.#legend.focus({ preventScroll: true });
  }

  #clear() {
    if (this.#details.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.#layout.classList.remove("asks");
    this.#select({ block: null, variable: null });
  }

  /** @param {Partial<Selection>} choice */
  #select(choice) {
    if (!this.#comparison) return;
    this.#selection = { ...this.#selection, ...choice };
    if (!this.#comparison.before) this.#selection.side = "after";
    this.#showDetails();
    this.#graphs.select(this.#comparison, this.#selection);
    this.#listing.select(this.#selection);
  }

  /** @param {Partial<Selection>} choice */
  #choose(choice) {
    this.#select(choice);
    this.#details.scrollTop = 0;
    this.#reveal(choice);
  }

  #showDetails() {
    if (!this.trace || !this.#comparison) return;
    const { side, block, variable } = this.#selection;
    this.#layout.dataset.shown = side;
    this.#layout.classList.toggle("has-choice", block !== null || variable !== null);
    this.#toolbar.showSide(side);
    this.#inspector.show(this.trace, this.#comparison, this.#selection);
  }

  /** Brings a block, or the first mention of a variable, into view. @param {Partial<Selection>} choice */
  #reveal({ block, variable }) {
    const { side } = this.#selection;
    const snapshot = this.#comparison?.[side];
    if (!this.#comparison || !snapshot) return;
    if (block) {
      this.#graphs.reveal([block]);
      this.#listing.revealLine(side, snapshot.starts[snapshot.indices.get(block) ?? -1] ?? -1);
    } else if (variable) {
      const isChosen = standsFor(this.#comparison, side, variable);
      const line = snapshot.lines.findIndex((each) => variablesOf(each).some(isChosen));
      this.#graphs.reveal([snapshot.blockAt(line)]);
      this.#listing.revealLine(side, line);
    }
  }

  /** @param {PointerEvent} event */
  #click(event) {
    const side = /** @type {Side} */ (around(event, "[data-side]")?.dataset.side ?? this.#selection.side);
    const variable = around(event, ".var")?.textContent;
    const { block, line, step } = around(event, "[data-block], [data-step]")?.dataset ?? {};
    // A finger is wider than a row of a graph, so its first tap is for the block.
    const isRough = event.pointerType === "touch" && around(event, ".node:not(.selected)") !== null;
    if (variable && !isRough) {
      const isAgain = variable === this.#selection.variable && side === this.#selection.side;
      this.#select({ side, variable: isAgain ? null : variable });
      this.#details.scrollTop = 0;
    } else if (step !== undefined) {
      this.go({ step: Number(step) });
    } else if (line !== undefined) {
      this.#graphs.reveal([block]);
      this.#listing.revealLine(side, Number(line));
    } else if (block !== undefined && around(event, ".listing")) {
      this.#select({ side, block });
      this.#graphs.reveal([block]);
    } else if (block !== undefined && around(event, ".pane")) {
      this.#select({ side, block });
      this.#graphs.follow(side, block);
      const snapshot = this.#comparison?.[side];
      this.#listing.revealLine(side, snapshot?.starts[snapshot.indices.get(block) ?? -1] ?? -1);
    } else if (block !== undefined) {
      this.#choose({ block });
    }
  }

  /** @type {Record<string, () => void>} */
  #keys = {
    ArrowRight: () => this.#nextPass(1),
    ArrowLeft: () => this.#nextPass(-1),
    ArrowDown: () => this.go({ step: this.place.step + 1 }),
    ArrowUp: () => this.go({ step: this.place.step - 1 }),
    Home: () => this.go({ step: 0 }),
    End: () => this.go({ step: Infinity }),
    "]": () => this.go({ func: this.place.func + 1 }),
    "[": () => this.go({ func: this.place.func - 1 }),
    n: () => this.#nextChange(1),
    p: () => this.#nextChange(-1),
    "+": () => this.#graphs.zoom(ZOOM_STEP),
    "=": () => this.#graphs.zoom(ZOOM_STEP),
    "-": () => this.#graphs.zoom(1 / ZOOM_STEP),
    0: () => this.#graphs.fit(),
    b: () => this.#select({ side: this.#selection.side === "after" ? "before" : "after" }),
    v: () => this.#chooseView(VIEWS[(VIEWS.indexOf(this.#view) + 1) % VIEWS.length]),
    t: switchTheme,
    "/": () => {
      this.#layout.classList.add("asks");
      this.#finder.field.focus();
    },
    Escape: () => this.#clear(),
  };

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, ctrlKey, altKey, metaKey, defaultPrevented } = event;
    // Some keyboards type brackets with AltGr or Option.
    const isShortcut = metaKey || ((ctrlKey || altKey) && !"[]".includes(key));
    const isForField = around(event, "input, select") !== null && key !== "Escape";
    const isOurs = event.target === document.body || around(event, ".viewer") !== null;
    if (!isOurs || !this.element.offsetParent || isShortcut || isForField || defaultPrevented) return;
    if (!Object.hasOwn(this.#keys, key)) return;
    event.preventDefault();
    this.#keys[key]();
  }
}

/** Why a side may have no graph. @param {Comparison} comparison @param {Side} side @returns {Child} */
function excuse(comparison, side) {
  const snapshot = comparison[side];
  if (snapshot?.blocks.length) return "The graph is too large to lay out.";
  if (comparison.history.versions.length === 0) return "There is no code.";
  return snapshot?.version.step === -1
    ? "A later pass makes this function."
    : "The function has been removed.";
}

/** The function to open at. @param {Trace} trace */
export const mainFunction = (trace) =>
  Math.max(
    0,
    trace.data.functions.findIndex(({ name }) => name === "main"),
  );
