// What stands still in a zone, from left to right: the road in, the barriers, the town, and the hill with its shelter.

import { box, disc, noise, polygon } from "../../paint/brush.js";
import { BAD, GOOD, WARNING, at, fade, line, person, rounded } from "../../paint/sketch.js";
import { SAND, noEntry, roadblock, shelter } from "./marks.js";

// Shares of the width.
const [ROAD_END, WALL_END, TOWN_END, HILL_TOP] = [0.17, 0.235, 0.69, 0.75];
const HOUSES = 5;
const FIGURES = 20;
const FIGURES_PER_HOUSE = FIGURES / HOUSES;
const WALLS = ["#55607a", "#6b5a62", "#4b6472", "#6d6657", "#5a5673"];

/** The height of the road's surface, which is just above the highest water. */
export const roadLevel = ({ crest, unit }) => crest - 3 * unit;

function houses({ width, crest, ground, unit, salt }) {
  const lot = ((TOWN_END - WALL_END) * width) / HOUSES;
  const tallest = Math.min(crest * 0.26, (ground - crest) * 0.4);
  return Array.from({ length: HOUSES }, (_, house) => ({
    left: WALL_END * width + (house + 0.12) * lot,
    span: lot * 0.86,
    top: crest - 4 * unit - noise(house, salt) * tallest,
  }));
}

export function drawSkyline(ctx, { width, crest, ground, unit, salt }) {
  const lot = 17 * unit;
  for (let place = 0; place * lot < width * HILL_TOP; place++) {
    const top = crest * (1.05 - 0.42 * noise(place, salt + 3));
    const left = place * lot;
    box(ctx, "#131b2ca0", left, top, lot - unit, ground - top);
    const gable = [[left, top], [left + lot / 2, top - 6 * unit], [left + lot - unit, top]];
    if (noise(place, salt + 4) < 0.5) polygon(ctx, "#131b2ca0", gable);
  }
}

/** The lights are out below the water. */
export function drawHouses(ctx, plot, surface) {
  const { ground, unit, salt } = plot;
  houses(plot).forEach(({ left, span, top }, house) => {
    box(ctx, WALLS[(house + salt) % WALLS.length], left, top, span, ground - top);
    box(ctx, "#00000030", left + span * 0.88, top, span * 0.12, ground - top);
    box(ctx, "#9aa7bd", left - unit, top, span + 2 * unit, 1.6 * unit);
    for (let y = top + 5 * unit, pane = 0; y < ground - 16 * unit; y += 10 * unit) {
      for (const share of [0.12, 0.38, 0.64]) {
        const lit = y + 5 * unit < surface && noise(pane++, salt + house) < 0.7;
        box(ctx, lit ? "#ffd98a" : "#1b2334", left + span * share, y, span * 0.16, 5 * unit);
      }
    }
    rounded(ctx, "#1b2334", left + span * 0.34, ground - 9 * unit, span * 0.24, 9 * unit, [3 * unit, 3 * unit, 0, 0]);
  });
}

export function drawRoad(ctx, plot, access) {
  const { width, ground, unit } = plot;
  const [end, deck] = [ROAD_END * width, roadLevel(plot)];
  for (const share of [0.25, 0.85]) box(ctx, "#3d475c", end * share - 2 * unit, deck, 4 * unit, ground - deck);
  const span = (from, to) => {
    line(ctx, "#78849b", [from, to].map(([x, y]) => [x, y + 1.5 * unit]), 3 * unit);
    line(ctx, access === "open" ? GOOD : "#aab4c5", [from, to], unit);
  };
  if (access === "air_only") {
    span([0, deck], [end * 0.35, deck]);
    span([end * 0.42, deck + 22 * unit], [end * 0.85, deck]);
    at(ctx, end * 0.2, deck - 5.5 * unit, 17 * unit, noEntry);
    return;
  }
  span([0, deck], [(WALL_END + 0.012) * width, deck]);
  if (access === "road_blocked") at(ctx, end * 0.6, deck - 6 * unit, 19 * unit, roadblock);
}

/** A course of sandbags for each point of control. */
export function drawBarriers(ctx, { width, crest, ground, unit }, control, most) {
  const [left, span] = [ROAD_END * width, (WALL_END - ROAD_END) * width];
  const course = (ground - crest - 2 * unit) / most;
  const layers = Math.max(1, Math.round(course / (7 * unit)));
  const bag = course / layers;
  for (let layer = 0; layer < control * layers; layer++) {
    const cuts = layer % 2 ? [0, 0.3, 0.7, 1] : [0, 0.5, 1];
    cuts.slice(1).forEach((cut, place) => {
      const [x, y] = [left + cuts[place] * span, ground - (layer + 1) * bag];
      rounded(ctx, SAND, x, y, (cut - cuts[place]) * span - 1, bag - 1, 2.5 * unit);
    });
  }
}

export function drawHill(ctx, { width, crest, ground, unit }) {
  const top = crest - 4 * unit;
  ctx.fillStyle = fade(ctx, top, ground, "#2c5a44", "#14261f");
  ctx.beginPath();
  ctx.moveTo(TOWN_END * width, ground);
  ctx.bezierCurveTo(width * 0.73, ground - 8 * unit, width * 0.71, top, width * 0.79, top);
  ctx.lineTo(width, top);
  ctx.lineTo(width, ground);
  ctx.fill();
  for (const [share, size] of [[0.795, 6], [0.975, 8]]) {
    box(ctx, "#3a2f27", width * share - unit, top - size * unit, 2 * unit, size * unit);
    disc(ctx, "#24523d", width * share, top - 1.5 * size * unit, size * unit);
  }
  at(ctx, width * 0.885, top - 11 * unit, 40 * unit, shelter);
}

/** A group has a figure if anyone is in it, and every figure only if everyone is. */
function figures(some, all) {
  if (some <= 0 || some >= all) return some <= 0 ? 0 : FIGURES;
  return Math.max(1, Math.min(FIGURES - 1, Math.round((FIGURES * some) / all)));
}

export function drawPeople(ctx, plot, { people, sheltered, injured }) {
  const { width, crest, unit } = plot;
  const [onRoofs, hurt, roofs] = [FIGURES - figures(sheltered, people), figures(injured, people), houses(plot)];
  for (let figure = 0; figure < FIGURES; figure++) {
    if (figure < onRoofs) {
      const { left, span, top } = roofs[figure % HOUSES];
      const x = left + (span * (Math.floor(figure / HOUSES) + 0.5)) / FIGURES_PER_HOUSE;
      person(ctx, figure < hurt ? BAD : WARNING, x, top, 12 * unit);
    } else {
      const place = FIGURES - 1 - figure;
      const [x, y] = [width * (0.775 + 0.0225 * (place % 10)), crest + (11 + 13 * Math.floor(place / 10)) * unit];
      person(ctx, figure < hurt ? BAD : GOOD, x, y, 12 * unit);
    }
  }
}
