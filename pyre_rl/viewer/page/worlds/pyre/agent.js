// The agent, its trail, and the probability of each next move.

import { DIRECTIONS, call } from "./actions.js";
import { TURN, disc, polygon } from "../../paint/brush.js";

const TRAIL_STEPS = 60;

export const healthColour = (health, alpha = 1) => `hsl(${1.5 * health * (health / 100) ** 0.5} 85% 58% / ${alpha})`;

export function drawTrail(ctx, trail, at) {
  const places = [...trail.slice(-TRAIL_STEPS - 1, -1), at];
  Object.assign(ctx, { lineWidth: 0.11, lineCap: "butt" });
  places.slice(1).forEach((to, index) => {
    const from = places[index];
    if (from.x === to.x && from.y === to.y) return;
    ctx.strokeStyle = `rgb(110 205 255 / ${0.8 - (0.68 * (places.length - index)) / TRAIL_STEPS})`;
    ctx.beginPath();
    ctx.moveTo(from.x, from.y);
    ctx.lineTo(to.x, to.y);
    ctx.stroke();
    disc(ctx, ctx.strokeStyle, from.x, from.y, 0.1);
  });
}

/** An arrow for each move, sized by its probability. The one taken is white. */
export function drawMoveArrows(ctx, { x, y }, move) {
  for (const [name, { dx, dy }] of Object.entries(DIRECTIONS)) {
    const taken = move.action.endsWith(call("move", name));
    const chance = move.decision?.probabilities?.[call("move", name)] ?? (taken ? 0.4 : 0);
    if (chance < 0.02 && !taken) continue;
    const size = 0.1 + 0.24 * Math.sqrt(chance);
    const corner = (along, across) => [x + dx * along + dy * across, y + dy * along + dx * across];
    polygon(ctx, taken ? "#fff" : "#9ad7ffb0", [corner(0.62, -size), corner(0.62 + 1.3 * size, 0), corner(0.62, size)]);
  }
}

export function drawAgent(ctx, { x, y }, health, time) {
  const colour = health > 0 ? healthColour(health) : "#8a8f99";
  if (health > 0) disc(ctx, healthColour(health, 0.2), x, y, 0.62 + 0.05 * Math.sin(time * (8 - health / 20)));
  disc(ctx, "#070a11", x, y, 0.5);
  Object.assign(ctx, { lineWidth: 0.08, lineCap: "round", strokeStyle: colour });
  ctx.beginPath();
  ctx.arc(x, y, 0.44, -TURN / 4, TURN * (health / 100 - 0.25));
  ctx.stroke();
  disc(ctx, colour, x, y, 0.34);
  disc(ctx, "#070a11", x, y - 0.1, 0.1);
  ctx.beginPath();
  ctx.ellipse(x, y + 0.2, 0.18, 0.16, 0, TURN / 2, 0);
  ctx.fill();
}
