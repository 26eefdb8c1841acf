// The line of districts, which winds to fit the canvas, and the roads between neighbours.

import { disc } from "../../paint/brush.js";
import { at, clamp, sheet } from "../../paint/sketch.js";
import { drawDistrict } from "./district.js";
import { INFECTED, road } from "./marks.js";

const MARGIN = 6;
const BEST_SHAPE = 1.45;
const TALLEST_SHAPE = 0.85;
const CARRIERS = 3;

/** The grid whose plots are largest. Every other row runs backwards, so that neighbours always touch. */
function plots(width, height, count) {
  const gap = clamp(Math.min(width, height) / 22, 13, 30);
  const grids = [1, 2, 3, 4, 6].filter((columns) => count % columns === 0).map((columns) => {
    const share = (whole, parts) => (whole - 2 * MARGIN - gap * (parts - 1)) / parts;
    const across = share(width, columns);
    return { columns, width: across, height: Math.min(share(height, count / columns), across / TALLEST_SHAPE) };
  });
  const size = (grid) => Math.min(grid.width, grid.height * BEST_SHAPE);
  const grid = grids.reduce((best, other) => (size(other) > size(best) ? other : best));
  const top = (height + gap - (grid.height + gap) * (count / grid.columns)) / 2;
  return Array.from({ length: count }, (_, place) => {
    const [row, along] = [Math.floor(place / grid.columns), place % grid.columns];
    const column = row % 2 ? grid.columns - 1 - along : along;
    const [x, y] = [MARGIN + column * (grid.width + gap), top + row * (grid.height + gap)];
    return { ...grid, x, y, gap, type: clamp(size(grid) / 19, 11, 16) };
  });
}

/** The ends of the road from one plot's edge to the next one's. */
function link(from, to) {
  const [across, down] = [Math.sign(to.x - from.x), Math.sign(to.y - from.y)];
  const start = [from.x + ((1 + across) * from.width) / 2, from.y + ((1 + down) * from.height) / 2];
  return [start, [start[0] + across * from.gap, start[1] + down * from.gap]];
}

/** Infection crosses each road both ways, whatever is restricted. */
function drawCarriers(ctx, [start, end], side, infection, gap, time) {
  const carriers = Math.ceil(CARRIERS * infection);
  const [across, down] = [end[0] - start[0], end[1] - start[1]];
  for (let carrier = 0; carrier < carriers; carrier++) {
    const gone = (time * 0.4 + (carrier + 0.5) / carriers) % 1;
    const along = side > 0 ? gone : 1 - gone;
    const [x, y] = [start[0] + across * along + down * side * 0.3, start[1] + down * along + across * side * 0.3];
    disc(ctx, INFECTED, x, y, gap / 10);
  }
}

export function painter() {
  const city = new OffscreenCanvas(1, 1);
  let links, infections, gap, density;

  function prepare(canvas, episode, index, seesAll) {
    const { scene, ending } = episode.frames[index];
    const showsTruth = seesAll || ending !== "running";
    const { width, height } = sheet(canvas);
    density = canvas.width / width;
    const layout = plots(width, height, scene.districts.length);
    gap = layout[0].gap;
    links = layout.slice(1).map((plot, place) => link(layout[place], plot));
    infections = scene.districts.map((district) => (showsTruth ? district.infection : district.reported));

    Object.assign(city, { width: canvas.width, height: canvas.height });
    const ctx = city.getContext("2d");
    ctx.reset();
    ctx.scale(density, density);
    for (const ends of links) road(ctx, ...ends, gap * 1.2);
    layout.forEach((plot, place) =>
      at(ctx, plot.x, plot.y, 1, () => drawDistrict(ctx, plot, scene.districts[place], scene, showsTruth)),
    );
  }

  function draw(ctx, seconds) {
    ctx.reset();
    ctx.drawImage(city, 0, 0);
    ctx.scale(density, density);
    links.forEach((ends, place) => {
      drawCarriers(ctx, ends, 1, infections[place], gap, seconds ?? 0);
      drawCarriers(ctx, ends, -1, infections[place + 1], gap, seconds ?? 0);
    });
  }

  return { prepare, draw };
}
