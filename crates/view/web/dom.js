// Makes elements. A program's text only ever becomes text nodes and attributes that are never run.

/** @typedef {Record<string, string|number|boolean|null|undefined>} Attributes */
/** @typedef {Node|string} Child */

/** @template {Element} E @param {E} made @param {Attributes} attributes @param {Child[]} children */
function furnish(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) made.setAttribute(name, String(value));
  }
  for (const child of children) made.append(child);
  return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  furnish(document.createElement(tag), attributes, children);

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Child} label @param {Attributes} attributes @param {() => void} act */
export function button(label, attributes, act) {
  const made = html("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", () => act());
  return made;
}

/** @param {ParentNode} within @param {string} selector */
export const all = (within, selector) =>
  /** @type {(HTMLElement|SVGElement)[]} */ ([...within.querySelectorAll(selector)]);

/** The nearest such element around the event's target. @param {Event} event @param {string} selector */
export const around = (event, selector) =>
  /** @type {HTMLElement|SVGElement|null} */ (/** @type {Element} */ (event.target).closest(selector));

/** A message, with what it has between backticks as code. @param {string} text @returns {Child[]} */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

export function switchTheme() {
  const { style } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
}

export const themeButton = () =>
  button("◐", { class: "theme", title: "Light or dark (t)", "aria-label": "Light or dark" }, switchTheme);
