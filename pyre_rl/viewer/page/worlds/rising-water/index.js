// The scene of the flooding building.

import { gauge } from "../../gauge.js";
import { TURN, box, label, noise, polygon } from "../../paint/brush.js";
import { alone, cell, gauges as pyreGauges, legendWith, onFloor, painterWith, viewWithoutFire } from "../building/base.js";
import { exit } from "../pyre/building.js";
import { EXIT } from "../pyre/view.js";

export { controls } from "../building/base.js";

const CEILING = 200;
/** The least depth in centimetres, the colour and the meaning of each band. */
const BANDS = [
  [1, "#4aa8ff38", "shallow water"],
  [30, "#3d9bff73", "30 cm: slows you"],
  [60, "#1f6ff0a6", "60 cm: costs 3 health"],
  [100, "#1438c8c4", "100 cm: costs 10 health"],
];

function water(ctx, { cells }, time) {
  for (const { x, y, place, kind, danger, inSight, inlet } of cells) {
    const band = BANDS.findLast(([least]) => danger * CEILING >= least - 0.5);
    // A flooded exit keeps its red.
    if (!band || (kind === EXIT && band === BANDS.at(-1))) continue;
    box(ctx, band[1], x, y);
    Object.assign(ctx, { lineWidth: 0.035, strokeStyle: inSight ? "#d8eeff88" : "#d8eeff33" });
    const age = (0.4 * time + noise(place, 70)) % 1;
    ctx.beginPath();
    if (inlet) for (const ring of [age, (age + 0.5) % 1]) ctx.arc(x + 0.5, y + 0.5, 0.05 + 0.42 * ring, 0, TURN);
    else ctx.arc(x + 0.3 + 0.4 * noise(place, 71), y + 0.2 + 0.3 * noise(place, 72) + 0.08 * Math.sin(TURN * age), 0.24, TURN / 8, (3 * TURN) / 8);
    ctx.stroke();
  }
}

function highGround(ctx, { x, y }) {
  box(ctx, "#9dffd0", x + 0.03, y + 0.03, 0.94, 0.94);
  box(ctx, "#0e9f5e", x + 0.08, y + 0.08, 0.84, 0.84);
  polygon(ctx, "#f0fff7", [[x + 0.25, y + 0.52], [x + 0.5, y + 0.18], [x + 0.75, y + 0.52]]);
  label(ctx, "#f0fff7", "HIGH", x + 0.5, y + 0.72, 0.26);
}

function exits(ctx, { cells }) {
  for (const place of cells) if (place.kind === EXIT) (place.high ? highGround : exit)(ctx, { ...place, fire: place.danger });
}

export const painter = () => painterWith({ viewOf: viewWithoutFire, exits, hazard: water });

export const LEGEND = legendWith(
  { "exit on fire": { label: "flooded exit" }, fire: null, smoke: null, rubble: null },
  onFloor("high ground", (ctx) => highGround(ctx, cell)),
  ...BANDS.map(([least, , meaning]) => onFloor(meaning, (ctx) => water(ctx, alone({ danger: least / CEILING }), 0))),
  onFloor("burst main", (ctx) => water(ctx, alone({ danger: 1, inlet: true, inSight: true }), 0)),
);

export function gauges(observation) {
  const [health, steps] = pyreGauges(observation);
  const map = observation.map_state;
  const share = map.fire_grid[map.agent_y * map.grid_w + map.agent_x];
  return [health, steps, gauge("depth", "Water", `${Math.round(share * CEILING)} cm`, share, "#3d9bff")];
}
