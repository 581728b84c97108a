// The buttons and the menu that write the list of passes.

/** @import {Catalogue} from "./engine.js" */
import { button } from "./dom.js";
import { one } from "./fields.js";

export class PipelineControls {
  #passes = "";

  /** @param {Catalogue} catalogue @param {(passes: string) => void} choose */
  constructor({ levels, passes }, choose) {
    this.levels = levels.map((level) =>
      button(level.name, { title: level.passes.replaceAll(",", ", ") || "No passes" }, () =>
        choose(level.name),
      ),
    );
    one("#levels").append(...this.levels);
    /** @type {HTMLSelectElement} */
    const menu = one("#add");
    menu.append(...passes.map(({ name, summary }) => new Option(`${name}: ${summary}`, name)));
    menu.addEventListener("change", () => {
      const earlier = levels.find((level) => level.name === this.#passes)?.passes ?? this.#passes;
      choose([earlier.replace(/,$/, ""), menu.value].filter(Boolean).join(","));
      menu.value = "";
    });
  }

  /** @param {string} passes */
  show(passes) {
    this.#passes = passes.trim();
    for (const level of this.levels)
      level.ariaPressed = String(level.textContent === (this.#passes || "-O0"));
  }
}
