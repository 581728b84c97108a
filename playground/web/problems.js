// A list of errors, each with a way to its line.

/** @import {Problem} from "./engine.js" */
import { button, html, prose } from "./dom.js";

/** @param {HTMLElement} list @param {Problem[]} problems @param {(problem: Problem) => void} goTo */
export function listProblems(list, problems, goTo) {
  const item = (/** @type {Problem} */ problem) => {
    const { line, message, notes = [] } = problem;
    const place = line ? [button(`Line ${line}`, { class: "goes" }, () => goTo(problem)), ": "] : [];
    return html(
      "li",
      {},
      ...place,
      ...prose(message),
      ...notes.map((note) => html("small", {}, ...prose(note))),
    );
  };
  list.replaceChildren(...problems.map(item));
}
