// The zones one above another, with the stocks beneath. `seconds` is null for a still picture.

import { at, clamp, sheet } from "../../paint/sketch.js";
import { drawCaptions, drawDelivery, drawStocks } from "./captions.js";
import { boat, bus, helicopter } from "./marks.js";
import { HELICOPTERS, SEATS, TEAMS, isMisaddressed, isReached, needsAccess, overdrawn, readOrder } from "./order.js";
import { drawRain, drawSky } from "./sky.js";
import { drawBarriers, drawHill, drawHouses, drawPeople, drawRoad, drawSkyline, roadLevel } from "./town.js";
import { drawStaff, drawWater, surfaceAt } from "./water.js";

const GAP = 4;
const RISE_SECONDS = 0.5;

/** A zone's measures. `crest` is the height of the highest water, `unit` scales the figures, and `type` the text. */
function plots(width, height, zones) {
  const type = clamp(Math.min(width / 42, height / zones / 9), 11, 15);
  const stocks = { width, height: type * 3.3, type };
  const each = (height - stocks.height) / zones - GAP;
  const ground = each - type * 1.6;
  const unit = Math.min(width / 350, ground / 98);
  const shared = { width, height: each, ground, crest: ground * 0.56, unit, type };
  const tops = Array.from({ length: zones }, (_, zone) => zone * (each + GAP));
  return { stocks, zones: tops.map((top, zone) => ({ ...shared, top, salt: 11 * zone })) };
}

/** What the move that led to this frame sent to each zone. */
function deliveries({ frames, moves }, index) {
  const before = frames[index - 1]?.scene;
  if (!before) return frames[index].scene.zones.map(() => []);
  const { action } = moves[index - 1];
  const order = readOrder(action, before);
  const isVoid = overdrawn(order, before).length > 0 || isMisaddressed(action, before);
  return before.zones.map((_, zone) =>
    order.flatMap((amounts, stock) => {
      const arrived = !isVoid && (!needsAccess(stock) || isReached(order, before, zone));
      return amounts[zone] ? { stock, amount: amounts[zone], arrived } : [];
    }),
  );
}

function drawVehicles(ctx, plot, sent, surface, time) {
  const { width, crest, unit } = plot;
  const came = (stock) => sent.some((each) => each.stock === stock && each.arrived);
  const bob = Math.sin(time * 2) * unit;
  if (came(TEAMS)) at(ctx, width * 0.46, surface - 3 * unit + bob / 2, 24 * unit, boat);
  if (came(HELICOPTERS)) {
    const spin = 0.4 + 0.6 * Math.abs(Math.cos(time * 14));
    at(ctx, width * 0.17, crest * 0.62 + bob, 38 * unit, () => helicopter(ctx, spin));
  } else if (came(SEATS)) {
    at(ctx, width * 0.185, roadLevel(plot) - 8 * unit, 26 * unit, bus);
  }
}

export function painter() {
  const backdrop = new OffscreenCanvas(1, 1);
  let scene, before, sent, layout, density, shown, steppedAt;

  function eachZone(ctx, paint) {
    layout.zones.forEach((plot, place) =>
      at(ctx, 0, plot.top, 1, () => {
        ctx.beginPath();
        ctx.rect(0, 0, plot.width, plot.height);
        ctx.clip();
        paint(plot, scene.zones[place], place);
      }),
    );
  }

  function prepare(canvas, episode, index, seesAll, seconds) {
    scene = episode.frames[index].scene;
    before = episode.frames[index - 1]?.scene ?? scene;
    sent = deliveries(episode, index);
    if (shown?.episode !== episode || shown.index !== index) {
      steppedAt = shown?.episode === episode && shown.index === index - 1 ? seconds : null;
    }
    shown = { episode, index };
    const { width, height } = sheet(canvas);
    density = canvas.width / width;
    layout = plots(width, height, scene.zones.length);

    Object.assign(backdrop, { width: canvas.width, height: canvas.height });
    const ctx = backdrop.getContext("2d");
    ctx.reset();
    ctx.scale(density, density);
    eachZone(ctx, (plot, zone) => {
      drawSky(ctx, plot, scene.weather);
      drawSkyline(ctx, plot);
      drawRoad(ctx, plot, zone.access);
      drawHouses(ctx, plot, surfaceAt(plot, zone.flood, scene.most_flood));
    });
    at(ctx, 0, height - layout.stocks.height, 1, () => drawStocks(ctx, scene.stocks, layout.stocks));
  }

  function draw(ctx, seconds) {
    const time = seconds ?? 0;
    const behind = seconds === null || steppedAt === null ? 0 : Math.max(0, 1 - (seconds - steppedAt) / RISE_SECONDS);
    ctx.reset();
    ctx.drawImage(backdrop, 0, 0);
    ctx.scale(density, density);
    eachZone(ctx, (plot, zone, place) => {
      const level = zone.flood + (before.zones[place].flood - zone.flood) * behind;
      const surface = surfaceAt(plot, level, scene.most_flood);
      drawWater(ctx, plot, surface, scene.weather, time);
      drawHill(ctx, plot);
      drawStaff(ctx, plot, scene);
      drawBarriers(ctx, plot, zone.control, scene.most_control);
      drawPeople(ctx, plot, zone);
      drawVehicles(ctx, plot, sent[place], surface, time);
      drawRain(ctx, plot, scene.weather, time);
      drawCaptions(ctx, plot, zone, scene);
      drawDelivery(ctx, plot, sent[place]);
    });
  }

  return { prepare, draw };
}
