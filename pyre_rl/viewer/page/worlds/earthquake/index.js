// The scene of the collapsing building.

import { gauge } from "../../gauge.js";
import { TURN, box, noise } from "../../paint/brush.js";
import { cell, gauges as pyreGauges, legendWith, onFloor, painterWith, viewWithoutFire } from "../building/base.js";
import { drawBuilding, rubble } from "../pyre/building.js";

export { controls } from "../building/base.js";

function cracks(ctx, { x, y, place }) {
  box(ctx, "#e0a83c22", x, y);
  Object.assign(ctx, { lineWidth: 0.05, lineJoin: "miter", strokeStyle: "#e0b65c" });
  ctx.beginPath();
  for (let arm = 0; arm < 4; arm++) {
    ctx.moveTo(x + 0.5, y + 0.5);
    for (const [bend, reach] of [0.16, 0.3, 0.47].entries()) {
      const angle = TURN * (arm / 4 + noise(place, 80) + 0.14 * noise(place, 81 + 3 * arm + bend));
      ctx.lineTo(x + 0.5 + reach * Math.cos(angle), y + 0.5 + reach * Math.sin(angle));
    }
  }
  ctx.stroke();
}

function warning(ctx, { x, y }, time) {
  Object.assign(ctx, { lineWidth: 0.08, strokeStyle: `rgb(255 92 72 / ${0.75 + 0.25 * Math.sin(9 * time)})` });
  ctx.strokeRect(x + 0.06, y + 0.06, 0.88, 0.88);
}

function ground(ctx, view) {
  drawBuilding(ctx, view);
  for (const place of view.cells) {
    // Paler than Pyre's, which lies on soot.
    if (place.rubble) box(ctx, "#c9b79a40", place.x, place.y);
    if (place.danger) cracks(ctx, place);
  }
}

function hazard(ctx, { cells, scene }, time) {
  if (scene.rumbles) for (const place of cells) if (place.danger && place.inSight) warning(ctx, place, time);
}

export const painter = () => painterWith({ viewOf: viewWithoutFire, ground, hazard });

export const LEGEND = legendWith(
  { "exit on fire": null, fire: null, smoke: { label: "dust" }, rubble: { colour: "#534f4f", draw: (ctx) => rubble(ctx, cell) } },
  onFloor("cracks", (ctx) => cracks(ctx, cell)),
  onFloor("debris falls after this step", (ctx) => [cracks, warning].forEach((draw) => draw(ctx, cell, 0))),
);

export const gauges = (observation, { scene }) => [
  ...pyreGauges(observation).slice(0, 2),
  gauge("shock", "Ground", scene.rumbles ? "rumbling" : "still"),
];
