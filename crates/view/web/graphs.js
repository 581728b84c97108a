// The graphs before and after a step. They have one scale, move together and keep their place.

/** @import {Point} from "./gestures.js" */
/** @import {Selection} from "./highlight.js" */
/** @import {Comparison, Figure, Side} from "./trace.js" */
import { html } from "./dom.js";
import { arrowheads, overlap } from "./drawing.js";
import { watchGestures } from "./gestures.js";
import { Pane } from "./pane.js";
import { SIDES } from "./trace.js";
import { zoomButtons } from "./viewport.js";

/** A graph is fitted unasked only if that leaves it this large. Otherwise it opens at its top. */
const LEAST_UNASKED_SCALE = 0.45;
const READING_SCALE = 0.8;
/** How long after a gesture the other graph catches up, in milliseconds. */
const CATCH_UP_DELAY = 250;

/** @typedef {{name: string, offset: Point}} Landmark A block, and where the view's middle is from its top. */

export class Graphs {
  /** `open` is fitted if it can be read so, `fit` always is, and `free` stays where the user put it.
   * @type {"open"|"fit"|"free"} */
  #mode = "open";
  /** Where to go as soon as the graphs can be seen. @type {(() => void)|null} */
  #pending = null;
  #wasFitted = true;
  /** @type {Selection} */
  #selection = { side: "after", block: null, variable: null };
  #catchUp = 0;
  #panes = SIDES.map((side) => new Pane(side, (block) => this.reveal([block])));
  element = html("div", { class: "graphs" }, ...this.#panes.map((pane) => pane.element), arrowheads());
  controls = zoomButtons(
    (factor) => this.zoom(factor),
    () => this.fit(),
  );

  constructor() {
    this.element.append(this.controls);
    const resizes = new ResizeObserver(() => this.#settle());
    for (const pane of this.#panes) {
      resizes.observe(pane.element);
      watchGestures(pane.element, {
        pan: (by) => this.#pan(pane, by),
        zoom: (factor, about) => this.zoom(factor, about, pane),
      });
    }
  }

  get #drawn() {
    return this.#panes.filter((pane) => pane.drawing);
  }

  /** The graph that is being described, if there is one. @returns {Pane|undefined} */
  get #leader() {
    return this.#drawn.find((pane) => pane.side === this.#selection.side) ?? this.#drawn[0];
  }

  /** For another function, which has no place to keep. */
  forgetPlace() {
    this.#mode = "open";
    this.#wasFitted = true;
    this.#pending = null;
  }

