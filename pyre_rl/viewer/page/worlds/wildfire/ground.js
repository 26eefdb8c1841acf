// The cells of the forest, without their flames. Each drawing stays inside its cell.

import { TURN, box, disc, noise, polygon } from "../../paint/brush.js";

export const [ASH, FUEL, BURNING, FIREBREAK, DAMP] = [0, 1, 2, 3, 4];

const PATCH_SIDE = 6;
const GREEN = { hue: 142, colour: 42, light: 25 };
const WET = { hue: 196, colour: 70, light: 58 };
const CHARRED = { hue: 14, colour: 45, light: 11 };

/** A conifer of three tiers, lit from the left. */
function tree(ctx, { x, y, place }, { hue, colour, light }) {
  const vary = (salt) => noise(place, salt) - 0.5;
  const [middle, foot, size] = [x + 0.5 + 0.18 * vary(1), y + 0.9 + 0.08 * vary(2), 0.9 + 0.2 * vary(3)];
  const paint = (lighter) => `hsl(${hue + 26 * vary(4)} ${colour}% ${light + 7 * vary(5) + lighter}%)`;
  box(ctx, "#33251a", middle - 0.04, foot - 0.16, 0.08, 0.16);
  for (const tier of [0, 1, 2]) {
    const [base, half] = [foot - size * (0.12 + 0.19 * tier), size * (0.33 - 0.07 * tier)];
    const tip = [middle, base - size * (0.42 - 0.04 * tier)];
    polygon(ctx, paint(2 * tier - 5), [tip, [middle - half, base], [middle + half, base]]);
    polygon(ctx, paint(2 * tier + 2), [tip, [middle - half, base], [middle - 0.02, base]]);
  }
}

function fuel(ctx, cell) {
  const { x, y, place } = cell;
  box(ctx, `hsl(150 27% ${9 + 2 * ((x + y) % 2) + noise(place, 0)}%)`, x, y);
  tree(ctx, cell, GREEN);
}

function burning(ctx, cell) {
  box(ctx, "#6b1d0a", cell.x, cell.y);
  tree(ctx, cell, CHARRED);
}

function ash(ctx, { x, y, place }) {
  box(ctx, `hsl(25 4% ${24 + 4 * noise(place, 0)}%)`, x, y);
  for (let flake = 0; flake < 6; flake++) {
    const along = (salt) => 0.12 + 0.76 * noise(place, 10 * flake + salt);
    disc(ctx, flake ? "#8d888350" : "#e8591a", x + along(1), y + along(2), flake ? 0.06 : 0.025);
  }
  const stump = x + 0.4 + 0.2 * noise(place, 7);
  polygon(ctx, "#0e0c0c", [[stump - 0.08, y + 0.84], [stump, y + 0.2], [stump + 0.08, y + 0.84]]);
  polygon(ctx, "#0e0c0c", [[stump, y + 0.62], [stump + 0.22, y + 0.36], [stump, y + 0.52]]);
}

function firebreak(ctx, { x, y, place }) {
  box(ctx, `hsl(35 40% ${44 + 4 * noise(place, 0)}%)`, x, y);
  for (const furrow of [0.14, 0.44, 0.74]) {
    box(ctx, "#5c4020", x, y + furrow, 1, 0.09);
    box(ctx, "#d2ae72", x, y + furrow + 0.09, 1, 0.04);
  }
}

function damp(ctx, cell) {
  box(ctx, "#12508f", cell.x, cell.y);
  Object.assign(ctx, { strokeStyle: "#8fd4ff90", lineWidth: 0.035 });
  for (const radius of [0.26, 0.43]) {
    ctx.beginPath();
    ctx.ellipse(cell.x + 0.5, cell.y + 0.78, radius, 0.4 * radius, 0, 0, TURN);
    ctx.stroke();
  }
  tree(ctx, cell, WET);
}

/** By the kind of cell. */
export const GROUND = [ash, fuel, burning, firebreak, damp];

/** A fill for each kind of cell: a patch that repeats, so that a large forest costs little more than a small one. */
export const groundPatterns = (scale) =>
  GROUND.map((draw) => {
    const ctx = new OffscreenCanvas(PATCH_SIDE * scale, PATCH_SIDE * scale).getContext("2d");
    ctx.scale(scale, scale);
    for (let place = 0; place < PATCH_SIDE ** 2; place++) {
      draw(ctx, { x: place % PATCH_SIDE, y: Math.floor(place / PATCH_SIDE), place });
    }
    const pattern = ctx.createPattern(ctx.canvas, "repeat");
    pattern.setTransform(new DOMMatrix().scale(1 / scale));
    return pattern;
  });
