// @ts-check
// Arranges the snapshots that cfgopt has put in the page. The program's text only ever becomes text nodes.

/**
 * @typedef {{text: string, block: number|null, isCode: boolean, writes: string[], reads: string[]}} Line
 * @typedef {{name: string, line: number|null, liveIn: number[], liveOut: number[], reachIn: number[],
 *   idom: number|null, ipdom: number|null, loopDepth: number, succs: [number, string][]}} Block
 * @typedef {{step: number, changes: [number, number, number, number][], lines: Line[], blocks: Block[],
 *   variables: string[], definitions: (number|null)[], svg: string|null, excuse: string}} Snapshot
 * @typedef {{title: string, steps: string[], functions: {name: string, snapshots: Snapshot[]}[]}} Data
 * @typedef {"before"|"after"} Side
 */

const SVG = "http://www.w3.org/2000/svg";
/** @type {Side[]} */
const SIDES = ["before", "after"];
const MARKS = { before: "removed", after: "added" };
const VIEWS = ["both", "graph", "code"];
/** Fitting a graph never shrinks its text below this. */
const LEAST_FITTED_SCALE = 0.6;
/** As in page.css. */
const ROW_HEIGHT = 18;
const SPARE_ROWS = 40;
/** @type {Snapshot} */
const NOTHING = { step: -1, changes: [], lines: [], blocks: [], variables: [], definitions: [], svg: null, excuse: "There is no code." };

/** @param {string} selector @returns {HTMLElement} */
const one = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
/** @param {string} selector @param {ParentNode} within @returns {(HTMLElement|SVGElement)[]} */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** @type {Data} */
const data = JSON.parse(one("#data").textContent ?? "");
const picker = /** @type {HTMLSelectElement} */ (one("#function"));

/** @type {{func: number, step: number, block: string|null, side: Side, variable: string|null, scale: number|null, change: number}} */
const state = { func: 0, step: 0, block: null, side: "after", variable: null, scale: null, change: 0 };

/** @param {string} tag @param {string} className @param {(Node|string)[]} children @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @returns {Snapshot[]} */
const snapshots = () => data.functions[state.func]?.snapshots ?? [];

/** @param {Side} side @returns {Snapshot} */
function snapshot(side) {
  const step = side === "after" ? state.step : state.step - 1;
  return snapshots().findLast((each) => each.step <= step) ?? NOTHING;
}

/** Whether the current step changed the code or the graph. @returns {boolean} */
const hasChanged = () => state.step > 0 && snapshot("after").step === state.step;

/** The runs of lines that the current step changed. @returns {Snapshot["changes"]} */
const changes = () => (hasChanged() ? snapshot("after").changes : []);

/** @param {Side} side @returns {Set<number>} */
function changedLines(side) {
  const first = side === "before" ? 0 : 2;
  return new Set(changes().flatMap((run) => Array.from({ length: run[first + 1] - run[first] }, (_, n) => run[first] + n)));
}

