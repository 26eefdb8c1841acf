// The words on the picture: each zone's figures, what the last order brought it, and the stocks.

import { box } from "../../paint/brush.js";
import { BAD, GOOD, INK, SOFT, WARNING, at, count, rounded, write } from "../../paint/sketch.js";
import { SAND, STOCK_MARKS } from "./marks.js";

/** Kept free for the zoom button. */
const CORNER = 42;
const ACCESS = {
  open: ["road open", GOOD],
  road_blocked: ["road blocked", WARNING],
  air_only: ["air only", BAD],
};

export function drawCaptions(ctx, { width, height, ground, type }, zone, scene) {
  const half = { size: type, room: (width - CORNER) / 2 - 6 };
  const water = zone.flood >= scene.harmful_flood ? BAD : "#8fd0ff";
  write(ctx, [[`Zone ${zone.name}  `, INK], ACCESS[zone.access]], 8, type, half);
  const defences = [
    [`water ${zone.flood}/${scene.most_flood}  `, water],
    [`barriers ${zone.control}/${scene.most_control}`, SAND],
  ];
  write(ctx, defences, width - CORNER, type, { ...half, align: 1 });

  box(ctx, "#111724", 0, ground, width, height - ground);
  const people = [
    [`${count(zone.people - zone.sheltered)} at risk   `, WARNING],
    [`${count(zone.sheltered)} sheltered   `, GOOD],
    [`${count(zone.injured)} injured`, BAD],
  ];
  write(ctx, people, width / 2, (ground + height) / 2 + 1, { size: type, room: width - 16, align: 0.5 });
}

/** `sent` has a `{stock, amount, arrived}` for each thing that the last order sent to the zone. */
export function drawDelivery(ctx, { width, ground, type }, sent) {
  if (!sent.length) return;
  const slots = sent.map(({ amount }) => type * (2.2 + 0.7 * String(amount).length));
  const span = slots.reduce((sum, slot) => sum + slot, type * 3.6);
  const y = ground - type * 1.05;
  let x = (width - span) / 2;
  rounded(ctx, "#070a11d8", x, y - type * 0.8, span, type * 1.6, type * 0.8);
  write(ctx, [["sent", SOFT]], x + type * 0.6, y, { size: type * 0.95 });
  x += type * 3.4;
  sent.forEach(({ stock, amount, arrived }, place) => {
    at(ctx, x + type * 0.75, y, type * 1.5, STOCK_MARKS[stock]);
    write(ctx, [[String(amount), arrived ? INK : BAD]], x + type * 1.7, y, { size: type });
    if (!arrived) box(ctx, BAD, x, y - 1, slots[place] - type * 0.4, 1.5);
    x += slots[place];
  });
}

export function drawStocks(ctx, stocks, { width, height, type }) {
  const slot = width / stocks.length;
  stocks.forEach(({ name, held }, stock) => {
    const x = (stock + 0.5) * slot;
    ctx.globalAlpha = held ? 1 : 0.45;
    at(ctx, x - type * 1.05, height * 0.34, type * 1.7, STOCK_MARKS[stock]);
    write(ctx, [[String(held), INK]], x + 1, height * 0.36, { size: type * 1.1, room: slot / 2 - 2 });
    write(ctx, [[name, SOFT]], x, height * 0.76, { size: type * 0.85, room: slot - 2, align: 0.5 });
  });
  ctx.globalAlpha = 1;
}
