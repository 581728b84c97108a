// Turns a line into elements, and lights up the selection among them.

/** @import {Comparison, Line, Side} from "./trace.js" */
import { all } from "./dom.js";
import { familyOf } from "./trace.js";

/** @typedef {{side: Side, block: string|null, variable: string|null}} Selection */

/**
 * The line's text, with each variable in an element of its own.
 * @param {Line} line @param {"indented"|"trimmed"} form
 * @param {(attributes: {class: string}, name: string) => Element} make
 */
export function codeOf({ pieces, writes }, form, make) {
  return pieces.map((piece, at) => {
    if (at % 2) return make({ class: writes.includes(at) ? "var def" : "var" }, piece);
    return at === 0 && form === "trimmed" ? piece.trimStart() : piece;
  });
}

/**
 * Whether a name stands for the chosen variable on one side. A variable stands for all its versions, and so
 * does a version that is not there.
 * @param {Comparison} comparison @param {Side} side @param {string} chosen
 * @returns {(name: string) => boolean}
 */
export function standsFor(comparison, side, chosen) {
  const family = familyOf(comparison.history, chosen);
  const isOneVersion = chosen !== family && comparison[side]?.variables.has(chosen);
  return (name) => (isOneVersion ? name === chosen : familyOf(comparison.history, name) === family);
}

/** @param {ParentNode} within @param {Comparison} comparison @param {Side} side
 * @param {string|null} chosen */
export function lightVariables(within, comparison, side, chosen) {
  const isChosen = chosen === null ? () => false : standsFor(comparison, side, chosen);
  const family = chosen === null ? null : familyOf(comparison.history, chosen);
  for (const each of all(within, ".var")) {
    const name = each.textContent ?? "";
    each.classList.toggle("lit", isChosen(name));
    each.classList.toggle("kin", !isChosen(name) && familyOf(comparison.history, name) === family);
  }
}
