// What cfgopt has recorded of a pipeline, and the two sides of each step. The records are those of
// `src/trace/page`, which says what each field means.

/**
 * @typedef {[line: number, column: number]} Source
 * @typedef {{pieces: string[], writes: number[], kind: "frame"|"label"|"code", source: Source}} Line
 * @typedef {{to: string, tooltip: string, label: string[], pen: string, width: string, dashes: string}} Edge
 * @typedef {{title: string, note: string, class: string, fill: string|null, radius: number, inset: number,
 *   rows: number}} Look
 * @typedef {{look: Look, length: number, liveIn: Delta<string>, liveOut: Delta<string>, idom: string|null,
 *   ipdom: string|null, loopDepth: number, edges: Edge[]}} Block
 * @typedef {[oldStart: number, oldEnd: number, newStart: number, newEnd: number]} Run
 * @typedef {{step: number, changes: Run[], lines: number[], blocks: number[], reaching: Delta<number>[],
 *   figure: number|null}} Version
 * @typedef {{step: number, source: Source, verdict: "changed"|"declined"|"unseen", text: string}} Reason
 * @typedef {{name: string, families: Record<string, string>, versions: Version[], overall: Run[],
 *   reasons: Reason[], inlinedInto: string[]}} History
 * @typedef {{name: string, summary: string, notes: string[]}} Step
 * @typedef {{title: string, steps: Step[], lines: Line[], blocks: Block[], functions: History[]}} Data
 * @typedef {{size: [number, number], nodes: [number, number, number, number][],
 *   links: [path: string, labelX: number, labelY: number][]}} Figure
 */
/** @template T @typedef {[gained: T[], lost: T[]]} Delta */

/**
 * @typedef {"before"|"after"} Side
 * @typedef {{history: History, step: number, before: Snapshot|null, after: Snapshot, changes: Run[],
 *   hasChanged: boolean, reasons: Reason[], captions: Record<Side, string>}} Comparison
 */

/** @type {Side[]} */
export const SIDES = ["before", "after"];
export const MARKS = { before: "removed", after: "added" };
/** @type {Version} */
const NO_VERSION = { step: -1, changes: [], lines: [], blocks: [], reaching: [], figure: null };
/** @type {History} */
const NO_HISTORY = { name: "", families: {}, versions: [], overall: [], reasons: [], inlinedInto: [] };

/** @template T @param {T[]} pool @param {number[]} strides */
function fromPool(pool, strides) {
  let index = 0;
  return strides.map((stride) => pool[(index += stride)]);
}

/** @template T @param {Delta<T>[]} deltas */
function applyDeltas(deltas) {
  /** @type {Map<T, number>} */
  const counts = new Map();
  for (const [gained, lost] of deltas) {
    for (const member of gained) counts.set(member, (counts.get(member) ?? 0) + 1);
    for (const member of lost) counts.set(member, (counts.get(member) ?? 0) - 1);
  }
  return [...counts].filter(([, count]) => count > 0).map(([member]) => member);
}

/** @param {Line} line */
export const variablesOf = (line) => line.pieces.filter((_, at) => at % 2);

/** The variable that `name` is a version of. @param {History} history @param {string} name */
export const familyOf = ({ families }, name) => (Object.hasOwn(families, name) ? families[name] : name);

/** How many lines the runs have on one side. @param {Run[]} runs @param {Side} side */
export const countLines = (runs, side) =>
  runs.reduce((sum, run) => sum + (side === "before" ? run[1] - run[0] : run[3] - run[2]), 0);

/** A function as one step left it. Blocks and lines go by their indices. */
export class Snapshot {
  /** @type {Set<string>|undefined} */
  #variables;

