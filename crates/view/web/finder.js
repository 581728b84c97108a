// A field for choosing a block or a variable by its name.

/** @import {Selection} from "./highlight.js" */
/** @import {Comparison} from "./trace.js" */
import { html } from "./dom.js";
import { familyOf } from "./trace.js";

/** What each name in the comparison selects. A name that is both selects both.
 * @param {Comparison} comparison */
function choices({ before, after, history }) {
  /** @type {Map<string, Partial<Selection>>} */
  const found = new Map();
  for (const snapshot of before ? [after, before] : [after]) {
    for (const block of snapshot.names) found.set(block, { ...found.get(block), block });
    for (const version of snapshot.variables) {
      for (const variable of [familyOf(history, version), version]) {
        found.set(variable, { ...found.get(variable), variable });
      }
    }
  }
  return found;
}

/** @param {() => Comparison|null} current @param {(selection: Partial<Selection>) => void} choose */
export function finder(current, choose) {
  const names = html("datalist", { id: "names" });
  const field = html("input", {
    type: "search",
    list: "names",
    placeholder: "Find a block or variable",
    "aria-label": "Find a block or variable",
    autocapitalize: "off",
    spellcheck: false,
  });
  const known = () => {
    const comparison = current();
    return comparison ? choices(comparison) : /** @type {ReturnType<typeof choices>} */ (new Map());
  };
  field.addEventListener("focus", () => {
    names.replaceChildren(...[...known().keys()].map((name) => new Option(name)));
  });
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.addEventListener("change", () => {
    const name = field.value.trim();
    const choice = known().get(name);
    if (choice) {
      field.value = "";
      choose(choice);
    } else if (name && document.activeElement === field) {
      field.setCustomValidity("No block or variable has this name here.");
      field.reportValidity();
    }
  });
  return { field, element: html("div", { class: "finder" }, field, names) };
}
