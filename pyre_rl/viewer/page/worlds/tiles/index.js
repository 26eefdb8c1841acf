// The scene of any world that has none of its own. It knows only what the world interface gives.

import { gauge } from "../../gauge.js";
import { drawTile } from "./painter.js";

export { painter } from "./painter.js";

export const SHOWS_ALL = true;
export const LEGEND = ({ scene }) => (scene.legend ?? []).map(([label, tile]) => ({ label, draw: (ctx) => drawTile(ctx, tile, 0, 0) }));

export const gauges = (observation, { step, grade }) => [
  gauge("steps", "Steps", String(step)),
  grade != null && gauge("grade", "Grade", grade.toFixed(3)),
];
