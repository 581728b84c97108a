// Colours one line of any of the languages, by the look of its words.

import { html } from "./dom.js";

const KEYWORDS = `func function if iffalse else goto return print read write call param arg label var global
  extern switch default unwind throw halt alloc free phi while input output error const br jmp ret define
  declare load store alloca`;
const KINDS = {
  comment: String.raw`#(?![-\d]).*|//.*|^\s*;.*`,
  literal: String.raw`"(?:\\.|[^"\\])*"|(?<![\w.%])#?\d[\w.]*`,
  label: String.raw`^\s*[\w.$]+:(?=\s*$)`,
  keyword: String.raw`(?<![\w.%@])(?:${KEYWORDS.split(/\s+/).join("|")})(?![\w.])`,
};
const TOKEN = new RegExp(
  Object.values(KINDS)
    .map((pattern) => `(${pattern})`)
    .join("|"),
  "gi",
);
/** JSON may be one long line. */
const MAX_COLOURED = 2000;

/** @param {string} line @returns {(Node|string)[]} */
export function coloured(line) {
  if (line.length > MAX_COLOURED) return [line];
  const parts = [];
  let done = 0;
  for (const token of line.matchAll(TOKEN)) {
    const kind = Object.keys(KINDS)[token.slice(1).findIndex(Boolean)];
    parts.push(line.slice(done, token.index), html("span", { class: kind }, token[0]));
    done = token.index + token[0].length;
  }
  return [...parts, line.slice(done)];
}
