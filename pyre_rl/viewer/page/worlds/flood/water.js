// The water, and the staff that measures it.

import { box } from "../../paint/brush.js";
import { BAD, fade, line } from "../../paint/sketch.js";

export const surfaceAt = ({ ground, crest }, level, most) => ground - ((ground - crest) * level) / most;

export function drawWater(ctx, { width, ground, unit }, surface, weather, time) {
  const swell = (weather === "storm" ? 1.5 : 0.8) * unit;
  const wave = (speed, length) =>
    Array.from({ length: 81 }, (_, step) => {
      const x = (step / 80) * width;
      return [x, surface + swell * Math.sin(x / (length * unit) + time * speed)];
    });
  const front = wave(1.6, 6);
  for (const [points, top, low] of [[wave(-1.1, 9), "#2f86d638", "#0b2c5a38"], [front, "#2f86d690", "#0a2650d0"]]) {
    ctx.fillStyle = fade(ctx, surface, ground, top, low);
    ctx.beginPath();
    for (const [x, y] of [[0, ground], ...points, [width, ground]]) ctx.lineTo(x, y);
    ctx.fill();
  }
  line(ctx, "#a9dcff", front, 1.2);
}

export function drawStaff(ctx, plot, { most_flood: most, harmful_flood: harmful }) {
  const { width, ground, crest, unit } = plot;
  const step = (ground - crest) / most;
  for (let level = 1; level <= most; level++) {
    const colour = level >= harmful ? BAD : "#e4e9f2";
    box(ctx, level % 2 ? `${colour}70` : colour, 3, ground - level * step, 3 * unit, step);
  }
  const y = surfaceAt(plot, harmful, most);
  line(ctx, `${BAD}c0`, [[3, y], [width * 0.73, y]], 1, [4, 4]);
}
