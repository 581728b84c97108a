// Dragging, pinching and the wheel, as pans and zooms.

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {object} Mover
 * @property {(by: Point) => void} pan In pixels.
 * @property {(factor: number, about: Point) => void} zoom The point is in pixels from the element's middle.
 */

/** A press that moves less than this is a click. */
const CLICK_SLACK = 5;
const PIXELS_PER_LINE = 18;
const ZOOM_PER_PIXEL = 0.006;
/** One notch of a mouse's wheel reports much more than a touchpad's pinch does. */
const MAX_WHEEL_PIXELS = 35;

/** The middle of the pointers, and how far they are from it. @param {Point[]} points */
function spread(points) {
  const mean = (/** @type {(point: Point) => number} */ of) =>
    points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const [x, y] = [mean((point) => point.x), mean((point) => point.y)];
  return { x, y, radius: mean((point) => Math.hypot(point.x - x, point.y - y)) };
}

/** @param {HTMLElement} element @param {Mover} mover */
export function watchGestures(element, mover) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  let isDrag = false;
  /** @param {MouseEvent} event */
  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return { x: clientX - left - width / 2, y: clientY - top - height / 2 };
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (pointers.size === 0) isDrag = false;
    pointers.set(event.pointerId, place(event));
  });
  addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = spread([...pointers.values()]);
    const after = spread([...new Map(pointers).set(event.pointerId, place(event)).values()]);
    const by = { x: after.x - before.x, y: after.y - before.y };
    if (pointers.size === 1 && !isDrag && Math.hypot(by.x, by.y) < CLICK_SLACK) return;
    isDrag = true;
    pointers.set(event.pointerId, place(event));
    mover.pan(by);
    if (before.radius > 0 && after.radius > 0) mover.zoom(after.radius / before.radius, after);
  });
  addEventListener("pointerup", (event) => pointers.delete(event.pointerId));
  addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  // The keyboard's clicks count no presses.
  const endsDrag = (/** @type {MouseEvent} */ event) => isDrag && event.detail > 0;
  element.addEventListener("click", (event) => endsDrag(event) && event.stopPropagation(), { capture: true });

  /** @param {WheelEvent} event */
  const turn = (event) => {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_LINE;
    const [x, y] = [-event.deltaX * unit, -event.deltaY * unit];
    if (event.ctrlKey || event.metaKey) {
      const pixels = Math.sign(y) * Math.min(Math.abs(y), MAX_WHEEL_PIXELS);
      mover.zoom(Math.exp(pixels * ZOOM_PER_PIXEL), place(event));
    } else {
      mover.pan(event.shiftKey && x === 0 ? { x: y, y: 0 } : { x, y });
    }
  };
  element.addEventListener("wheel", turn, { passive: false });
}
