// Keeps the fields in the address, after its `#`, which a browser sends to no server.

/** @import {Fields} from "./fields.js" */
import { BLANK, fieldsFrom, MAX_SOURCE } from "./fields.js";
import { unpack } from "./packing.js";

/** Browsers limit how often the address may change, so it waits for a pause in typing. In milliseconds. */
const PAUSE = 300;
/** The tab's storage has the fields at once, for a reload that comes before the pause. */
const DRAFT = "cfgopt-draft";
const MAX_BYTES_PER_CHARACTER = 3;

/** @param {string} text */
async function pack(text) {
  const deflated = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(deflated).arrayBuffer());
  const packed = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return packed.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {Fields} fields */
export async function linkTo({ source, ...rest }) {
  const given = Object.entries(rest).filter(
    ([name, value]) => value !== BLANK[/** @type {keyof Fields} */ (name)],
  );
  const hash = String(new URLSearchParams([...given, ["packed", await pack(source)]]));
  return new URL(`#${hash}`, location.href).href;
}

/** @param {Fields|null} fields */
function keepDraft(fields) {
  try {
    sessionStorage.removeItem(DRAFT);
    if (fields) sessionStorage.setItem(DRAFT, JSON.stringify({ hash: location.hash, fields }));
  } catch {
    // Storage may be full or forbidden, and the address will soon have the fields anyway.
  }
}

/** @returns {Fields|null} */
function draft() {
  try {
    const { hash, fields } = JSON.parse(sessionStorage.getItem(DRAFT) ?? "{}");
    return hash === location.hash ? fieldsFrom(Object.entries(fields)) : null;
  } catch {
    return null;
  }
}

export class Address {
  /** What the address does not have yet. @type {Fields|null} */
  #unsaved = null;
  #timer = 0;
  #writing = Promise.resolve();

  /** Null if the address has no fields. It fails if they are damaged. */
  async read() {
    clearTimeout(this.#timer);
    this.#unsaved = null;
    const [kept, given] = [draft(), new URLSearchParams(location.hash.slice(1))];
    if (kept) this.replace(kept);
    if (kept || given.size === 0) return kept;
    const packed = given.get("packed");
    if (packed !== null) given.set("source", await unpack(packed, MAX_BYTES_PER_CHARACTER * MAX_SOURCE));
    return fieldsFrom(given);
  }

  /** @param {Fields} fields */
  replace(fields) {
    this.#unsaved = fields;
    keepDraft(fields);
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => this.#flush(), PAUSE);
  }

  /** Back returns to the fields as they were before. @param {Fields} fields */
  push(fields) {
    this.#flush();
    keepDraft(fields);
    this.#write("pushState", fields);
  }

  #flush() {
    clearTimeout(this.#timer);
    if (this.#unsaved) this.#write("replaceState", this.#unsaved);
    this.#unsaved = null;
  }

  /** @param {"pushState"|"replaceState"} method @param {Fields} fields */
  #write(method, fields) {
    const write = async () => {
      const link = await linkTo(fields);
      const latest = draft();
      history[method](null, "", link);
      keepDraft(JSON.stringify(latest) === JSON.stringify(fields) ? null : latest);
    };
    this.#writing = this.#writing.then(write).catch(console.warn);
  }
}
