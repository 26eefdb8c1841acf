// The epidemic's small figures. Each is about one unit wide, and centred on the origin.

import { box, disc, polygon } from "../../paint/brush.js";
import { BAD, GOOD, WARNING, cross, line } from "../../paint/sketch.js";

export const HEALTHY = "#5f7596";
export const INFECTED = "#ff6b5e";
export const UNREPORTED = "#e58cff";
export const RECOVERED = "#6ecdff";
export const ROAD = "#39445a";
const DARK = "#0b1220";

export function ambulance(ctx) {
  box(ctx, "#6ecdff", 0.04, -0.33, 0.13, 0.08);
  polygon(ctx, "#f2f5fa", [[-0.48, -0.26], [0.24, -0.26], [0.48, -0.02], [0.48, 0.2], [-0.48, 0.2]]);
  polygon(ctx, DARK, [[0.14, -0.19], [0.22, -0.19], [0.38, -0.03], [0.14, -0.03]]);
  cross(ctx, "#e0443a", -0.17, -0.05, 0.3);
  for (const x of [-0.26, 0.26]) {
    disc(ctx, DARK, x, 0.21, 0.11);
    disc(ctx, "#aab4c5", x, 0.21, 0.06);
  }
}

export function flask(ctx) {
  polygon(ctx, "#d5e6f7", [[-0.13, -0.4], [0.13, -0.4], [0.1, -0.1], [0.34, 0.34], [-0.34, 0.34], [-0.1, -0.1]]);
  polygon(ctx, "#2aa6e8", [[-0.14, 0.06], [0.14, 0.06], [0.27, 0.29], [-0.27, 0.29]]);
}

export function tape(ctx, points, width) {
  line(ctx, DARK, points, width);
  line(ctx, "#ffd23f", points, width, [2 * width, 2 * width]);
}

export const capacityColour = (capacity) => (capacity >= 0.75 ? GOOD : capacity >= 0.4 ? WARNING : BAD);

/** Its ten windows are its capacity: they go dark from the top. */
export function hospital(ctx, capacity, collapsed) {
  const wall = collapsed ? "#5a3a3e" : "#c5cfdf";
  box(ctx, wall, -0.5, -0.2, 1, 0.7);
  box(ctx, wall, -0.17, -0.48, 0.34, 0.3);
  cross(ctx, collapsed ? DARK : "#e0443a", 0, -0.32, 0.24);
  for (let pane = 0; pane < 10; pane++) {
    const [x, y] = [-0.44 + 0.18 * (pane % 5), pane < 5 ? 0.18 : -0.12];
    box(ctx, DARK, x, y, 0.16, 0.25);
    if (pane < Math.round(10 * capacity)) box(ctx, capacityColour(capacity), x + 0.025, y + 0.025, 0.11, 0.2);
  }
  if (collapsed) {
    line(ctx, BAD, [[-0.45, -0.4], [0.45, 0.45]], 0.09);
    line(ctx, BAD, [[0.45, -0.4], [-0.45, 0.45]], 0.09);
  }
}

export function road(ctx, from, to, width) {
  line(ctx, ROAD, [from, to], width);
  line(ctx, "#aab4c5", [from, to], width / 14, [width / 4, width / 4]);
}