/** Text with each variable in an element of its own. @param {string} text @param {Line} line @param {() => Element} make @returns {(Node|string)[]} */
function withVariables(text, line, make) {
  const unwritten = new Set(line.writes);
  const pieces = text.split(/("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\p{XID_Continue}$.@]+)/u);
  return pieces.map((piece, at) => {
    const isLabel = /^(goto|unwind|default)$/.test(pieces[at - 2] ?? "") && pieces[at - 1] === " ";
    const isDefinition = !isLabel && unwritten.delete(piece);
    if (!isDefinition && (isLabel || !line.reads.includes(piece))) return piece;
    const made = make();
    made.setAttribute("class", isDefinition ? "var def" : "var");
    made.textContent = piece;
    return made;
  });
}

/** @param {Line} line @param {string} text @returns {(Node|string)[]} */
const codeSpans = (line, text = line.text) => withVariables(text, line, () => document.createElement("span"));

/** @returns {void} */
function showSteps() {
  const items = data.steps.map((name, step) => {
    const own = snapshots().find((each) => each.step === step);
    const button = element("button", own ? "" : "idle", element("span", "name", name));
    if (own && step > 0) {
      /** @param {number} first @returns {number} */
      const count = (first) => own.changes.reduce((sum, run) => sum + run[first + 1] - run[first], 0);
      button.append(element("span", "plus", count(2) ? `+${count(2)}` : ""), element("span", "minus", count(0) ? `−${count(0)}` : ""));
    }
    if (step === state.step) button.setAttribute("aria-current", "step");
    button.onclick = () => go({ step });
    return element("li", "", button);
  });
  one("#steps").replaceChildren(...items);
  items[state.step].scrollIntoView({ block: "nearest" });

  /** @param {(of: Snapshot) => number} measure @returns {string} */
  const figure = (measure) => [...new Set(SIDES.slice(state.step ? 0 : 1).map((side) => measure(snapshot(side))))].join(" → ");
  const blocks = figure((each) => Math.max(0, each.blocks.length - 2));
  const statements = figure((each) => each.lines.filter((line) => line.isCode).length);
  one("#summary").textContent = `blocks: ${blocks} · statements: ${statements}`;
  const name = data.steps[state.step];
  one("#captions .before").textContent = `Before ${name}`;
  one("#captions .after").textContent = state.step ? `After ${name}${hasChanged() ? "" : ": no change"}` : "Input";
}

/** Laying text out is what takes time, so a node gets its code when it comes near the view. @type {Record<Side, Set<{area: DOMRect, fill: () => void}>>} */
const unfilled = { before: new Set(), after: new Set() };

/** @param {Side} side @returns {void} */
function fillNearView(side) {
  const pane = one(`.pane.${side}`);
  const toGraph = pane.querySelector("svg")?.getScreenCTM()?.inverse();
  if (!toGraph) return;
  const { left, top, right, bottom, height } = pane.getBoundingClientRect();
  const [from, to] = [new DOMPoint(left - 200, top - height), new DOMPoint(right + 200, bottom + height)].map((point) => point.matrixTransform(toGraph));
  for (const node of unfilled[side]) {
    if (node.area.right < from.x || node.area.left > to.x || node.area.bottom < from.y || node.area.top > to.y) continue;
    node.fill();
    unfilled[side].delete(node);
  }
}

/** @param {Element} text @param {Line} line @param {string|null} change @param {number} width @returns {void} */
function fillRow(text, line, change, width) {
  const shown = /** @type {Text} */ (text.firstChild);
  shown.replaceWith(...withVariables(shown.data, line, () => document.createElementNS(SVG, "tspan")));
  if (!change) return;
  const mark = document.createElementNS(SVG, "rect");
  const shape = { class: `mark ${change}`, y: Number(text.getAttribute("y")) - 12, width, height: 16 };
  Object.entries(shape).forEach(([key, value]) => mark.setAttribute(key, String(value)));
  text.before(mark);
}

/** @param {Side} side @returns {void} */
function showGraph(side) {
  const [own, other, pane] = [snapshot(side), snapshot(side === "after" ? "before" : "after"), one(`.pane.${side}`)];
  unfilled[side].clear();
  if (side === "before" && state.step === 0) return pane.replaceChildren();
  if (own.svg === null) return pane.replaceChildren(element("p", "", own.excuse));
  pane.replaceChildren(new DOMParser().parseFromString(own.svg, "image/svg+xml").documentElement);
  const [changed, isCompared] = [changedLines(side), hasChanged()];
  const otherNames = new Set(other.blocks.map((block) => block.name));
  const codeOf = own.blocks.map(() => /** @type {number[]} */ ([]));
  own.lines.forEach((line, index) => line.isCode && codeOf[line.block ?? 0].push(index));
  all(".node", pane).forEach((node, index) => {
    Object.assign(node.dataset, { block: own.blocks[index].name, side });
    node.classList.toggle(MARKS[side], isCompared && !otherNames.has(own.blocks[index].name));
    const { e: x, f: y } = /** @type {SVGGElement} */ (node).transform.baseVal[0].matrix;
    const [width, height] = ["width", "height"].map((key) => Number(node.firstElementChild?.getAttribute(key)));
    const fill = () => {
      all(".code", node).forEach((text, row) => fillRow(text, own.lines[codeOf[index][row]], changed.has(codeOf[index][row]) ? MARKS[side] : null, width));
      node.classList.add("filled");
      lightVariables(node);
    };
    unfilled[side].add({ area: new DOMRect(x, y, width, height), fill });
  });
  const otherEdges = new Set(other.blocks.flatMap((block) => block.succs.map(([to]) => `${block.name} ${other.blocks[to].name}`)));
  for (const link of all(".link", pane)) {
    const ends = [link.dataset.from, link.dataset.to].map((end) => own.blocks[Number(end)].name);
    if (!isCompared || otherEdges.has(ends.join(" "))) continue;
    const glow = document.createElementNS(SVG, "path");
    glow.setAttribute("d", link.querySelector(".line")?.getAttribute("d") ?? "");
    glow.setAttribute("class", `glow ${MARKS[side]}`);
    link.prepend(glow);
  }
}

/** @returns {number} */
function fittedScale() {
  const fits = all(".pane svg").filter((svg) => svg.parentElement?.clientWidth).map((svg) => {
    const [pane, { width, height }] = [/** @type {HTMLElement} */ (svg.parentElement), /** @type {SVGSVGElement} */ (svg).viewBox.baseVal];
    return Math.min((pane.offsetWidth - 20) / width, (pane.offsetHeight - 4) / height);
  });
  return Math.max(LEAST_FITTED_SCALE, Math.min(1.15, ...fits));
}

/** Sets the scale, or fits the graphs if it is null. What is in the middle of a pane stays there. @param {number|null} scale @returns {void} */
function zoom(scale) {
  state.scale = scale && Math.min(3, Math.max(0.03, scale));
  const factor = state.scale ?? fittedScale();
  for (const svg of all(".pane svg")) {
    const pane = /** @type {HTMLElement} */ (svg.parentElement);
    const [x, y] = [(pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth, (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight];
    const { width, height } = /** @type {SVGSVGElement} */ (svg).viewBox.baseVal;
    Object.assign(svg.style, { width: `${width * factor}px`, height: `${height * factor}px` });
    pane.scrollTo(x * pane.scrollWidth - pane.clientWidth / 2, y * pane.scrollHeight - pane.clientHeight / 2);
  }
  requestAnimationFrame(() => SIDES.forEach(fillNearView));
}

/** @param {number} factor @returns {void} */
const zoomBy = (factor) => zoom((state.scale ?? fittedScale()) * factor);

/** @typedef {{before: number, after: number, isChanged: boolean}} Row The index of a line on each side, or -1. */

/** The two listings side by side, with equal lines level. @type {Row[]} */
let rows = [];

/** @returns {void} */
function alignRows() {
  rows = [];
  const [oldCount, newCount] = SIDES.map((side) => snapshot(side).lines.length);
  let [old, now] = [0, 0];
  for (const [oldStart, oldEnd, newStart, newEnd] of [...changes(), [oldCount, oldCount, newCount, newCount]]) {
    while (now < newStart) rows.push({ before: old++, after: now++, isChanged: false });
    for (old = oldStart; old < oldEnd || now < newEnd; ) {
      rows.push({ before: old < oldEnd ? old++ : -1, after: now < newEnd ? now++ : -1, isChanged: true });
    }
  }
  one("#rows").style.height = `${rows.length * ROW_HEIGHT}px`;
}

/** Makes only the rows near the view. @returns {void} */
function showCode() {
  const shown = { before: snapshot("before"), after: snapshot("after") };
  /** @param {Row} row @param {Side} side @returns {HTMLElement} */
  const cell = (row, side) => {
    const line = shown[side].lines[row[side]];
    if (!line) return element("div", `cell ${side}`);
    const classes = `cell ${side} ${row.isChanged ? MARKS[side] : ""} ${line.block !== null && !line.isCode ? "label" : ""}`;
    const made = element("div", classes, ...codeSpans(line));
    if (line.text.length > 40) made.title = line.text.trim();
    if (line.block !== null) Object.assign(made.dataset, { block: shown[side].blocks[line.block].name, side });
    made.classList.toggle("selected", made.dataset.block === state.block);
    return made;
  };
  const first = Math.max(0, Math.floor(one("#code").scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const near = rows.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  one("#rows").style.paddingTop = `${first * ROW_HEIGHT}px`;
  one("#rows").replaceChildren(...near.map((row) => element("div", "row", ...SIDES.map((side) => cell(row, side)))));
  lightVariables(one("#rows"));
}

/** @param {number} index @returns {void} */
function revealRow(index) {
  one("#code").scrollTop = index * ROW_HEIGHT - one("#code").clientHeight / 3;
  showCode();
}

/** Scrolls both graphs to the first of these blocks that each has. @param {(string|undefined)[]} names @returns {void} */
function revealInGraphs(names) {
  for (const pane of all(".pane")) {
    const nodes = all(".node", pane);
    const node = names.map((name) => nodes.find((each) => each.dataset.block === name)).find(Boolean);
    node?.scrollIntoView({ block: "center", inline: "center" });
  }
  SIDES.forEach(fillNearView);
}

/** @param {number} number @returns {void} */
function revealChange(number) {
  if (!changes().length) return showCode(), revealInGraphs([state.block ?? "ENTRY", "ENTRY"]);
  state.change = number % changes().length;
  const [oldStart, , newStart] = changes()[state.change];
  revealRow(rows.findIndex((row) => row.before === oldStart || row.after === newStart));
  /** @param {Side} side @param {number} index @returns {string|undefined} */
  const blockAt = (side, index) => snapshot(side).blocks[snapshot(side).lines[index]?.block ?? -1]?.name;
  revealInGraphs([blockAt("before", oldStart), blockAt("after", newStart), blockAt("after", newStart - 1), "ENTRY"]);
}

/** @param {Snapshot} of @param {number} index @param {"liveIn"|"liveOut"|"reachIn"} which @returns {number[]} */
function members(of, index, which) {
  /** @type {Set<number>} */
  const set = new Set();
  of.blocks.slice(0, index + 1).forEach((block) => block[which].forEach((bit) => set.delete(bit) || set.add(bit)));
  return [...set];
}

/** @param {Snapshot} of @param {number} index @param {"idom"|"ipdom"} parent @returns {number[]} */
function ancestors(of, index, parent) {
  const chain = [];
  for (let above = of.blocks[index][parent]; above !== null; above = of.blocks[above][parent]) chain.push(above);
  return chain;
}

/** @param {string} title @param {"inline"|"rows"} layout @param {(Node|string)[][]} items @returns {HTMLElement} */
function group(title, layout, items) {
  const list = element("ul", layout);
  (items.length ? items : [["none"]]).forEach((item) => list.append(element("li", "", ...item)));
  return element("div", "", element("h3", "", title), list);
}

/** @param {Snapshot} of @param {number} index @returns {HTMLElement} */
function blockLink(of, index) {
  const link = element("span", "goes", of.blocks[index].name);
  Object.assign(link.dataset, { block: of.blocks[index].name, side: state.side });
  return link;
}

/** @param {Snapshot} of @param {Line} line @returns {(Node|string)[]} */
const quotation = (of, line) => [...(line.block === null ? [] : [blockLink(of, line.block), " "]), ...codeSpans(line, line.text.trim())];

/** @param {Snapshot} of @param {number} index @returns {HTMLElement} */
function blockSection(of, index) {
  const block = of.blocks[index];
  /** @param {"liveIn"|"liveOut"} which @returns {HTMLElement[][]} */
  const live = (which) => [...new Set(members(of, index, which).map((bit) => of.variables[bit]))].sort().map((name) => [element("span", "var", name)]);
  const reaching = members(of, index, "reachIn").flatMap((bit) => of.definitions[bit] ?? []).sort((a, b) => a - b);
  const notes = [state.step ? `${state.side} ${data.steps[state.step]}` : "", block.line ? `line ${block.line}` : "",
    block.loopDepth ? `loop depth ${block.loopDepth}` : "", index && block.idom === null ? "unreachable" : ""];
  return element("section", "",
    element("h2", "", block.name),
    element("p", "", notes.filter(Boolean).join(" · ")),
    group("Live in", "inline", live("liveIn")),
    group("Live out", "inline", live("liveOut")),
    group("Dominators", "inline", ancestors(of, index, "idom").reverse().map((each) => [blockLink(of, each)])),
    group("Post-dominators", "inline", ancestors(of, index, "ipdom").map((each) => [blockLink(of, each)])),
    group("Successors", "rows", block.succs.map(([to, flags]) => [blockLink(of, to), " ", element("small", "", flags)])),
    group("Reaching definitions", "rows", reaching.map((line) => quotation(of, of.lines[line]))));
}

/** @param {Snapshot} of @param {string} name @returns {HTMLElement} */
function variableSection(of, name) {
  /** @param {"writes"|"reads"} which @returns {(Node|string)[][]} */
  const lines = (which) => of.lines.filter((line) => line[which].includes(name)).map((line) => quotation(of, line));
  return element("section", "", element("h2", "", name), group("Definitions", "rows", lines("writes")), group("Uses", "rows", lines("reads")));
}

/** @returns {void} */
function showSelection() {
  if (state.step === 0) state.side = "after";
  const of = snapshot(state.side);
  const index = of.blocks.findIndex((block) => block.name === state.block);
  const sections = [...(state.variable ? [variableSection(of, state.variable)] : []), ...(index < 0 ? [] : [blockSection(of, index)])];
  const hint = "Click a block for its live variables, reaching definitions and dominators, or a variable for its definitions and uses.";
  one("#inspector").replaceChildren(...(sections.length ? sections : [element("p", "", hint)]));

  const above = new Set(index < 0 ? [] : ancestors(of, index, "idom").map((each) => of.blocks[each].name));
  for (const each of all("main [data-block]")) {
    each.classList.toggle("selected", each.dataset.block === state.block);
    each.classList.toggle("dominates", each.dataset.side === state.side && above.has(each.dataset.block ?? ""));
  }
  lightVariables(document);
}

/** @param {ParentNode} within @returns {void} */
function lightVariables(within) {
  /** The name without the suffix of an SSA version. @param {string|null} name @returns {string|undefined} */
  const family = (name) => name?.replace(/(\.\d+)+$/, "");
  for (const each of all(".var", within)) {
    each.classList.toggle("lit", each.textContent === state.variable);
    each.classList.toggle("kin", each.textContent !== state.variable && family(each.textContent) === family(state.variable));
  }
}

/** @param {{func?: number, step?: number}} target @returns {void} */
function go({ func = state.func, step = state.step }) {
  if (func !== state.func) Object.assign(state, { block: null, variable: null, scale: null });
  state.func = Math.max(0, Math.min(func, data.functions.length - 1));
  state.step = Math.max(0, Math.min(step, data.steps.length - 1));
  picker.selectedIndex = state.func;
  history.replaceState(null, "", `#${state.func}/${state.step}`);
  document.body.classList.toggle("single", state.step === 0);
  showSteps();
  SIDES.forEach(showGraph);
  alignRows();
  zoom(state.scale);
  showSelection();
  revealChange(0);
}

/** @returns {void} */
function nextView() {
  document.body.dataset.view = VIEWS[(VIEWS.indexOf(document.body.dataset.view ?? "") + 1) % VIEWS.length];
  zoom(state.scale);
}

/** @returns {void} */
function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowRight: () => go({ step: snapshots().find((each) => each.step > state.step)?.step }),
  ArrowLeft: () => go({ step: snapshots().findLast((each) => each.step < state.step)?.step }),
  ArrowDown: () => go({ step: state.step + 1 }),
  ArrowUp: () => go({ step: state.step - 1 }),
  Home: () => go({ step: 0 }),
  End: () => go({ step: Infinity }),
  "]": () => go({ func: state.func + 1 }),
  "[": () => go({ func: state.func - 1 }),
  n: () => revealChange(state.change + 1),
  "+": () => zoomBy(1.25),
  "=": () => zoomBy(1.25),
  "-": () => zoomBy(0.8),
  0: () => zoom(null),
  v: nextView,
  t: switchTheme,
  Escape: () => (Object.assign(state, { block: null, variable: null }), showSelection()),
};

document.addEventListener("keydown", (event) => {
  // Some keyboards type brackets with AltGr or Option.
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !"[]".includes(event.key) || event.metaKey;
  if (event.target === picker || isShortcut || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

/** How far the pointer has moved since it went down in a graph. */
let dragged = 0;
for (const pane of all(".pane")) {
  pane.addEventListener("pointermove", (event) => {
    const { buttons, movementX, movementY, pointerType } = /** @type {PointerEvent} */ (event);
    if (buttons !== 1 || pointerType !== "mouse") return;
    dragged += Math.abs(movementX) + Math.abs(movementY);
    pane.scrollBy(-movementX, -movementY);
  });
  pane.addEventListener("wheel", (event) => {
    const { ctrlKey, deltaY } = /** @type {WheelEvent} */ (event);
    if (!ctrlKey) return;
    event.preventDefault();
    zoomBy(deltaY < 0 ? 1.1 : 1 / 1.1);
  }, { passive: false });
}
SIDES.forEach((side) => one(`.pane.${side}`).addEventListener("scroll", () => fillNearView(side)));
one("#code").addEventListener("scroll", showCode);
document.addEventListener("pointerdown", () => (dragged = 0));

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const [variable, block] = [target.closest(".var"), /** @type {HTMLElement|null} */ (target.closest("[data-block]"))];
  if (dragged > 4 || !(variable || block)) return;
  if (target.closest("main")) state.side = target.closest(".before") ? "before" : "after";
  if (variable) {
    state.variable = state.variable === variable.textContent ? null : variable.textContent;
  } else {
    state.block = block?.dataset.block ?? null;
    if (!target.closest(".pane")) revealInGraphs([block?.dataset.block]);
    if (!target.closest("#code")) {
      const { lines, blocks } = snapshot(state.side);
      revealRow(rows.findIndex((row) => blocks[lines[row[state.side]]?.block ?? -1]?.name === state.block));
    }
  }
  showSelection();
});

/** @returns {void} */
function followAddress() {
  const main = Math.max(0, data.functions.findIndex((each) => each.name === "main"));
  const [func = main, step = 0] = location.hash.match(/\d+/g)?.map(Number) ?? [];
  go({ func, step });
}

data.functions.forEach((each) => picker.add(new Option(each.name)));
picker.onchange = () => (go({ func: picker.selectedIndex }), picker.blur());
one("#next-change").onclick = KEYS.n;
one("#view").onclick = nextView;
one("#theme").onclick = switchTheme;
addEventListener("resize", () => zoom(state.scale));
addEventListener("hashchange", followAddress);
followAddress();
