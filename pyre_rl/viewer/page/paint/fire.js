// Flames, embers and smoke. Each is a function of the time alone, so there are no particles to keep.

import { TURN, disc, softSpot, noise } from "./brush.js";

const glow = softSpot("255 96 20");
const puff = softSpot("176 176 182");
const BURNING = 0.3;

/** From the outside in: its size, and its colours from root to tip. */
const LAYERS = [
  [1, "#d92b0ccc", "#f0480ee6", "#c81e0a55"],
  [0.72, "#ff7a14", "#ff9420", "#ff6a1088"],
  [0.42, "#fff6c8", "#ffdc5e", "#ffb52e99"],
];

const fraction = (number) => number - Math.floor(number);

/** A tongue with its root at the origin and a height of 1, whose tip leans by `bend`. */
function tongue(ctx, width, bend, curl) {
  ctx.beginPath();
  ctx.moveTo(0, 0.07);
  ctx.bezierCurveTo(-width * 1.5, 0.02, -width * 0.9 + bend * 0.15, -0.38, bend * 0.35 - width * 0.3 + curl, -0.62);
  ctx.quadraticCurveTo(bend * 0.55 + curl, -0.8, bend, -1);
  ctx.bezierCurveTo(bend * 0.6 + width * 0.7 + curl, -0.62, width * 1.9 + bend * 0.2, -0.1, 0, 0.07);
  ctx.fill();
}

function flames(ctx, { x, y, place, fire }, wind, time, paints) {
  const roots = fire < BURNING ? [[0.5, 0.7, 1]] : [[0.24, 0.62, 0.72], [0.76, 0.68, 0.78], [0.5, 0.88, 1]];
  LAYERS.forEach(([size], layer) => {
    ctx.fillStyle = paints[layer];
    roots.forEach(([dx, dy, share], root) => {
      const phase = time * (5 + 3 * noise(place, root)) + TURN * noise(place, root + 3);
      const flicker = 1 + 0.13 * Math.sin(phase) + 0.07 * Math.sin(2.3 * phase + layer);
      // Seen from above and a little to the south, a wind to the north stretches a flame and one to the south shortens it.
      const height = size * share * (0.45 + 0.9 * fire) * flicker * (0.85 + 0.3 * noise(place, root + 6)) * (1 - 0.2 * wind.y);
      ctx.save();
      ctx.translate(x + dx + 0.2 * (noise(place, root + 9) - 0.5), y + dy + 0.16 * (noise(place, root + 12) - 0.5));
      ctx.scale(height, height);
      tongue(ctx, 0.25 * (1 + 0.25 * wind.y), 0.6 * wind.x + 0.14 * Math.sin(0.7 * phase), 0.07 * Math.sin(1.3 * phase));
      ctx.restore();
    });
  });
}

function embers(ctx, { x, y, place, fire }, wind, time) {
  for (let ember = 0; ember < 3 * fire; ember++) {
    const clock = time * (0.35 + 0.3 * noise(place, 30 + ember)) + noise(place, 40 + ember);
    const [age, chance] = [fraction(clock), noise(place + 977 * ember, Math.floor(clock))];
    const px = x + chance + 2.4 * wind.x * age ** 1.4 + 0.15 * Math.sin(9 * age + TURN * chance);
    const py = y + 0.3 - 0.9 * age + 2.4 * wind.y * age ** 1.4;
    glow(ctx, px, py, 0.16, 0.7 * (1 - age));
    disc(ctx, `hsl(${48 - 32 * age} 100% ${78 - 22 * age}% / ${1 - age * age})`, px, py, 0.042 - 0.02 * age);
  }
}

export function drawSmoke(ctx, { cells, wind }, time) {
  for (const { x, y, place, smoke, rubble } of cells) {
    if (smoke < 0.03) continue;
    for (const half of [0, 0.5]) {
      const clock = 0.2 * time + noise(place, 50) + half;
      const [age, born] = [fraction(clock), 4 * Math.floor(clock) + 4 * half];
      const px = x + 0.15 + 0.7 * noise(place, born) + 0.8 * wind.x * (age - 0.4);
      const py = y + 0.15 + 0.7 * noise(place, born + 1) + (0.8 * wind.y - 0.2) * (age - 0.4);
      // Thinner over rubble, which keeps its smoke for ever and would be hidden.
      puff(ctx, px, py, 0.7 + 0.6 * age, smoke ** 0.7 * (rubble ? 0.1 : 0.55) * Math.sin(Math.PI * age));
    }
  }
}

export function drawFire(ctx, { cells, wind }, time) {
  const alight = cells.filter((cell) => cell.fire > 0);
  const paints = LAYERS.map(([, ...colours]) => {
    const paint = ctx.createLinearGradient(0, 0, 0, -1);
    colours.forEach((colour, stop) => paint.addColorStop(stop / 2, colour));
    return paint;
  });
  ctx.globalCompositeOperation = "lighter";
  for (const { x, y, place, fire } of alight) {
    glow(ctx, x + 0.5, y + 0.5, 1.1 + 1.1 * fire, (0.13 + 0.07 * fire) * (1 + 0.2 * Math.sin(6 * time + TURN * noise(place, 60))));
  }
  ctx.globalCompositeOperation = "source-over";
  for (const cell of alight) flames(ctx, cell, wind, time, paints);
  ctx.globalCompositeOperation = "lighter";
  for (const cell of alight) embers(ctx, cell, wind, time);
  ctx.globalCompositeOperation = "source-over";
}
