// The weather over a zone.

import { box, disc, noise, softSpot } from "../../paint/brush.js";
import { fade, line } from "../../paint/sketch.js";

const SKIES = {
  clear: { top: "#0d1c3a", low: "#3a5b8c", clouds: 0, drops: 0, slant: 0 },
  heavy_rain: { top: "#111826", low: "#33425a", clouds: 0.25, drops: 1, slant: 0.15 },
  storm: { top: "#0c0d1a", low: "#332f52", clouds: 0.35, drops: 2, slant: 0.5 },
};
const AREA_PER_DROP = 1500;
const cloud = softSpot("125 138 170");
const glow = softSpot("215 228 255");

export function drawSky(ctx, { width, ground, crest, unit, salt }, weather) {
  const sky = SKIES[weather];
  box(ctx, fade(ctx, 0, ground, sky.top, sky.low), 0, 0, width, ground);
  if (weather === "clear") {
    for (let star = 0; star < 40; star++) {
      disc(ctx, "#dfe8ff88", noise(star, salt) * width, (0.35 + 0.65 * noise(star, salt + 9)) * crest, 0.8);
    }
    glow(ctx, width * 0.72, crest * 0.68, 24 * unit, 0.3);
    disc(ctx, "#eef2ff", width * 0.72, crest * 0.68, 5 * unit);
    return;
  }
  for (let puff = 0; puff < 16; puff++) {
    const radius = (24 + 26 * noise(puff, salt + 2)) * unit;
    cloud(ctx, (puff / 15) * width, noise(puff, salt + 1) * crest * 0.45, radius, sky.clouds);
  }
  if (weather === "storm") {
    const x = width * (0.27 + 0.4 * noise(salt, 4));
    const bolt = [0, -5, 3, -6, 1, -9].map((shift, part) => [x + shift * unit, crest * (0.3 + 0.15 * part)]);
    glow(ctx, x, crest * 0.5, 44 * unit, 0.22);
    line(ctx, "#e9ecffbb", bolt, 0.9 * unit);
  }
}

export function drawRain(ctx, { width, ground, unit, salt }, weather, time) {
  const { drops, slant } = SKIES[weather];
  const length = 8 * unit;
  Object.assign(ctx, { strokeStyle: "#b5d2ff40", lineWidth: 1 });
  ctx.beginPath();
  for (let drop = 0; drop < (drops * width * ground) / AREA_PER_DROP; drop++) {
    const y = (noise(drop, salt + 5) * ground + time * 260) % ground;
    const x = (noise(drop, salt + 6) * width + slant * (ground - y)) % width;
    ctx.moveTo(x, y);
    ctx.lineTo(x - slant * length, y + length);
  }
  ctx.stroke();
}
