// Opens and saves files. Both happen in the browser alone.

/** @import {Engine, Reply} from "./engine.js" */
import { html } from "./dom.js";
import { MAX_SOURCE, one } from "./fields.js";

/** How long a download has to start, in milliseconds. */
const DOWNLOAD_TIME = 60_000;
/** Enough to tell LLVM's bitcode. */
const MAGIC_BYTES = 4;

/** @param {(file: File) => void} open Gets each file that is chosen or dropped. */
export function watchFiles(open) {
  /** @type {HTMLInputElement} */
  const chooser = one("#file");
  one("#open").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    if (chooser.files?.length) open(chooser.files[0]);
    chooser.value = "";
  });
  addEventListener(
    "dragover",
    (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
  );
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    open(file);
  });
}

/** @param {Engine} engine @param {File} file @returns {Promise<Reply<{source: string, language: string}>>} */
export async function readFile(engine, file) {
  /** @param {string} cause */
  const refusal = (cause) => ({ problems: [{ message: `cannot open ${file.name}: ${cause}` }] });
  if (file.size > MAX_SOURCE) return refusal(`the playground's limit is ${MAX_SOURCE / 1e6} MB`);
  // Unlike `file.text()`, it heeds the byte-order mark of UTF-16.
  const reader = new FileReader();
  reader.readAsText(file);
  await new Promise((done) => reader.addEventListener("loadend", done));
  const text = reader.result;
  if (typeof text !== "string") return refusal("it is not a file that can be read");
  const firstBytes = [...new Uint8Array(await file.slice(0, MAGIC_BYTES).arrayBuffer())];
  return engine.ask("open", {
    file: { name: file.name, text, isLossy: text.includes("\ufffd"), firstBytes },
  });
}

/** @param {string} source The name of the program's file. @param {string} ending @param {string} text */
export function download(source, ending, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  html("a", { href, download: source.replace(/\.\w+$/, "") + ending }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_TIME);
}
