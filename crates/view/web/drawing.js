// The elements of one side's graph. They are made as they come near the view, and get their text only once it
// is large enough to read, since laying text out is what takes time.

/** @import {Comparison, Edge, Figure, Side, Snapshot} from "./trace.js" */
/** @import {Area} from "./viewport.js" */
import { svg } from "./dom.js";
import { codeOf } from "./highlight.js";
import { MARKS } from "./trace.js";

// The sizes that `picture/sketch.rs` has laid the graph out with.
const [HEADING, ROW, SMALL_ROW, PADDING, COLUMN, SMALL_COLUMN] = [24, 16, 12, 9, 7.25, 6.05];

/**
 * @typedef {Area & {index: number, element?: SVGGElement, isDetailed?: boolean}} Box
 * @typedef {{edge: Edge, from: Box, route: Figure["links"][number], area: Area, element?: SVGGElement,
 *   isDetailed?: boolean}} Link
 */

/** @param {Area} a @param {Area} b */
export const overlap = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** The arrowheads, which the style sheet puts on the lines of each colour. */
export function arrowheads() {
  const shape = { orient: "auto", markerUnits: "userSpaceOnUse", overflow: "visible" };
  const pens = ["plain", "loop", "true", "false", "exception", "uncertain", "faint"];
  const heads = pens.map((pen) =>
    svg(
      "marker",
      { id: `head-${pen}`, class: pen, ...shape },
      svg("path", { class: "head", d: "M0-4 7 0 0 4z" }),
    ),
  );
  return svg("svg", { class: "graph heads", "aria-hidden": true }, ...heads);
}

export class Drawing {
  linkLayer = svg("g");
  nodeLayer = svg("g");

  /** @param {Comparison} comparison @param {Side} side @param {Snapshot} snapshot @param {Figure} figure */
  constructor(comparison, side, snapshot, figure) {
    this.snapshot = snapshot;
    this.mark = MARKS[side];
    /** What to mark the differences from, if there are any. */
    this.other = comparison.hasChanged ? comparison[side === "after" ? "before" : "after"] : null;
    this.isChanged = snapshot.lines.map(() => false);
    for (const [oldStart, oldEnd, newStart, newEnd] of comparison.changes) {
      if (side === "before") this.isChanged.fill(true, oldStart, oldEnd);
      else this.isChanged.fill(true, newStart, newEnd);
    }
    let [x, y] = [0, 0];
    /** @type {Box[]} */
    this.boxes = figure.nodes.map(([right, down, width, height], index) => ({
      index,
      x: (x += right),
      y: (y += down),
      width,
      height,
    }));
    const routes = figure.links.values();
    /** @type {Link[]} */
    this.links = this.boxes.flatMap((from) =>
      snapshot.blocks[from.index].edges.map((edge) => {
        const to = this.box(edge.to) ?? from;
        const [top, bottom] = [Math.min(from.y, to.y), Math.max(from.y + from.height, to.y + to.height)];
        const area = { x: 0, y: top, width: figure.size[0], height: bottom - top };
        return { edge, from, area, route: routes.next().value ?? ["", 0, 0] };
      }),
    );
  }

  /** @param {string|null|undefined} name @returns {Box|undefined} */
  box(name) {
    return this.boxes[this.snapshot.indices.get(name ?? "") ?? -1];
  }

