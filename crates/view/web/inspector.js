// What is known about the selected variable and block, on one side of the step.

/** @import {Child} from "./dom.js" */
/** @import {Selection} from "./highlight.js" */
/** @import {Comparison, Snapshot, Trace} from "./trace.js" */
import { button, html, prose } from "./dom.js";
import { codeOf, lightVariables, standsFor } from "./highlight.js";
import { familyOf, variablesOf } from "./trace.js";

/** A longer list shows the rest on request. */
const MAX_ITEMS = 60;
const HINT =
  "Choose a block for its live variables, dominators and reaching definitions, " +
  "or a variable to follow it through the passes.";

/**
 * @template T
 * @param {string} title @param {"inline"|"lines"} layout @param {T[]} items
 * @param {(item: T) => Child[]} show
 */
function group(title, layout, items, show) {
  const entries = (/** @type {T[]} */ some) => some.map((item) => html("li", {}, ...show(item)));
  const list = html("ul", { class: layout }, ...entries(items.slice(0, MAX_ITEMS)));
  if (items.length === 0) list.append(html("li", { class: "none" }, "none"));
  if (items.length > MAX_ITEMS) {
    const more = button(`and ${items.length - MAX_ITEMS} more`, { class: "goes" }, () => {
      const rest = entries(items.slice(MAX_ITEMS));
      more.parentElement?.replaceWith(...rest);
      rest[0].querySelector("button")?.focus();
    });
    list.append(html("li", {}, more));
  }
  return html("div", {}, html("h3", {}, title), list);
}

/** @param {{class: string}} attributes @param {string} name */
const variableButton = (attributes, name) => html("button", { type: "button", ...attributes }, name);

/** @param {string} name */
const variableLink = (name) => [variableButton({ class: "var" }, name)];

/** @param {string} name @param {number} [line] The line of the block to go to. */
const blockLink = (name, line) =>
  html("button", { type: "button", class: "goes", "data-block": name, "data-line": line }, name);

/** @param {Snapshot} snapshot @param {number} line @returns {Child[]} */
function quotation(snapshot, line) {
  const block = snapshot.blockAt(line);
  const code = codeOf(snapshot.lines[line], "trimmed", variableButton);
  return block === undefined ? code : [blockLink(block, line), " ", ...code];
}

/** @param {string} title @param {string[]} notes @param {Child[]} parts */
const section = (title, notes, ...parts) =>
  html(
    "section",
    {},
    html("h2", { tabindex: -1 }, title),
    html("p", {}, ...prose(notes.join(" · "))),
    ...parts,
  );

export class Inspector {
  element = html("div", { class: "inspector" });

  /** @param {Trace} trace @param {Comparison} comparison @param {Selection} selection */
  show(trace, comparison, selection) {
    const { side, block, variable } = selection;
    const hadFocus = this.element.contains(document.activeElement);
    const subject = new Subject(trace, comparison, selection);
    const sections = [
      ...(variable === null ? [] : [subject.variable(variable)]),
      ...(block === null ? [] : [subject.block(block)]),
    ];
    this.element.replaceChildren(...(sections.length ? sections : [html("p", {}, HINT)]));
    lightVariables(this.element, comparison, side, variable);
    if (hadFocus) this.element.querySelector("h2")?.focus({ preventScroll: true });
  }
}

/** The side that is being described. */
class Subject {
  /** @param {Trace} trace @param {Comparison} comparison @param {Selection} selection */
  constructor(trace, comparison, { side }) {
    this.trace = trace;
    this.comparison = comparison;
    this.side = side;
    this.snapshot = comparison[side] ?? comparison.after;
    this.caption = comparison.captions[side];
  }

  /** @param {string} name */
  block(name) {
    const { snapshot } = this;
    const index = snapshot.indices.get(name);
    if (index === undefined) return this.#absent(name, (other) => other.indices.has(name));
    const { look, loopDepth, edges } = snapshot.blocks[index];
    const notes = [this.caption, look.note, loopDepth ? `loop depth ${loopDepth}` : ""].filter(Boolean);
    const tree = (/** @type {"idom"|"ipdom"} */ parent) => snapshot.ancestors(index, parent).reverse();
    return section(
      name,
      notes,
      group("Live in", "inline", snapshot.live(index, "liveIn"), variableLink),
      group("Live out", "inline", snapshot.live(index, "liveOut"), variableLink),
      group("Dominators", "inline", tree("idom"), (each) => [blockLink(each)]),
      group("Post-dominators", "inline", tree("ipdom"), (each) => [blockLink(each)]),
      group("Successors", "lines", edges, ({ to, tooltip }) => [
        blockLink(to),
        " ",
        html("small", {}, tooltip),
      ]),
      group("Reaching definitions", "lines", snapshot.reaching(index), (line) => quotation(snapshot, line)),
    );
  }

  /** @param {string} name */
  variable(name) {
    const { snapshot, comparison } = this;
    const family = familyOf(comparison.history, name);
    const versionsIn = (/** @type {Snapshot} */ { variables }) =>
      [...variables].filter((each) => familyOf(comparison.history, each) === family);
    const versions = versionsIn(snapshot).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    if (versions.length === 0) return this.#absent(family, (other) => versionsIn(other).length > 0);

    const isChosen = standsFor(comparison, this.side, name);
    const mentioning = [...snapshot.lines.keys()].filter((line) =>
      variablesOf(snapshot.lines[line]).some(isChosen),
    );
    /** @param {string} title @param {boolean} isWrite */
    const lines = (title, isWrite) => {
      const found = mentioning.filter((line) => {
        const { pieces, writes } = snapshot.lines[line];
        return pieces.some((piece, at) => at % 2 && isChosen(piece) && writes.includes(at) === isWrite);
      });
      return group(title, "lines", found, (line) => quotation(snapshot, line));
    };
    const isWhole = name === family || !versions.includes(name);
    const notes = [this.caption, ...(isWhole ? [] : [`a version of \`${family}\``])];
    const hasVersions = versions.some((each) => each !== family);
    return section(
      isWhole ? family : name,
      notes,
      ...(hasVersions ? [group("Versions", "inline", versions, variableLink)] : []),
      lines("Definitions", true),
      lines("Uses", false),
    );
  }

  /** Says which step removed it, or will make it.
   * @param {string} name @param {(snapshot: Snapshot) => boolean} isIn */
  #absent(name, isIn) {
    const {
      trace,
      comparison: { history },
    } = this;
    const steps = history.versions.map((version) => version.step);
    const now = steps.indexOf(this.snapshot.version.step);
    const has = (/** @type {number} */ step) => isIn(trace.snapshot(history, step));
    const last = steps.slice(0, Math.max(0, now)).findLastIndex(has);
    const step = last >= 0 ? steps[last + 1] : steps.slice(now + 1).find(has);
    if (step === undefined) return section(name, [this.caption], html("p", {}, "It is not in the code."));
    const pass = html("button", { type: "button", class: "goes", "data-step": step }, trace.steps[step].name);
    const fate = html(
      "p",
      { class: "fate" },
      last >= 0 ? "It was removed by " : "It is first made by ",
      pass,
      ".",
    );
    return section(name, [this.caption], fate);
  }
}