  /**
   * @param {Comparison} comparison @param {Selection} selection @param {Record<Side, Figure|null>} figures
   * @param {(side: Side) => (Node|string)[]} excuse Says why there is no graph.
   */
  show(comparison, selection, figures, excuse) {
    const [leader, focused] = [this.#leader, this.#panes.find((pane) => pane.hasFocus)];
    const landmarks = leader ? this.#landmarks(leader) : [];
    for (const pane of this.#panes) pane.show(comparison, figures[pane.side], excuse(pane.side));
    if (leader) this.#align(this.#drawn, landmarks, leader.scale);
    this.select(comparison, selection);
    this.#settle();
    focused?.focus();
  }

  /** @param {Comparison} comparison @param {Selection} selection */
  select(comparison, selection) {
    this.#selection = { ...selection };
    for (const pane of this.#panes) pane.select(comparison, selection);
  }

  fit() {
    this.#mode = "fit";
    this.#settle();
  }

  /** @param {number} factor @param {Point} about @param {Pane|undefined} leader */
  zoom(factor, about = { x: 0, y: 0 }, leader = this.#leader) {
    if (!leader?.drawing || !leader.isShown) return;
    const scale = leader.allowedScale(factor);
    for (const pane of this.#panes) pane.zoom(scale, about);
    this.#moved(leader);
  }

  /** Shows in each graph the first of these blocks that it has, unless they are in view and can be read.
   * @param {(string|null|undefined)[]} names */
  reveal(names) {
    this.#pending = () => {
      const targets = this.#drawn.flatMap((pane) => {
        const box = names.map((name) => pane.drawing?.box(name)).find(Boolean);
        return box ? [{ pane, box }] : [];
      });
      if (targets.every(({ pane, box }) => pane.shows(box) && pane.scale >= LEAST_UNASKED_SCALE)) return;
      this.#mode = "free";
      for (const pane of this.#panes) pane.scale = Math.max(pane.scale, READING_SCALE);
      for (const { pane, box } of targets) pane.bring(box);
      const others = this.#drawn.filter((pane) => !targets.some((target) => target.pane === pane));
      this.#align(others, this.#landmarks(targets[0].pane), targets[0].pane.scale);
    };
    this.#settle();
  }

  /** Has the other graph show a block that one does. @param {Side} side @param {string} block */
  follow(side, block) {
    const leader = this.#panes[SIDES.indexOf(side)];
    const astray = this.#drawn.filter((pane) => {
      const box = pane.drawing?.box(block);
      return pane !== leader && box && !overlap(box, pane.view);
    });
    this.#align(
      astray,
      this.#landmarks(leader).filter(({ name }) => name === block),
      leader.scale,
    );
    this.#settle();
  }

  /** @param {Pane} leader @param {Point} by */
  #pan(leader, by) {
    if (!leader.drawing) return;
    const allowed = leader.allowedPan(by);
    for (const pane of this.#panes) pane.pan(allowed);
    this.#moved(leader);
  }

  /** Two large layouts can differ so much that moving alike takes them to different code.
   * @param {Pane} leader */
  #moved(leader) {
    this.#mode = "free";
    this.#settle();
    clearTimeout(this.#catchUp);
    this.#catchUp = window.setTimeout(() => {
      const isShared = (/** @type {Landmark} */ { name }) =>
        this.#drawn.every((pane) => pane.drawing?.box(name));
      const shared = this.#landmarks(leader).find(isShared);
      if (shared) this.follow(leader.side, shared.name);
    }, CATCH_UP_DELAY);
  }

  /** The selected block if it is in view, and then those nearest the middle.
   * @param {Pane} pane @returns {Landmark[]} */
  #landmarks(pane) {
    const { drawing, middle } = pane;
    const chosen = drawing?.box(this.#selection.block);
    return [...(chosen && overlap(chosen, pane.view) ? [chosen] : []), ...pane.nearest()].map((box) => ({
      name: drawing?.snapshot.names[box.index] ?? "",
      offset: { x: middle.x - box.x - box.width / 2, y: middle.y - box.y },
    }));
  }

  /** Puts the first landmark that each graph has where it was.
   * @param {Pane[]} panes @param {Landmark[]} landmarks @param {number} scale */
  #align(panes, landmarks, scale) {
    for (const pane of panes) {
      const landmark = landmarks.find(({ name }) => pane.drawing?.box(name));
      const box = pane.drawing?.box(landmark?.name);
      if (!landmark || !box) continue;
      pane.scale = scale;
      pane.middle = { x: box.x + box.width / 2 + landmark.offset.x, y: box.y + landmark.offset.y };
    }
  }

  /** Does what has waited for the graphs to have a size, and draws them. */
  #settle() {
    const panes = this.#drawn.filter((pane) => pane.isShown);
    this.controls.hidden = this.#drawn.length === 0;
    if (panes.length === 0) return;
    const scale = Math.min(...panes.map((pane) => pane.fittedScale));
    const fits = this.#mode === "fit" || (this.#mode === "open" && scale >= LEAST_UNASKED_SCALE);
    for (const pane of panes) {
      if (fits) {
        pane.centre(scale);
        // Their tops are level, as most of their blocks then are.
        pane.middle.y = Math.max(...panes.map((each) => each.size.height)) / 2;
      } else if (this.#mode === "open" && this.#wasFitted && pane.drawing) {
        pane.scale = READING_SCALE;
        pane.bring(pane.drawing.boxes[0]);
      }
    }
    this.#wasFitted = fits;
    this.#pending?.();
    this.#pending = null;
    for (const pane of panes) pane.draw();
  }
}