  /** Makes what is missing in `area`, and returns the nodes that are new or have more in them.
   * @param {Area} area @param {"outlines"|"details"} wanted */
  complete(area, wanted) {
    const isDetailed = wanted === "details";
    const lacks = (/** @type {Box|Link} */ item) => !item.element || (isDetailed && !item.isDetailed);
    for (const link of this.links.filter((each) => lacks(each) && overlap(each.area, area))) {
      link.element ??= this.linkLayer.appendChild(this.#line(link));
      if (isDetailed) link.element.append(...label(link));
      link.isDetailed = isDetailed;
    }
    const boxes = this.boxes.filter((box) => lacks(box) && overlap(box, area));
    for (const box of boxes) this.node(box, wanted);
    return boxes;
  }

  /** @param {Box} box @param {"outlines"|"details"} wanted */
  node(box, wanted) {
    box.element ??= this.nodeLayer.appendChild(this.#outline(box));
    if (wanted === "details" && !box.isDetailed) {
      box.element.append(this.#contents(box));
      box.isDetailed = true;
    }
    return box.element;
  }

  /** @param {Link} link */
  #line({ edge, from, route: [d] }) {
    const name = this.snapshot.names[from.index];
    const counterpart = this.other?.blocks[this.other.indices.get(name) ?? -1];
    const isNew = this.other && !counterpart?.edges.some((each) => each.to === edge.to);
    const line = svg("path", {
      class: "line",
      d,
      "stroke-width": edge.width,
      "stroke-dasharray": edge.dashes,
    });
    const glow = isNew ? [svg("path", { class: `glow ${this.mark}`, d })] : [];
    return svg(
      "g",
      { class: `link ${edge.pen}`, transform: `translate(${from.x} ${from.y})` },
      ...glow,
      line,
    );
  }

  /** @param {Box} box */
  #outline({ index, x, y, width, height }) {
    const [{ look, length }, start] = [this.snapshot.blocks[index], this.snapshot.starts[index]];
    const frame = svg("rect", { width, height, rx: look.radius });
    frame.style.fill = look.fill ?? "";
    const node = svg(
      "g",
      {
        class: look.class,
        transform: `translate(${x} ${y})`,
        "data-block": look.title,
        role: "button",
        "aria-label": `Block ${look.title}`,
      },
      frame,
    );
    node.classList.toggle(this.mark, this.other !== null && !this.other.indices.has(look.title));
    node.classList.toggle(`has-${this.mark}`, this.isChanged.slice(start, start + length).includes(true));
    return node;
  }

  /** An `<svg>` of its own cuts off a row that is too long. @param {Box} box */
  #contents({ index, width, height }) {
    const { look, length } = this.snapshot.blocks[index];
    const contents = svg(
      "svg",
      { class: "detail", width, height },
      svg("text", { class: "title", x: look.inset, y: ROW }, look.title),
      svg("text", { class: "note", x: width - look.inset, y: ROW }, look.note),
    );
    if (look.rows) contents.append(svg("path", { class: "rule", d: `M0 ${HEADING}h${width}` }));
    const first = this.snapshot.starts[index] + length - look.rows;
    this.snapshot.lines.slice(first, first + look.rows).forEach((line, row) => {
      const y = HEADING + (row + 1) * ROW;
      const band = { class: `mark ${this.mark}`, y: y - SMALL_ROW, width, height: ROW };
      if (this.isChanged[first + row]) contents.append(svg("rect", band));
      const code = codeOf(line, "trimmed", (attributes, name) => svg("tspan", attributes, name));
      const text = contents.appendChild(svg("text", { class: "code", x: PADDING, y }, ...code));
      const whole = line.pieces.join("").trim();
      if (whole.length * COLUMN > width) text.append(svg("title", {}, whole));
    });
    return contents;
  }
}

/** @param {Link} link @returns {SVGElement[]} */
function label({ edge, route: [, x, y] }) {
  const tooltip = svg("title", {}, edge.tooltip);
  if (edge.label.length === 0) return [tooltip];
  const width = Math.max(...edge.label.map((line) => line.length)) * SMALL_COLUMN;
  const height = edge.label.length * SMALL_ROW;
  const top = y - height / 2;
  const paper = svg("rect", { class: "paper", x: x - width / 2, y: top, width, height, rx: 3 });
  const lines = edge.label.map((line, row) =>
    svg("text", { class: "label", x, y: top + (row + 1) * SMALL_ROW - 3 }, line),
  );
  return [tooltip, svg("g", { class: "detail" }, paper, ...lines)];
}
