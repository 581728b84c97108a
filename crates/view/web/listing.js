// The code before and after a step, with the reasons. Rows are made in batches as they come near the view.

/** @import {Selection} from "./highlight.js" */
/** @import {Row} from "./rows.js" */
/** @import {Comparison, Side} from "./trace.js" */
import { all, html, prose } from "./dom.js";
import { codeOf, lightVariables } from "./highlight.js";
import { alignRows } from "./rows.js";
import { MARKS, SIDES } from "./trace.js";

const BATCH = 40;
/** As in the style sheet. A row with reasons is taller. */
const ROW_HEIGHT = 19;
const ROWS_OF_CONTEXT = 2;

/** @param {string} text Letters from the East take two columns. */
const columns = (text) => text.length + (text.match(/[\u1100-\ud7ff\uf900-\uffff]/g)?.length ?? 0);

export class Listing {
  /** @type {Row[]} */
  #rows = [];
  /** @type {Comparison|null} */
  #comparison = null;
  /** @type {Selection} */
  #selection = { side: "after", block: null, variable: null };
  #change = -1;
  /** The row at the top, which the element forgets when it is hidden. */
  #top = 0;
  /** @type {HTMLElement[]} */
  #batches = [];
  #sheet = html("div", { class: "rows" });
  element = html(
    "div",
    { class: "listing", tabindex: 0, role: "region", "aria-label": "The code" },
    html("div", { class: "breadth" }, this.#sheet),
  );

  constructor() {
    new ResizeObserver(() => this.#scrollTo(this.#top)).observe(this.element);
    this.element.addEventListener("scroll", () => {
      // The two sides stay where they are, and the text in both moves.
      this.#sheet.style.setProperty("--shift", `${this.element.scrollLeft}px`);
      this.#fillNearView();
      this.#top = this.#rowAt(this.element.scrollTop) ?? this.#top;
    });
  }

  /** For another function, which has no place to keep. */
  forgetPlace() {
    [this.#comparison, this.#top] = [null, 0];
  }

  /** @param {Comparison} comparison @param {Selection} selection */
  show(comparison, selection) {
    const rows = alignRows(comparison);
    const top = this.#counterpartOfTop(comparison, rows);
    [this.#comparison, this.#selection, this.#rows, this.#change] = [comparison, selection, rows, -1];
    this.#batches = Array.from({ length: Math.ceil(rows.length / BATCH) }, (_, index) => {
      const batch = html("div");
      batch.style.height = `${Math.min(BATCH, rows.length - index * BATCH) * ROW_HEIGHT}px`;
      return batch;
    });
    this.#sheet.replaceChildren(...this.#batches);
    const lines = SIDES.flatMap((side) => comparison[side]?.lines ?? []);
    const longest = lines.reduce((most, line) => Math.max(most, columns(line.pieces.join(""))), 0);
    this.element.style.setProperty("--longest", `${longest}ch`);
    this.#scrollTo(top);
  }

  /** @param {Selection} selection */
  select(selection) {
    this.#selection = selection;
    this.#decorate(this.#sheet);
  }

  /** @param {number} change */
  revealChange(change) {
    this.#change = change;
    this.#decorate(this.#sheet);
    this.#reveal(this.#rows.findIndex((row) => row.change === change));
  }

  /** @param {Side} side @param {number} line */
  revealLine(side, line) {
    if (line >= 0) this.#reveal(this.#rows.findIndex((row) => row[side] === line));
  }

  /** @param {number} index */
  #reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    const last = this.#rowAt(scrollTop + clientHeight - 3 * ROW_HEIGHT) ?? this.#rows.length;
    const isInView = clientHeight > 0 && index >= this.#top && index <= last;
    if (index >= 0 && !isInView) this.#scrollTo(Math.max(0, index - ROWS_OF_CONTEXT));
  }

  /** The new row for the line at the top. If its snapshot is gone, that goes by the nearest block above it.
   * @param {Comparison} comparison @param {Row[]} rows */
  #counterpartOfTop(comparison, rows) {
    if (!this.#comparison || this.#top === 0) return 0;
    const old = this.#comparison;
    for (const [from, to] of SIDES.flatMap((from) => SIDES.map((to) => [from, to]))) {
      if (!old[from] || old[from] !== comparison[to]) continue;
      const line = this.#rows.slice(this.#top).find((row) => row[from] >= 0)?.[from];
      if (line !== undefined) return rows.findIndex((row) => row[to] === line);
    }
    for (let above = this.#top; above >= 0; above--) {
      const line = this.#rows[above]?.after ?? -1;
      const block = comparison.after.indices.get(old.after.blockAt(line) ?? "");
      if (block === undefined) continue;
      const offset = Math.min(
        line - old.after.starts[old.after.owners[line]],
        comparison.after.blocks[block].length,
      );
      return Math.max(
        0,
        rows.findIndex((row) => row.after >= comparison.after.starts[block] + offset),
      );
    }
    return Math.min(this.#top, rows.length - 1);
  }

  /** @param {number} index */
  #scrollTo(index) {
    this.#top = index;
    if (this.element.clientHeight === 0) return;
    const batch = Math.floor(index / BATCH);
    for (const near of [batch - 1, batch, batch + 1]) this.#fill(near);
    const row = /** @type {HTMLElement|undefined} */ (this.#batches[batch]?.children[index % BATCH]);
    this.element.scrollTop = row?.offsetTop ?? 0;
    this.#fillNearView();
  }

  /** @param {number} y */
  #rowAt(y) {
    const reaches = (/** @type {HTMLElement} */ each) => each.offsetTop + each.offsetHeight > y + 1;
    const batch = this.#batches.findIndex(reaches);
    if (batch < 0) return undefined;
    const rows = /** @type {HTMLElement[]} */ ([...this.#batches[batch].children]);
    return batch * BATCH + Math.max(0, rows.findIndex(reaches));
  }

  #fillNearView() {
    const { scrollTop, clientHeight } = this.element;
    const [top, bottom] = [scrollTop - clientHeight / 2, scrollTop + 1.5 * clientHeight];
    const isNear = this.#batches.map(
      (each) => each.offsetTop < bottom && each.offsetTop + each.offsetHeight > top,
    );
    isNear.forEach((near, index) => near && this.#fill(index));
  }

  /** @param {number} index */
  #fill(index) {
    const batch = this.#batches[index];
    if (!batch || batch.firstChild) return;
    batch.style.height = "";
    for (const row of this.#rows.slice(index * BATCH, (index + 1) * BATCH)) {
      const reasons = row.reasons.map(({ verdict, text }) =>
        html("p", { class: `reason ${verdict}` }, ...prose(text)),
      );
      const cells = SIDES.map((side) => this.#cell(row, side));
      batch.append(html("div", { class: "row", "data-change": row.change }, ...cells, ...reasons));
    }
    this.#decorate(batch);
  }

  /** @param {Row} row @param {Side} side */
  #cell(row, side) {
    const snapshot = this.#comparison?.[side];
    const line = snapshot?.lines[row[side]];
    if (!line) return html("div", { class: `cell ${side} empty` });
    const code = codeOf(line, "indented", (attributes, name) => html("span", attributes, name));
    return html(
      "div",
      {
        class: `cell ${side} ${line.kind} ${row.change < 0 ? "same" : MARKS[side]}`,
        "data-side": side,
        "data-block": snapshot?.blockAt(row[side]),
        "data-source": line.source[0] || "",
      },
      html("span", { class: "text" }, html("span", {}, ...code)),
    );
  }

  /** @param {HTMLElement} within */
  #decorate(within) {
    if (!this.#comparison) return;
    for (const row of all(within, ".row")) {
      row.classList.toggle("current", this.#change >= 0 && Number(row.dataset.change) === this.#change);
    }
    for (const side of SIDES) {
      for (const cell of all(within, `.cell.${side}`)) {
        cell.classList.toggle("selected", cell.dataset.block === this.#selection.block);
        lightVariables(cell, this.#comparison, side, this.#selection.variable);
      }
    }
  }
}
