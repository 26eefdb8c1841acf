// The scene of the burning field.

import { box, disc, noise } from "../../paint/brush.js";
import { cell, legendWith, onFloor, painterWith } from "../building/base.js";
import { OUTDOORS, fieldOf } from "../building/field.js";

export { controls, gauges } from "../building/base.js";

function grass(ctx, view, { x, y, place }) {
  box(ctx, `hsl(${72 + 14 * noise(place, 1)} 28% ${20 + 3 * noise(place, 0)}%)`, x, y, 1.02, 1.02);
  for (let blade = 0; blade < 5; blade++) {
    box(ctx, "#b7c26a30", x + 0.9 * noise(place, 10 + blade), y + 0.8 * noise(place, 20 + blade), 0.04, 0.18);
  }
}

function boulder(ctx, { x, y }) {
  disc(ctx, "#0006", x + 0.56, y + 0.6, 0.4);
  disc(ctx, "#6d7077", x + 0.5, y + 0.52, 0.4);
  disc(ctx, "#8b8f97", x + 0.43, y + 0.43, 0.26);
}

export const painter = () => painterWith({ ground: fieldOf(grass, boulder) });

export const LEGEND = legendWith(
  { ...OUTDOORS, exit: { label: "exit: a clearing that cannot burn" }, rubble: { label: "burnt ground, impassable" } },
  onFloor("boulder", (ctx) => boulder(ctx, cell)),
);
