// What the marks and the keys mean. Each sample has the classes of the real thing.

import { html, svg } from "./dom.js";

/** @param {SVGElement[]} parts */
const sample = (...parts) =>
  svg("svg", { class: "graph", width: 40, height: 18, "aria-hidden": true }, ...parts);

/** @param {string} classes */
const sampleNode = (classes) =>
  sample(svg("g", { class: `node ${classes}` }, svg("rect", { x: 4, y: 2, width: 32, height: 14, rx: 4 })));

/** @param {string} pen @param {string} dashes @param {string[]} glows */
function sampleLink(pen, dashes = "none", ...glows) {
  const d = "M4 9h26";
  return sample(
    svg(
      "g",
      { class: `link ${pen}` },
      ...glows.map((mark) => svg("path", { class: `glow ${mark}`, d })),
      svg("path", {
        class: "line",
        d,
        "stroke-dasharray": dashes,
        "stroke-width": pen === "loop" ? 2.2 : 1.3,
      }),
    ),
  );
}

/** @param {string} classes @param {string} text */
const sampleText = (classes, text) => html("span", { class: `sample ${classes}` }, text);

/** @param {string} title @param {[Node|string, string][]} entries */
function explained(title, entries) {
  const parts = entries.flatMap(([term, meaning]) => [html("dt", {}, term), html("dd", {}, meaning)]);
  return html("div", { class: title.toLowerCase() }, html("h3", {}, title), html("dl", {}, ...parts));
}

export function legend() {
  const marks = explained("Legend", [
    [sampleText("removed", "−"), "a line that goes"],
    [sampleText("added", "+"), "a new line"],
    [sampleText("current", "\u00a0"), "the current change"],
    [sampleText("", "12"), "a line of the source"],
    [sampleText("why", "why"), "the pass's reason"],
    [sampleText("why declined", "not"), "why the pass left it"],
    [sampleNode("removed"), "a block that goes"],
    [sampleNode("added"), "a new block"],
    [sampleLink("plain", "none", "removed"), "an edge that goes"],
    [sampleLink("plain", "none", "added"), "a new edge"],
    [sampleNode("selected"), "the chosen block"],
    [sampleNode("dominates"), "a block that dominates it"],
    [sampleNode("faded"), "an unreachable block"],
    [sampleText("lit def", "x"), "a definition"],
    [sampleText("lit", "x"), "a use"],
    [sampleText("kin", "x.2"), "another version"],
    [sampleLink("true"), "the condition is true"],
    [sampleLink("false"), "it is false"],
    [sampleLink("loop", "7 3"), "a back edge"],
    [sampleLink("exception", "2 3"), "an exception"],
    [sampleLink("uncertain", "2 3"), "a computed jump"],
    [sampleLink("faint", "2 3"), "a fake edge"],
  ]);
  const keys = explained("Keys", [
    ["← →", "passes that changed something"],
    ["↑ ↓", "every pass"],
    ["n p", "next and previous change"],
    ["[ ]", "functions"],
    ["+ − 0", "zoom, and fit; or Ctrl and the wheel"],
    ["b", "the other side"],
    ["v t", "view, theme"],
    ["/", "find by name"],
    ["Tab", "into a graph, where ↑ ↓ go through blocks, ← → through variables, and Enter chooses"],
    ["Esc", "clear the choice"],
  ]);
  return html("div", { class: "help", tabindex: -1 }, marks, keys);
}
