// Coordinates. `pixel` is the width of a CSS pixel, in cells.

import { box, label } from "../../paint/brush.js";

const ROUND_STEPS = [1, 2, 5, 10, 20, 50];
// In CSS pixels.
const TEXT = 10.5;
const GRID_SPACING = 80;

const roundStep = (least) => ROUND_STEPS.find((step) => step >= least) ?? ROUND_STEPS.at(-1);

/** Numbers along the top and the left, as many as there is room for. */
export function drawRulers(ctx, { width, height }, pixel) {
  const size = TEXT * pixel;
  const every = roundStep(0.85 * size * String(Math.max(width, height) - 1).length);
  for (let x = 0; x < width; x += every) label(ctx, "#9aa7bd", String(x), x + 0.5, -0.8 * size, size);
  for (let y = 0; y < height; y += every) label(ctx, "#9aa7bd", String(y), -1.2 * size, y + 0.5, size);
  label(ctx, "#8592aa", "x", width + 0.6 * size, -0.8 * size, size);
  label(ctx, "#8592aa", "y", -1.2 * size, height + 0.5 * size, size);
}

/** For a zoomed picture, whose rulers are out of view: lines, and the cell below and right of each crossing. */
export function drawGrid(ctx, { width, height }, pixel) {
  const [size, every] = [TEXT * pixel, roundStep(GRID_SPACING * pixel)];
  for (let x = 0; x < width; x += every) box(ctx, "#9aa7bd50", x, 0, pixel, height);
  for (let y = 0; y < height; y += every) {
    box(ctx, "#9aa7bd50", 0, y, width, pixel);
    for (let x = 0; x < width; x += every) {
      const text = `${x},${y}`;
      const length = 0.66 * size * text.length;
      box(ctx, "#070a11b0", x, y, length, 1.2 * size);
      label(ctx, "#c3ccdb", text, x + length / 2, y + 0.6 * size, size);
    }
  }
}
