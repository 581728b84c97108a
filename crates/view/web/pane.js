// One side's graph in its window, with the selection and the keyboard's place in it.

/** @import {Box} from "./drawing.js" */
/** @import {Selection} from "./highlight.js" */
/** @import {Comparison, Figure, Side} from "./trace.js" */
import { all, around, clamp, html } from "./dom.js";
import { Drawing, overlap } from "./drawing.js";
import { lightVariables } from "./highlight.js";
import { Viewport } from "./viewport.js";

/** Below this no text is drawn. */
const LEAST_DETAILED_SCALE = 0.25;
/** How far beyond the view the graph is drawn, in pixels. */
const DRAWN_MARGIN = 150;
const TOP_MARGIN = 12;

export class Pane extends Viewport {
  /** @type {Drawing|null} */
  drawing = null;
  #excuse = html("p", { class: "excuse" });
  /** The one node that Tab stops at. @type {Box|undefined} */
  #cursor;
  /** @type {(box: Box) => void} */
  #decorate = () => {};

  /** @param {Side} side @param {(block: string) => void} reveal Is asked to show where the keyboard is. */
  constructor(side, reveal) {
    super();
    this.side = side;
    this.element.classList.add(side);
    this.element.dataset.side = side;
    this.element.append(this.#excuse);
    this.canvas.setAttribute("role", "group");
    this.canvas.setAttribute("aria-label", `The graph ${side} the step`);
    this.element.addEventListener("keydown", (event) => this.#press(event));
    this.element.addEventListener("focusin", (event) => {
      const block = around(event, ".node")?.dataset.block;
      if (block !== undefined) reveal(block);
    });
  }

  /** @param {Comparison} comparison @param {Figure|null} figure @param {(Node|string)[]} excuse */
  show(comparison, figure, excuse) {
    const snapshot = comparison[this.side];
    this.drawing = snapshot && figure && new Drawing(comparison, this.side, snapshot, figure);
    this.size = { width: figure?.size[0] ?? 0, height: figure?.size[1] ?? 0 };
    this.canvas.replaceChildren(...(this.drawing ? [this.drawing.linkLayer, this.drawing.nodeLayer] : []));
    this.#excuse.replaceChildren(...(this.drawing ? [] : excuse));
    this.#cursor = undefined;
  }

  /** @param {Comparison} comparison @param {Selection} selection */
  select(comparison, { side, block, variable }) {
    if (!this.drawing) return;
    const { snapshot, boxes } = this.drawing;
    const chosen = this.drawing.box(block);
    const dominators = new Set(chosen && side === this.side ? snapshot.ancestors(chosen.index, "idom") : []);
    this.#decorate = ({ element, index, isDetailed }) => {
      element?.classList.toggle("selected", index === chosen?.index);
      element?.classList.toggle("dominates", dominators.has(snapshot.names[index]));
      if (element && isDetailed) lightVariables(element, comparison, this.side, variable);
    };
    boxes.forEach(this.#decorate);
    if (chosen && !this.hasFocus) this.#moveCursor(chosen);
  }

  get hasFocus() {
    return this.canvas.contains(document.activeElement);
  }

  focus() {
    this.#cursor?.element?.focus({ preventScroll: true });
  }

  /** @override */
  draw() {
    if (!this.drawing || !this.isShown) return;
    const [{ x, y, width, height }, margin] = [this.view, DRAWN_MARGIN / this.scale];
    const area = { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin };
    const isFar = this.scale < LEAST_DETAILED_SCALE;
    super.draw();
    this.canvas.classList.toggle("far", isFar);
    this.drawing.complete(area, isFar ? "outlines" : "details").forEach(this.#decorate);
    if (!this.#cursor || (!this.hasFocus && !overlap(this.#cursor, area))) {
      this.#moveCursor(this.drawing.boxes.find((box) => overlap(box, area)) ?? this.drawing.boxes[0]);
    }
  }

  /** The blocks, from the middle of the view outwards. @returns {Box[]} */
  nearest() {
    const { x, y } = this.middle;
    /** @param {Box} box */
    const distance = (box) =>
      Math.hypot(x - clamp(x, box.x, box.x + box.width), y - clamp(y, box.y, box.y + box.height));
    return this.drawing?.boxes.toSorted((a, b) => distance(a) - distance(b)) ?? [];
  }

  /** Whether the middle of the block's top, and most of what fits of the rest, is in view.
   * @param {Box} box */
  shows(box) {
    const { x, y, width, height } = this.view;
    const [across, down] = [box.x + box.width / 2 - x, box.y - y];
    return across > 0 && across < width && down >= 0 && down + Math.min(box.height, height / 2) <= height;
  }

  /** Puts the block in the middle, or at the top if it is the first or a tall one. @param {Box} box */
  bring(box) {
    const { width, height } = this.view;
    const belowTop = height / 2 - TOP_MARGIN;
    this.middle = {
      x: box.x + Math.min(box.width, width) / 2,
      y: box.y + (box.index === 0 ? belowTop : Math.min(box.height / 2, belowTop)),
    };
  }

  /** @param {Box} box */
  #moveCursor(box) {
    this.#cursor?.element?.setAttribute("tabindex", "-1");
    this.#cursor = box;
    this.drawing?.node(box, "details").setAttribute("tabindex", "0");
    this.#decorate(box);
  }

  /** Up and down go through the blocks, and left and right through a block's variables.
   * @param {KeyboardEvent} event */
  #press(event) {
    const [node, target] = [this.#cursor?.element, /** @type {SVGElement} */ (event.target)];
    if (!this.drawing || !this.#cursor || !node?.contains(target) || event.altKey || event.metaKey) return;
    const direction = event.key === "ArrowDown" || event.key === "ArrowRight" ? 1 : -1;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      this.#moveCursor(this.drawing.boxes[this.#cursor.index + direction] ?? this.#cursor);
      this.focus();
    } else if (event.key === "ArrowRight" || event.key === "ArrowLeft") {
      const stops = [node, ...all(node, ".var")];
      const next = stops.at((stops.indexOf(target) + direction) % stops.length) ?? node;
      if (next !== node) next.setAttribute("tabindex", "-1");
      next.setAttribute("role", "button");
      next.focus({ preventScroll: true });
    } else if (event.key === "Enter" || event.key === " ") {
      target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    } else {
      return;
    }
    event.preventDefault();
  }
}
