// A text area with line numbers, colours and marks, which are drawn beneath it for the lines in view.

/** @import {Problem} from "./engine.js" */
import { html } from "./dom.js";
import { one } from "./fields.js";
import { coloured } from "./syntax.js";

/** As in the style sheet. */
const LINE_HEIGHT = 20;

/** Where a problem starts and ends in its line. The library counts bytes.
 * @param {string} line @param {Problem} problem */
function extent(line, { column = 1, length = Infinity }) {
  const bytes = new TextEncoder().encode(line.trimEnd());
  const start = Math.max(0, column - 1);
  return [start, start + length].map((end) => new TextDecoder().decode(bytes.slice(0, end)).length);
}

export class Editor {
  /** @type {HTMLTextAreaElement} */
  #area = one("#editor textarea");
  #backdrop = one("#editor pre");
  /** @type {Problem[]} */
  #problems = [];
  #lines = [""];

  constructor() {
    this.#area.addEventListener("scroll", () => this.#draw());
    this.#area.addEventListener("keydown", (event) => this.#keepIndentation(event));
    new ResizeObserver(() => this.#draw()).observe(this.#area);
  }

  /** After its text has changed. */
  refresh() {
    this.#lines = this.#area.value.split("\n");
    this.#draw();
  }

  rewind() {
    this.#area.scrollTo(0, 0);
  }

  /** @param {Problem[]} problems */
  mark(problems) {
    this.#problems = problems;
    this.#draw();
  }

  /** Selects what the problem is about. @param {Problem} problem */
  goTo(problem) {
    const index = (problem.line ?? 1) - 1;
    const offset = this.#lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
    const [start, end] = extent(this.#lines[index] ?? "", problem);
    this.#area.focus();
    this.#area.setSelectionRange(offset + start, offset + end);
    this.#area.scrollTop = index * LINE_HEIGHT - this.#area.clientHeight / 2;
  }

  #draw() {
    const { scrollTop, scrollLeft, clientHeight } = this.#area;
    const first = Math.max(0, Math.floor(scrollTop / LINE_HEIGHT) - 1);
    const inView = this.#lines.slice(first, first + Math.ceil(clientHeight / LINE_HEIGHT) + 2);
    this.#backdrop.style.translate = `0 ${first * LINE_HEIGHT - scrollTop}px`;
    this.#backdrop.style.setProperty("--shift", `${scrollLeft}px`);
    this.#backdrop.replaceChildren(...inView.map((line, index) => this.#line(line, first + index + 1)));
  }

  /** @param {string} line @param {number} number */
  #line(line, number) {
    const problem = this.#problems.find((each) => each.line === number);
    const [start, end] = problem ? extent(line, problem) : [];
    const parts = problem
      ? [line.slice(0, start), html("span", { class: "blamed" }, line.slice(start, end)), line.slice(end)]
      : coloured(line);
    const attributes = { class: problem ? "line wrong" : "line", "data-number": number };
    return html("div", attributes, html("div", {}, html("div", {}, ...parts)));
  }

  /** @param {KeyboardEvent} event */
  #keepIndentation(event) {
    if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
    const before = this.#area.value.slice(0, this.#area.selectionStart);
    const indentation = before.slice(before.lastIndexOf("\n") + 1).match(/^[ \t]+/)?.[0];
    // No newer way to insert text keeps it in the history of undoing.
    if (indentation && document.execCommand("insertText", false, `\n${indentation}`)) event.preventDefault();
  }
}
