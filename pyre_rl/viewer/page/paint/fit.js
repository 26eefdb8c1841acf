// Fitting a world's cells to a canvas.

/** The transform, for `ctx.setTransform(...fit)`, that centres these cells on whole pixels. */
export function fitted({ width, height }, { left = 0, top = 0, right, bottom }, margin = 0.45) {
  const exact = Math.min(width / (right - left + 2 * margin), height / (bottom - top + 2 * margin));
  // Rounding small cells down would waste much of the canvas.
  const scale = exact < 12 ? exact : Math.floor(exact);
  return [scale, 0, 0, scale, Math.round((width - scale * (left + right)) / 2), Math.round((height - scale * (top + bottom)) / 2)];
}

export const toCanvas = ([scale, , , , left, top], x, y) => [left + scale * x, top + scale * y];
export const toCell = ([scale, , , , left, top], x, y) => [Math.floor((x - left) / scale), Math.floor((y - top) / scale)];
