// A small plan of every floor, stacked as in the tower.

import { box, disc, label } from "../../paint/brush.js";
import { COLOURS } from "./openings.js";

const INKS = { ".": "#46526a", "~": "#8b909b", O: "#4a372c", "*": "#ff7a2e", v: COLOURS.down, "^": COLOURS.up, L: COLOURS.lift, E: "#19d67f" };
const [MARGIN, TITLE] = [1, 3];

const floorName = (floor) => (floor ? `Floor ${floor}` : "Ground");

/** Centred in the strip of the canvas that starts at `left`. */
export function drawPlans(ctx, { left, width, height }, plans, here, map) {
  const side = map.grid_w;
  const [across, storey] = [side + 2 * MARGIN, side + TITLE + MARGIN];
  // Whole pixels, so that no seams show between cells.
  const scale = Math.max(1, Math.floor(Math.min(width / across, height / (storey * plans.length))));
  plans.forEach((plan, floor) => {
    const top = height / 2 + (plans.length / 2 - 1 - floor) * storey * scale + TITLE * scale;
    ctx.setTransform(scale, 0, 0, scale, Math.round(left + (width - side * scale) / 2), Math.round(top));
    label(ctx, floor === here ? "#8fdcff" : "#8794ab", floorName(floor), side / 2, -TITLE / 2, 2);
    box(ctx, floor === here ? "#6ecdff" : "#2b3445", -0.25, -0.25, side + 0.5, side + 0.5);
    box(ctx, "#0c111a", 0, 0, side, side);
    [...plan].forEach((letter, place) => letter in INKS && box(ctx, INKS[letter], place % side, Math.floor(place / side)));
    if (floor === here) disc(ctx, "#fff", map.agent_x + 0.5, map.agent_y + 0.5, 0.7);
  });
}
