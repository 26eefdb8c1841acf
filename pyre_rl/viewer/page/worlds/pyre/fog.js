// Darkness outside the agent's sight, and lamplight within it.

import { box, haze } from "./brush.js";
import { WALL } from "./survey.js";

const lamp = haze("150 190 255");

export function drawFog(pen, view, seesAll) {
  // A pixel a cell: stretching it gives the soft edge.
  const mask = new OffscreenCanvas(view.width + 2, view.height + 2);
  const brush = mask.getContext("2d");
  box(brush, `rgb(7 10 17 / ${seesAll ? 0.28 : 0.62})`, 0, 0, mask.width, mask.height);
  const lit = view.cells.filter((cell) => cell.inSight);
  for (const { x, y } of lit) brush.clearRect(x + 1, y + 1, 1, 1);
  pen.globalCompositeOperation = "source-atop";
  pen.drawImage(mask, -1, -1);
  const agent = view.trail.at(-1);
  for (const { x, y, kind } of lit) {
    if (kind !== WALL) lamp(pen, x + 0.5, y + 0.5, 1.25, 0.15 - 0.018 * Math.hypot(x + 0.5 - agent.x, y + 0.5 - agent.y));
  }
  // Behind everything, a faint grid gives the size of what is still unknown.
  pen.globalCompositeOperation = "destination-over";
  for (let y = 0; y <= view.height; y++) {
    for (let x = 0; x <= view.width; x++) box(pen, "#1f2735", x - 0.03, y - 0.03, 0.06, 0.06);
  }
  pen.globalCompositeOperation = "source-over";
}
