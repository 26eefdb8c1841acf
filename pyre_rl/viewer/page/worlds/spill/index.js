// The scene of the poisoned yard. The toxin and its leaks are drawn only when all is shown.

import { gauge } from "../../gauge.js";
import { box, disc, noise, softSpot } from "../../paint/brush.js";
import { alone, cell, gauges as pyreGauges, legendWith, onFloor, painterWith } from "../building/base.js";
import { OUTDOORS, fieldOf } from "../building/field.js";

export { controls } from "../building/base.js";

const vapour = softSpot("200 110 255");
const WORST_DOSE = 20;

function concrete(ctx, view, { x, y, place }) {
  box(ctx, "#2a2d30", x, y, 1.02, 1.02);
  box(ctx, `hsl(210 5% ${22 + 3 * noise(place, 0)}%)`, x + 0.02, y + 0.02, 0.96, 0.96);
}

function tank(ctx, { x, y }) {
  disc(ctx, "#0006", x + 0.56, y + 0.58, 0.44);
  for (const [colour, radius] of [["#5d6878", 0.44], ["#8996a8", 0.36], ["#4a5361", 0.1]]) disc(ctx, colour, x + 0.5, y + 0.5, radius);
}

function leak(ctx, { x, y }) {
  disc(ctx, "#f6e6ff", x + 0.5, y + 0.5, 0.24);
  disc(ctx, "#7b2fb8", x + 0.5, y + 0.5, 0.16);
}

function plumes(ctx, { cells, wind, seesAll }, time) {
  if (!seesAll) return;
  for (const { x, y, place, toxin } of cells.filter((each) => each.toxin)) {
    const drift = 0.15 * Math.sin(2 * time + 7 * noise(place, 90));
    vapour(ctx, x + 0.5 + drift * wind.x, y + 0.5 + drift * wind.y, 0.95, 0.75 * Math.sqrt(toxin / WORST_DOSE));
  }
  for (const place of cells) if (place.leak) leak(ctx, place);
}

export const painter = () => painterWith({ ground: fieldOf(concrete, tank), haze: plumes });

export const LEGEND = legendWith(
  { ...OUTDOORS, fire: null, smoke: null, rubble: null },
  onFloor("tank", (ctx) => tank(ctx, cell)),
  onFloor("toxin (under See all)", (ctx) => plumes(ctx, { ...alone({ toxin: WORST_DOSE }), seesAll: true }, 0)),
  onFloor("leak (under See all)", (ctx) => leak(ctx, cell)),
);

export const gauges = (observation, { scene }) => [...pyreGauges(observation), gauge("dose", "Last loss", String(scene.loss))];
