// Stairs, the lift and its gate, each on one cell.

import { box, label, polygon, softSpot } from "../../paint/brush.js";

export const [STAIR_DOWN, STAIR_UP, LIFT, JAMMED_GATE] = [1, 2, 3, 4];
export const COLOURS = { down: "#5fe3b0", up: "#a9bdd6", lift: "#d79bff" };

const glow = softSpot("40 230 150");

function arrow(ctx, colour, x, y, sign, size) {
  polygon(ctx, colour, [[x - size, y - 0.7 * sign * size], [x + size, y - 0.7 * sign * size], [x, y + sign * size]]);
}

/** A flight from the side, with an arrow for the way that it leads. */
function stairs(ctx, { x, y }, colour, down) {
  box(ctx, colour, x + 0.03, y + 0.03, 0.94, 0.94);
  box(ctx, "#141b26", x + 0.08, y + 0.08, 0.84, 0.84);
  for (let tread = 0; tread < 4; tread++) {
    const height = 0.16 * (down ? 4 - tread : tread + 1);
    box(ctx, colour, x + 0.08 + 0.21 * tread, y + 0.92 - height, 0.215, height);
  }
  arrow(ctx, "#fff", x + (down ? 0.69 : 0.31), y + 0.3, down ? 1 : -1, 0.15);
}

export function stairsDown(ctx, place) {
  const blocked = place.fire >= 0.5;
  if (!blocked) glow(ctx, place.x + 0.5, place.y + 0.5, 1.5, 0.3);
  stairs(ctx, place, blocked ? "#ff6b5e" : COLOURS.down, true);
}

export const stairsUp = (ctx, place) => stairs(ctx, place, COLOURS.up, false);

export function lift(ctx, { x, y }, broken) {
  box(ctx, broken ? "#7b6a8c" : COLOURS.lift, x + 0.03, y + 0.03, 0.94, 0.94);
  box(ctx, broken ? "#2a2233" : "#5a2d85", x + 0.08, y + 0.08, 0.84, 0.84);
  label(ctx, broken ? "#9d8fab" : "#fbf0ff", "LIFT", x + 0.5, y + 0.32, 0.3);
  if (broken) label(ctx, "#ff6b5e", "×", x + 0.5, y + 0.66, 0.6);
  else arrow(ctx, "#fbf0ff", x + 0.5, y + 0.66, 1, 0.15);
}

export function gate(ctx, { x, y }) {
  for (const down of [0.2, 0.72]) box(ctx, COLOURS.lift, x, y + down, 1, 0.08);
  for (let bar = 0; bar < 5; bar++) box(ctx, "#b9a6cc", x + 0.06 + 0.205 * bar, y + 0.1, 0.06, 0.8);
}
