// Darkness outside the agent's sight, and lamplight within it.

import { box, softSpot } from "../../paint/brush.js";
import { WALL } from "./view.js";

const lamp = softSpot("150 190 255");

export function drawFog(ctx, view, seesAll) {
  // One pixel per cell: stretching it gives the soft edge.
  const mask = new OffscreenCanvas(view.width + 2, view.height + 2);
  const maskCtx = mask.getContext("2d");
  box(maskCtx, `rgb(7 10 17 / ${seesAll ? 0.28 : 0.62})`, 0, 0, mask.width, mask.height);
  const lit = view.cells.filter((cell) => cell.inSight);
  for (const { x, y } of lit) maskCtx.clearRect(x + 1, y + 1, 1, 1);
  ctx.globalCompositeOperation = "source-atop";
  ctx.drawImage(mask, -1, -1);
  const agent = view.trail.at(-1);
  for (const { x, y, kind } of lit) {
    if (kind !== WALL) lamp(ctx, x + 0.5, y + 0.5, 1.25, 0.15 - 0.018 * Math.hypot(x + 0.5 - agent.x, y + 0.5 - agent.y));
  }
  // Behind everything, a faint grid gives the size of what is still unknown.
  ctx.globalCompositeOperation = "destination-over";
  for (let y = 0; y <= view.height; y++) {
    for (let x = 0; x <= view.width; x++) box(ctx, "#1f2735", x - 0.03, y - 0.03, 0.06, 0.06);
  }
  ctx.globalCompositeOperation = "source-over";
}
