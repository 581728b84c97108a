// A picture that the library has drawn, to pan and zoom.

import { html, prose } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { Viewport, zoomButtons } from "./viewport.js";

export class Picture extends Viewport {
  #isFitted = true;
  #excuse = html("p", { class: "excuse" });

  /** @param {HTMLElement} parent */
  constructor(parent) {
    super();
    this.element.append(this.#excuse);
    parent.append(
      this.element,
      zoomButtons(
        (factor) => this.#zoomBy(factor),
        () => this.fit(),
      ),
    );
    new ResizeObserver(() => this.#settle()).observe(this.element);
    watchGestures(this.element, {
      zoom: (factor, about) => this.#zoomBy(factor, about),
      pan: (by) => {
        this.#isFitted = false;
        this.pan(this.allowedPan(by));
        this.draw();
      },
    });
  }

  /** @param {string|null} markup @param {string|null} excuse */
  show(markup, excuse) {
    const picture = markup ? new DOMParser().parseFromString(markup, "image/svg+xml").documentElement : null;
    const [width, height] = ["width", "height"].map((name) => Number(picture?.getAttribute(name)) || 1);
    this.size = { width, height };
    // The page has the same style sheet, and a background of its own.
    this.canvas.replaceChildren(...(picture?.querySelectorAll(":scope > g") ?? []));
    this.#excuse.replaceChildren(...prose(excuse ?? ""));
    this.#settle();
  }

  fit() {
    this.#isFitted = true;
    this.#settle();
  }

  /** @param {number} factor */
  #zoomBy(factor, about = { x: 0, y: 0 }) {
    this.#isFitted = false;
    this.zoom(this.allowedScale(factor), about);
    this.draw();
  }

  #settle() {
    if (this.#isFitted && this.isShown) this.centre(this.fittedScale);
    this.draw();
  }
}
