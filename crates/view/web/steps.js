// The list of steps, with how much each changed. Its buttons last from step to step, so they keep the focus.

/** @import {History, Trace} from "./trace.js" */
import { button, html } from "./dom.js";
import { countLines } from "./trace.js";

export class Steps {
  /** @type {HTMLButtonElement[]} */
  #buttons = [];
  #list = html("ol");
  element = html("nav", { class: "steps", "aria-label": "Passes" }, this.#list);

  /** @param {(step: number) => void} choose */
  constructor(choose) {
    this.choose = choose;
  }

  /** @param {Trace} trace @param {History} history */
  show(trace, history) {
    const hadFocus = this.element.contains(document.activeElement);
    const declining = new Set(
      history.reasons.filter((each) => each.verdict === "declined").map((each) => each.step),
    );
    this.#buttons = trace.steps.map(({ name, summary }, step) => {
      const changes = trace.changes(history, step);
      const made = button(html("span", { class: "name" }, name), { title: summary }, () => this.choose(step));
      made.classList.toggle("idle", step > 0 && !changes);
      made.classList.toggle("overall", trace.isOverall(step));
      const [added, removed] = [countLines(changes ?? [], "after"), countLines(changes ?? [], "before")];
      if (added) made.append(html("span", { class: "plus" }, `+${added}`));
      if (removed) made.append(html("span", { class: "minus" }, `−${removed}`));
      if (changes && !added && !removed) made.append(html("span", { class: "aside" }, "graph"));
      if (!changes && declining.has(step)) made.append(html("span", { class: "aside" }, "why not"));
      return made;
    });
    this.#list.replaceChildren(...this.#buttons.map((each) => html("li", {}, each)));
    if (hadFocus) this.#buttons[0].focus({ preventScroll: true });
  }

  /** @param {number} step */
  mark(step) {
    this.#buttons.forEach((each, index) => {
      each.tabIndex = index === step ? 0 : -1;
      each.ariaCurrent = index === step ? "step" : null;
    });
    const current = this.#buttons[step];
    if (this.element.contains(document.activeElement)) current.focus({ preventScroll: true });
    // `scrollIntoView` would also scroll the page, away from an editor.
    const [own, list] = [current.getBoundingClientRect(), this.element.getBoundingClientRect()];
    const overhang = (/** @type {number} */ start, /** @type {number} */ end) =>
      Math.min(0, start - own.height) + Math.max(0, end + own.height);
    this.element.scrollBy(
      overhang(own.left - list.left, own.right - list.right),
      overhang(own.top - list.top, own.bottom - list.bottom),
    );
  }
}
