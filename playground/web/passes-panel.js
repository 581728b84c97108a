// The viewer, on a trace from the worker. Its place is kept by names, so that it outlasts an edit.

/** @import {Engine, Job} from "./engine.js" */
/** @import {Fields} from "./fields.js" */
/** @import {Data, Figure} from "./trace.js" */
import { one } from "./fields.js";
import { Trace } from "./trace.js";
import { mainFunction, Viewer } from "./viewer.js";

/** A pass's name, with a number if it has run before. All the passes together have none.
 * @param {Trace} trace @param {number} step */
function stepName({ data: { steps } }, step) {
  const name = steps[step]?.name ?? "";
  const earlier = steps.slice(0, step).filter((each) => each.name === name).length;
  return earlier ? `${name}.${earlier + 1}` : name;
}

export class PassesPanel {
  /** @type {Trace|null} */
  #trace = null;
  /** A layout was stopped, so what is shown is not all there is. */
  #lacksFigure = false;

  /** @param {Engine} engine @param {(place: Partial<Fields>) => void} onMove */
  constructor(engine, onMove) {
    this.engine = engine;
    this.viewer = new Viewer(({ func, step }) => {
      const { trace } = this.viewer;
      if (trace) onMove({ func: trace.history(func).name, step: stepName(trace, step) });
    });
    one("#passes").append(this.viewer.element);
  }

  /** @param {Job} job @param {Data} data */
  accept(job, data) {
    /** @type {Map<number, Figure|null>} */
    const figures = new Map();
    this.#trace = new Trace(data, async (index) => {
      if (!figures.has(index)) {
        const { value } = await this.engine.ask("figure", { job, index });
        if (value === undefined) this.#lacksFigure = true;
        else figures.set(index, value);
      }
      return figures.get(index) ?? null;
    });
  }

  /** @param {Fields} fields */
  async update(fields) {
    const trace = this.#trace;
    if (!trace) return;
    const named = trace.data.functions.findIndex(({ name }) => name === fields.func);
    const found = trace.steps.findIndex((_, step) => stepName(trace, step) === fields.step);
    const [func, step] = [
      named < 0 ? mainFunction(trace) : named,
      found < 0 ? trace.steps.length - 1 : found,
    ];
    const { place } = this.viewer;
    if (trace !== this.viewer.trace || func !== place.func || step !== place.step || this.#lacksFigure) {
      this.#lacksFigure = false;
      await this.viewer.show(trace, { func, step });
    }
  }
}