  /** @param {Data} data @param {Version} version */
  constructor(data, version) {
    this.version = version;
    this.lines = fromPool(data.lines, version.lines);
    this.blocks = fromPool(data.blocks, version.blocks);
    this.names = this.blocks.map((block) => block.look.title);
    this.indices = new Map(this.names.map((name, index) => [name, index]));
    /** The block of each line, or -1. */
    this.owners = this.lines.map(() => -1);
    const firstOfBlocks = this.lines.findIndex((line) => line.kind !== "frame");
    let next = Math.max(0, firstOfBlocks);
    /** The first line of each block. */
    this.starts = this.blocks.map(({ length }, index) => {
      this.owners.fill(index, next, next + length);
      next += length;
      return next - length;
    });
  }

  get variables() {
    return (this.#variables ??= new Set(this.lines.flatMap(variablesOf)));
  }

  /** @param {number} line @returns {string|undefined} */
  blockAt(line) {
    return this.names[this.owners[line]];
  }

  /** @param {number} block @param {"liveIn"|"liveOut"} end */
  live(block, end) {
    return applyDeltas(this.blocks.slice(0, block + 1).map((each) => each[end])).sort();
  }

  /** The lines whose definitions reach the start of the block. @param {number} block */
  reaching(block) {
    const absolute = this.version.reaching.slice(0, block + 1).map((delta, index) => {
      const lines = delta.map((offsets) => offsets.map((offset) => this.starts[index] + offset));
      return /** @type {Delta<number>} */ (lines);
    });
    return applyDeltas(absolute).sort((a, b) => a - b);
  }

  /** The block and those above it in a tree, or none if it is not in the tree.
   * @param {number} block @param {"idom"|"ipdom"} parent */
  ancestors(block, parent) {
    const chain = [];
    for (let at = block; at >= 0; at = this.indices.get(this.blocks[at][parent] ?? "") ?? -1) {
      chain.push(this.names[at]);
    }
    return chain.at(-1) === (parent === "idom" ? this.names[0] : this.names.at(-1)) ? chain : [];
  }
}

export class Trace {
  /** @type {Map<Version, Snapshot>} */
  #snapshots = new Map();

  /** @param {Data} data @param {(index: number) => Promise<Figure|null>} figure Lays a graph out. */
  constructor(data, figure) {
    this.data = data;
    this.figure = figure;
    const overall = { name: "all passes", summary: "The input beside the result", notes: [] };
    /** @type {Step[]} */
    this.steps = data.steps.length > 1 ? [...data.steps, overall] : data.steps;
  }

  /** @param {number} func @returns {History} */
  history(func) {
    return this.data.functions[func] ?? NO_HISTORY;
  }

  /** @param {number} step */
  isOverall(step) {
    return step === this.data.steps.length;
  }

  /** @param {History} history @param {number} step */
  snapshot(history, step) {
    const version = history.versions.findLast((each) => each.step <= step) ?? NO_VERSION;
    const snapshot = this.#snapshots.get(version) ?? new Snapshot(this.data, version);
    this.#snapshots.set(version, snapshot);
    return snapshot;
  }

  /** The lines that a step changed, or null if it changed neither them nor the graph.
   * @param {History} history @param {number} step */
  changes(history, step) {
    if (step === 0) return null;
    if (this.isOverall(step)) return history.versions.some((each) => each.step) ? history.overall : null;
    return history.versions.find((each) => each.step === step)?.changes ?? null;
  }

  /** @param {History} history @param {number} step @returns {Reason[]} */
  reasons(history, step) {
    if (!this.isOverall(step)) return history.reasons.filter((reason) => reason.step === step);
    const changes = history.reasons.filter((reason) => reason.verdict === "changed");
    return changes.map((each) => ({ ...each, text: `${this.steps[each.step].name}: ${each.text}` }));
  }

  /** @param {number} func @param {number} step @returns {Comparison} */
  compare(func, step) {
    const [history, { name }] = [this.history(func), this.steps[step]];
    const changes = this.changes(history, step);
    return {
      history,
      step,
      before: step === 0 ? null : this.snapshot(history, this.isOverall(step) ? 0 : step - 1),
      after: this.snapshot(history, step),
      changes: changes ?? [],
      hasChanged: changes !== null,
      reasons: this.reasons(history, step),
      captions: { before: `Before ${name}`, after: step === 0 ? "The input" : `After ${name}` },
    };
  }
}
