// The agent, the way that it came, and the moves that it is weighing.

import { DIRECTIONS, call } from "./actions.js";
import { TURN, disc, polygon } from "./brush.js";

const TRAIL_STEPS = 60;

export const healthColour = (health, alpha = 1) => `hsl(${1.5 * health * (health / 100) ** 0.5} 85% 58% / ${alpha})`;

export function drawTrail(pen, trail, at) {
  const places = [...trail.slice(-TRAIL_STEPS - 1, -1), at];
  Object.assign(pen, { lineWidth: 0.11, lineCap: "butt" });
  places.slice(1).forEach((to, index) => {
    const from = places[index];
    if (from.x === to.x && from.y === to.y) return;
    pen.strokeStyle = `rgb(110 205 255 / ${0.8 - (0.68 * (places.length - index)) / TRAIL_STEPS})`;
    pen.beginPath();
    pen.moveTo(from.x, from.y);
    pen.lineTo(to.x, to.y);
    pen.stroke();
    disc(pen, pen.strokeStyle, from.x, from.y, 0.1);
  });
}

/** An arrow for each move, as large as it is likely. The one taken is white. */
export function drawIntent(pen, { x, y }, move) {
  for (const [name, { dx, dy }] of Object.entries(DIRECTIONS)) {
    const taken = move.action === call("move", name);
    const chance = move.decision?.probabilities?.[call("move", name)] ?? (taken ? 0.4 : 0);
    if (chance < 0.02 && !taken) continue;
    const size = 0.1 + 0.24 * Math.sqrt(chance);
    const corner = (along, across) => [x + dx * along + dy * across, y + dy * along + dx * across];
    polygon(pen, taken ? "#fff" : "#9ad7ffb0", [corner(0.62, -size), corner(0.62 + 1.3 * size, 0), corner(0.62, size)]);
  }
}

export function drawAgent(pen, { x, y }, health, time) {
  const colour = health > 0 ? healthColour(health) : "#8a8f99";
  if (health > 0) disc(pen, healthColour(health, 0.2), x, y, 0.62 + 0.05 * Math.sin(time * (8 - health / 20)));
  disc(pen, "#070a11", x, y, 0.5);
  Object.assign(pen, { lineWidth: 0.08, lineCap: "round", strokeStyle: colour });
  pen.beginPath();
  pen.arc(x, y, 0.44, -TURN / 4, TURN * (health / 100 - 0.25));
  pen.stroke();
  disc(pen, colour, x, y, 0.34);
  disc(pen, "#070a11", x, y - 0.1, 0.1);
  pen.beginPath();
  pen.ellipse(x, y + 0.2, 0.18, 0.16, 0, TURN / 2, 0);
  pen.fill();
}
