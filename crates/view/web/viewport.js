// A window on a picture. It knows the point in its middle, so it keeps its place when it is resized or
// hidden.

/** @import {Point} from "./gestures.js" */
import { button, clamp, html, svg } from "./dom.js";

/** @typedef {{x: number, y: number, width: number, height: number}} Area */

export const ZOOM_STEP = 1.3;
const MAX_SCALE = 4;
/** A small picture is not blown up beyond this to fit. */
const MAX_FITTED_SCALE = 1.2;
/** How much of the picture a pan always leaves in view, in pixels. */
const KEPT_IN_VIEW = 40;

export class Viewport {
  /** Of the picture. */
  size = { width: 0, height: 0 };
  middle = { x: 0, y: 0 };
  scale = 1;
  canvas = svg("svg", { class: "graph" });
  element = html("div", { class: "pane" }, this.canvas);

  get isShown() {
    return this.element.clientWidth > 0 && this.element.clientHeight > 0;
  }

  get fittedScale() {
    const { clientWidth, clientHeight } = this.element;
    return Math.min(MAX_FITTED_SCALE, clientWidth / this.size.width, clientHeight / this.size.height);
  }

  /** The part of the picture that is in view. @returns {Area} */
  get view() {
    const [width, height] = [this.element.clientWidth / this.scale, this.element.clientHeight / this.scale];
    return { x: this.middle.x - width / 2, y: this.middle.y - height / 2, width, height };
  }

  /** @param {number} scale */
  centre(scale) {
    this.scale = scale;
    this.middle = { x: this.size.width / 2, y: this.size.height / 2 };
  }

  /** As much of a pan as leaves some of the picture in view. @param {Point} by @returns {Point} */
  allowedPan(by) {
    const { view, scale, size } = this;
    /** @param {number} wanted @param {number} start @param {number} seen @param {number} whole */
    const allowed = (wanted, start, seen, whole) => {
      const [least, most] = [(start - whole) * scale + KEPT_IN_VIEW, (start + seen) * scale - KEPT_IN_VIEW];
      return clamp(wanted, Math.min(0, least), Math.max(0, most));
    };
    return {
      x: allowed(by.x, view.x, view.width, size.width),
      y: allowed(by.y, view.y, view.height, size.height),
    };
  }

  /** The scale after as much of a zoom as makes sense. @param {number} factor */
  allowedScale(factor) {
    return clamp(this.scale * factor, Math.min(this.scale, this.fittedScale / 2), MAX_SCALE);
  }

  /** @param {Point} by */
  pan(by) {
    this.middle = { x: this.middle.x - by.x / this.scale, y: this.middle.y - by.y / this.scale };
  }

  /** @param {number} scale @param {Point} about What is this far from the middle stays where it is. */
  zoom(scale, about) {
    this.pan({ x: -about.x, y: -about.y });
    this.scale = scale;
    this.pan(about);
  }

  draw() {
    const { x, y, width, height } = this.view;
    if (this.isShown) this.canvas.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
  }
}

/** @param {(factor: number) => void} zoom @param {() => void} fit */
export function zoomButtons(zoom, fit) {
  return html(
    "div",
    { class: "zoom joined" },
    button("−", { title: "Zoom out (−)", "aria-label": "Zoom out" }, () => zoom(1 / ZOOM_STEP)),
    button("Fit", { title: "Show the whole graph (0)" }, fit),
    button("+", { title: "Zoom in (+)", "aria-label": "Zoom in" }, () => zoom(ZOOM_STEP)),
  );
}
