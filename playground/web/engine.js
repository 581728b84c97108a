// The library in a worker, which is replaced when it is stopped or fails. The types are those of `../src`.

/** @import {Data, Figure} from "./trace.js" */

/**
 * @typedef {{message: string, line?: number, column?: number, length?: number, notes?: string[],
 *   field?: string|null}} Problem
 * @typedef {Record<"name"|"source"|"language"|"passes"|"function"|"liveOut"|"firstLine", string>} Job
 * @typedef {{name: string, summary: string}} Described
 * @typedef {{languages: {name: string, title: string}[], levels: {name: string, passes: string}[],
 *   passes: Described[], analyses: (Described & {fields: string[]})[],
 *   samples: {title: string, fields: Record<string, string>}[]}} Catalogue
 * @typedef {{analysis: string, isOfResult: boolean, perStatement: boolean, genKill: boolean, steps: boolean,
 *   edgeFlags: boolean, registers: string}} Choice
 * @typedef {{table: string, picture: string|null, excuse: string|null}} Analysis
 * @typedef {{ending: string, hasFaulted: boolean, line: number|null, counts: [number, number],
 *   verdict: string, isSame: boolean}} Outcome
 *
 * @typedef {object} Requests What goes with each, and what comes back.
 * @property {[{}, Catalogue]} catalogue
 * @property {[{file: {name: string, text: string, isLossy: boolean, firstBytes: number[]}},
 *   {source: string, language: string}]} open
 * @property {[{job: Job}, string]} language
 * @property {[{job: Job}, Data]} trace
 * @property {[{job: Job, index: number}, Figure|null]} figure
 * @property {[{job: Job, choice: Choice}, Analysis]} analyze
 * @property {[{job: Job, format: string}, {text: string, extension: string}]} emit
 * @property {[{job: Job, start: {args: string[], set: string, input: string}}, Outcome]} run
 */
/** @template T @typedef {{value: T, problems?: undefined}|{value?: undefined, problems: Problem[]}} Reply */

export const STOPPED = "Stopped.";

export async function loadLibrary() {
  const response = await fetch("cfgopt.bin");
  if (!response.ok || !response.body)
    throw new Error(`the server gave status ${response.status} for cfgopt.bin`);
  const unpacked = new Response(response.body.pipeThrough(new DecompressionStream("gzip")));
  return WebAssembly.compile(await unpacked.arrayBuffer());
}

export class Engine {
  /** @type {Worker|null} */
  #worker = null;
  /** The worker answers in order. @type {((reply: Reply<never>) => void)[]} */
  #waiting = [];

  /** @param {WebAssembly.Module} library @param {(text: string) => void} onPrint */
  constructor(library, onPrint = () => {}) {
    this.library = library;
    this.onPrint = onPrint;
  }

  /**
   * @template {keyof Requests} K
   * @param {K} ask @param {Requests[K][0]} details @returns {Promise<Reply<Requests[K][1]>>}
   */
  ask(ask, details) {
    this.#worker ??= this.#start();
    this.#worker.postMessage(JSON.stringify({ ask, ...details }));
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  /** Ends whatever is under way. @param {string} message What each open request is answered with. */
  stop(message = STOPPED) {
    this.#worker?.terminate();
    this.#worker = null;
    for (const answer of this.#waiting.splice(0)) answer({ problems: [{ message }] });
  }

  #start() {
    const worker = new Worker("worker.js", { type: "module" });
    worker.addEventListener("message", ({ data: { reply, printed, crash } }) => {
      if (worker !== this.#worker) return;
      if (reply !== undefined) this.#waiting.shift()?.(JSON.parse(reply));
      else if (printed !== undefined) this.onPrint(printed);
      else this.stop(`cfgopt could not finish this in the browser: ${crash}`);
    });
    worker.addEventListener(
      "error",
      () => worker === this.#worker && this.stop("The worker could not start."),
    );
    worker.postMessage(this.library);
    return worker;
  }
}
