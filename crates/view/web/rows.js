// Sets the code before and after a step side by side, and finds the row that each reason is about.

/** @import {Comparison, Reason, Side} from "./trace.js" */
import { SIDES } from "./trace.js";

/**
 * The index of a line on each side, and of the run of changes that they are in; -1 for none.
 * @typedef {{before: number, after: number, change: number, reasons: Reason[]}} Row
 */

/** @param {Comparison} comparison @returns {Row[]} */
export function alignRows(comparison) {
  const { before, after, changes } = comparison;
  /** @type {Row[]} */
  const rows = [];
  let [old, now] = [0, 0];
  /** @param {number} end */
  const addEqual = (end) => {
    while (now < end) rows.push({ before: before ? old++ : -1, after: now++, change: -1, reasons: [] });
  };
  changes.forEach(([, oldEnd, newStart, newEnd], change) => {
    addEqual(newStart);
    const sourceOf = (/** @type {Side} */ side, /** @type {number} */ line) =>
      String(comparison[side]?.lines[line].source);
    // A statement stays level with what it has become.
    const lastOld = new Map(range(old, oldEnd).map((line) => [sourceOf("before", line), line]));
    const lastNew = new Map(range(now, newEnd).map((line) => [sourceOf("after", line), line]));
    while (old < oldEnd || now < newEnd) {
      const oldWaits = old < oldEnd && (lastNew.get(sourceOf("before", old)) ?? -1) >= now;
      const newWaits = now < newEnd && (lastOld.get(sourceOf("after", now)) ?? -1) >= old;
      const takesOld = old < oldEnd && !(oldWaits && !newWaits);
      const takesNew = now < newEnd && !(newWaits && !oldWaits);
      rows.push({ before: takesOld ? old++ : -1, after: takesNew ? now++ : -1, change, reasons: [] });
    }
  });
  addEqual(after.lines.length);
  placeReasons(comparison, rows);
  return rows;
}

/** @param {number} start @param {number} end */
const range = (start, end) => Array.from({ length: end - start }, (_, offset) => start + offset);

/** A reason goes by its statement or else its line, among the changed rows if it is for a change.
 * @param {Comparison} comparison @param {Row[]} rows */
function placeReasons(comparison, rows) {
  if (comparison.reasons.length === 0) return;
  /** @param {Row[]} candidates */
  const byPlace = (candidates) => {
    /** @type {Map<string, Row>} */
    const found = new Map();
    for (const side of SIDES) {
      for (const row of candidates) {
        const source = comparison[side]?.lines[row[side]]?.source;
        for (const key of source?.[0] ? [String(source), String(source[0])] : []) {
          if (!found.has(key)) found.set(key, row);
        }
      }
    }
    return (/** @type {Reason} */ { source }) => found.get(String(source)) ?? found.get(String(source[0]));
  };
  const changedRows = rows.filter((row) => row.change >= 0);
  const [amongChanged, amongAll] = [byPlace(changedRows), byPlace(rows)];
  for (const reason of comparison.reasons) {
    const changed = reason.verdict === "declined" ? undefined : amongChanged(reason);
    (changed ?? amongAll(reason) ?? rows[0])?.reasons.push(reason);
  }
}
