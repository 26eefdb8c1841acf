// What is drawn over the forest: where actions land, and the wind.

import { keyCap } from "../../controls.js";
import { disc, label, noise } from "../../paint/brush.js";

export const TOOL_COLOURS = { water: "#6ecdff", break: "#ffd166" };
const OUTWARD = [[0, -1], [1, 0], [0, 1], [-1, 0]];
const GUSTS = 16;
const GUST_PIXELS = 36;

/** `thickness` is in CSS pixels, each `pixel` cells wide. */
function outline(ctx, colour, { x, y }, thickness, pixel) {
  const line = thickness * pixel;
  for (const [strokeStyle, lineWidth] of [["#070a11b0", line + 1.5 * pixel], [colour, line]]) {
    Object.assign(ctx, { strokeStyle, lineWidth });
    ctx.beginPath();
    ctx.roundRect(x + 0.04, y + 0.04, 0.92, 0.92, 0.14);
    ctx.stroke();
  }
}

/** The cell that an offered action would land on. */
export const drawOffer = (ctx, offer, pixel) => outline(ctx, TOOL_COLOURS[offer.tool], offer, 1.8, pixel);

/** An offer's key, as a badge of this `radius` on the side of the cell that it stands for. */
export function drawKey(ctx, { x, y, tool, key, side }, radius) {
  const [[dx, dy], reach] = [OUTWARD[side], 0.25 + radius];
  const centre = [x + 0.5 + dx * reach, y + 0.5 + dy * reach];
  disc(ctx, "#070a11", ...centre, 1.15 * radius);
  disc(ctx, TOOL_COLOURS[tool], ...centre, radius);
  label(ctx, "#070a11", keyCap(key).textContent, ...centre, 1.45 * radius);
}

export function drawLastAction(ctx, cell, pixel) {
  ctx.setLineDash([0.16, 0.12]);
  outline(ctx, "#fff", cell, 2, pixel);
  ctx.setLineDash([]);
}

/** In a replay, the cell that the policy is about to act on. */
export const drawNextAction = (ctx, cell, pixel) => outline(ctx, "#fff", cell, 3, pixel);

export function drawGust(ctx, x, y, wind, length, alpha) {
  const [dx, dy] = [wind.x * length, wind.y * length];
  const barb = (side) => [x - 0.16 * dx + 0.09 * side * dy, y - 0.16 * dy - 0.09 * side * dx];
  Object.assign(ctx, { strokeStyle: `rgb(215 232 255 / ${alpha})`, lineWidth: 0.035 * length, lineCap: "round" });
  ctx.beginPath();
  for (const end of [[x - dx, y - dy], barb(1), barb(-1)]) {
    ctx.moveTo(x, y);
    ctx.lineTo(...end);
  }
  ctx.stroke();
}

/** Arrows that drift with the wind, each from its own part of the forest. */
export function drawWind(ctx, { width, height, wind }, pixel, time) {
  if (!wind.x && !wind.y) return;
  const [length, across] = [Math.min(GUST_PIXELS * pixel, Math.min(width, height) / 12), Math.sqrt(GUSTS)];
  const spread = (share, whole) => 1.5 * length + (share / across) * (whole - 3 * length);
  for (let gust = 0; gust < GUSTS; gust++) {
    const age = (0.3 * time + noise(gust, 0)) % 1;
    const x = spread((gust % across) + noise(gust, 1), width) + wind.x * length * (2 * age - 0.5);
    const y = spread(Math.floor(gust / across) + noise(gust, 2), height) + wind.y * length * (2 * age - 0.5);
    drawGust(ctx, x, y, wind, length, 0.5 * Math.sin(Math.PI * age));
  }
}
