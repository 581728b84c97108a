// All that the user has typed or chosen, as strings by name. A control with that name shows each.

/** @import {Job} from "./engine.js" */

/** A check box is "on" or empty. `step` is empty for all the passes together. */
export const BLANK = {
  name: "",
  source: "",
  language: "",
  passes: "",
  function: "",
  liveOut: "",
  firstLine: "",
  args: "",
  set: "",
  input: "",
  analysis: "cfg",
  of: "",
  perStatement: "",
  genKill: "",
  steps: "",
  edgeFlags: "",
  registers: "",
  emit: "",
  tab: "passes",
  func: "",
  step: "",
};
/** @typedef {typeof BLANK} Fields */

/** In bytes of a file, and in characters of the editor. */
export const MAX_SOURCE = 2_000_000;

/** The fields among `entries`, and blanks for the rest. @param {Iterable<[string, unknown]>} entries */
export function fieldsFrom(entries) {
  const known = [...entries].filter(
    ([name, value]) => Object.hasOwn(BLANK, name) && typeof value === "string",
  );
  return /** @type {Fields} */ ({ ...BLANK, ...Object.fromEntries(known) });
}

/** @param {Fields} fields @returns {Job} */
export function jobOf({ name, source, language, passes, function: only, liveOut, firstLine }) {
  return { name: name || "program", source, language, passes, function: only, liveOut, firstLine };
}

/** @template {HTMLElement} [E=HTMLElement] @param {string} selector */
export const one = (selector) => /** @type {E} */ (document.querySelector(selector));

const controls = () =>
  /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("#playground [name]")]);

/** @param {Fields} fields */
export function fillControls(fields) {
  for (const control of controls()) {
    const value = fields[/** @type {keyof Fields} */ (control.name)];
    if (control.type === "checkbox") control.checked = value !== "";
    else if (control.value !== value) control.value = value;
  }
}

/** @param {(change: Partial<Fields>) => void} onChange */
export function watchControls(onChange) {
  for (const control of controls()) {
    const value = () => (control.type !== "checkbox" || control.checked ? control.value : "");
    control.addEventListener("input", () => onChange({ [control.name]: value() }));
  }
}

/** @param {(string|null|undefined)[]} names Those of the fields that are wrong. */
export function markControls(names) {
  for (const control of controls()) {
    control.ariaInvalid = names.includes(control.name) ? "true" : null;
    const folder = control.closest("details");
    if (folder && control.ariaInvalid) folder.open = true;
  }
}
