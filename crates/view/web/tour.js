// The order in which "Next change" goes through the changes of a function, pass by pass.

/** @import {Comparison} from "./trace.js" */

/** @param {Comparison} comparison */
const changingSteps = ({ history }) => history.versions.map(({ step }) => step).filter((step) => step > 0);

/** The nearest pass in that direction that changed the function.
 * @param {Comparison} comparison @param {1|-1} direction */
export function changingPass(comparison, direction) {
  const steps = changingSteps(comparison);
  return direction > 0
    ? steps.find((step) => step > comparison.step)
    : steps.findLast((step) => step < comparison.step);
}

/** After the last change of all comes the first. @param {Comparison} comparison @param {1|-1} direction */
export const nextPassOfTour = (comparison, direction) =>
  changingPass(comparison, direction) ?? changingSteps(comparison).at(direction > 0 ? 0 : -1);

/** A change of the graph alone counts as one. @param {Comparison} comparison */
export const countChanges = ({ hasChanged, changes }) => (hasChanged ? Math.max(1, changes.length) : 0);

/** The blocks to show for a change, best first. @param {Comparison} comparison @param {number} change */
export function blocksOfChange({ before, after, changes }, change) {
  if (changes.length === 0) {
    const gone = before?.names.filter((name) => !after.indices.has(name)) ?? [];
    return [...gone, ...after.names.filter((name) => !before?.indices.has(name))];
  }
  const [oldStart, oldEnd, newStart, newEnd] = changes[change];
  return [
    oldStart < oldEnd ? before?.blockAt(oldStart) : undefined,
    newStart < newEnd ? after.blockAt(newStart) : undefined,
    after.blockAt(newStart - 1),
  ];
}
