// Keeps the panels up with the fields, without queueing work that a later keystroke has made needless.

/** @import {Engine} from "./engine.js" */

/** Work that takes longer is shown as under way, and gives way to newer work. In milliseconds. */
const PATIENCE = 700;

export class Scheduler {
  #isWorking = false;
  #isSlow = false;
  #isOutdated = false;
  #isSuperseded = false;

  /**
   * @param {Engine} engine @param {(isSuperseded: () => boolean) => Promise<void>} work
   * @param {(state: "idle"|"working"|"slow") => void} report
   */
  constructor(engine, work, report) {
    this.engine = engine;
    this.work = work;
    this.report = report;
  }

  /** Has the work done now, or once more when it ends.
   * @param {"supersedes"|"follows"} relation To the work that is under way. */
  async request(relation) {
    this.#isOutdated = true;
    this.#isSuperseded ||= relation === "supersedes";
    if (this.#isSlow && this.#isSuperseded) this.engine.stop();
    if (this.#isWorking) return;
    this.#isWorking = true;
    this.report("working");
    try {
      while (this.#isOutdated) await this.#workOnce();
    } finally {
      this.#isWorking = false;
      this.report("idle");
    }
  }

  async #workOnce() {
    this.#isOutdated = this.#isSuperseded = false;
    const timer = setTimeout(() => {
      this.#isSlow = true;
      this.report("slow");
      if (this.#isSuperseded) this.engine.stop();
    }, PATIENCE);
    try {
      await this.work(() => this.#isSuperseded);
    } finally {
      clearTimeout(timer);
      this.#isSlow = false;
    }
  }
}
