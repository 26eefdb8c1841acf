// The flood's small figures. Each is about one unit wide, and centred on the origin.

import { box, disc, polygon } from "../../paint/brush.js";
import { BAD, GOOD, WARNING, cross, line, person, rounded } from "../../paint/sketch.js";

export const WATER = "#2f86d6";
export const SAND = "#d2b074";
const DARK = "#0b1220";

export function helicopter(ctx, spin = 1) {
  polygon(ctx, "#e8742c", [[0, -0.08], [-0.42, -0.06], [-0.5, -0.2], [-0.5, 0], [0, 0.1]]);
  rounded(ctx, "#ff8a3d", -0.14, -0.14, 0.54, 0.3, [0.1, 0.22, 0.12, 0.12]);
  rounded(ctx, "#bfe9ff", 0.18, -0.09, 0.17, 0.13, [0.02, 0.14, 0.02, 0.02]);
  line(ctx, "#c9d3e3", [[0.1, -0.14], [0.1, -0.23]], 0.04);
  line(ctx, "#e4e9f2", [[0.1 - 0.42 * spin, -0.23], [0.1 + 0.42 * spin, -0.23]], 0.035);
  line(ctx, "#c9d3e3", [[-0.1, 0.24], [0.34, 0.24], [0.4, 0.2]], 0.035);
}

export function bus(ctx) {
  rounded(ctx, GOOD, -0.48, -0.24, 0.96, 0.42, [0.06, 0.14, 0.04, 0.04]);
  for (const x of [-0.4, -0.2, 0, 0.2]) box(ctx, DARK, x, -0.16, 0.16, 0.15);
  for (const x of [-0.26, 0.26]) {
    disc(ctx, DARK, x, 0.19, 0.11);
    disc(ctx, "#aab4c5", x, 0.19, 0.06);
  }
}

export function boat(ctx) {
  for (const x of [-0.16, 0.14]) person(ctx, "#f2f5fa", x, 0.24, 0.6);
  polygon(ctx, "#ff8a3d", [[-0.46, 0.08], [0.5, 0.04], [0.3, 0.3], [-0.4, 0.3]]);
}

export function crate(ctx) {
  box(ctx, "#b9803f", -0.32, -0.28, 0.64, 0.56);
  line(ctx, "#6f4719", [[-0.26, -0.22], [0.26, 0.22], [-0.26, 0.22], [0.26, -0.22], [-0.26, -0.22]], 0.06);
}

export function kit(ctx) {
  line(ctx, "#c9d3e3", [[-0.13, -0.2], [-0.13, -0.32], [0.13, -0.32], [0.13, -0.2]], 0.06);
  rounded(ctx, "#f2f5fa", -0.36, -0.22, 0.72, 0.52, 0.08);
  cross(ctx, "#e0443a", 0, 0.04, 0.36);
}

export function sandbags(ctx) {
  for (const [x, y] of [[-0.45, 0.03], [0.01, 0.03], [-0.22, -0.25]]) rounded(ctx, SAND, x, y, 0.44, 0.25, 0.11);
}

export function shelter(ctx) {
  polygon(ctx, "#2f9c6a", [[-0.5, 0.3], [-0.42, -0.04], [0, -0.32], [0.42, -0.04], [0.5, 0.3]]);
  polygon(ctx, "#47c289", [[-0.42, -0.04], [0, -0.32], [0.42, -0.04]]);
  polygon(ctx, "#ffe9a8", [[-0.14, 0.3], [0, -0.02], [0.14, 0.3]]);
}

export function roadblock(ctx) {
  for (const x of [-0.32, 0.24]) box(ctx, "#c9d3e3", x, -0.3, 0.08, 0.62);
  box(ctx, WARNING, -0.46, -0.24, 0.92, 0.28);
  for (const x of [-0.4, -0.1, 0.2]) {
    polygon(ctx, DARK, [[x, 0.04], [x + 0.12, -0.24], [x + 0.24, -0.24], [x + 0.12, 0.04]]);
  }
}

export function noEntry(ctx) {
  box(ctx, "#c9d3e3", -0.03, 0, 0.06, 0.32);
  disc(ctx, BAD, 0, -0.16, 0.28);
  box(ctx, "#ffffff", -0.18, -0.21, 0.36, 0.1);
}

/** In the order of the world's stocks, which is also that of an order's maps. */
export const STOCK_MARKS = [boat, crate, kit, helicopter, sandbags, bus];
