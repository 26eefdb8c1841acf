// Pyre's flames, and a cheap still copy of them for a fire of many cells.

import { drawFire } from "../../paint/fire.js";

const MOST_ANIMATED = 120;
/** In cells, with the burning one in the middle. */
const STAMP_SIDE = 3;
const STRENGTH = 0.62;

export const isAnimated = (cells) => cells.length <= MOST_ANIMATED;

export function drawFlames(ctx, cells, wind, time) {
  drawFire(ctx, { cells: cells.map((cell) => ({ ...cell, fire: STRENGTH })), wind }, time);
}

export function stampFlames(ctx, cells, wind, scale) {
  const stamp = new OffscreenCanvas(STAMP_SIDE * scale, STAMP_SIDE * scale);
  const stampCtx = stamp.getContext("2d");
  stampCtx.scale(scale, scale);
  drawFlames(stampCtx, [{ x: 1, y: 1, place: 0 }], wind, 0);
  for (const { x, y } of cells) ctx.drawImage(stamp, x - 1, y - 1, STAMP_SIDE, STAMP_SIDE);
}
