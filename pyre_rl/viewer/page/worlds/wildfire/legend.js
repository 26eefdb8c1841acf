// The marks of the forest's picture.

import { drawFlames } from "./flames.js";
import { ASH, BURNING, DAMP, FIREBREAK, FUEL, GROUND } from "./ground.js";
import { drawGust, drawKey, drawLastAction, drawNextAction, drawOffer } from "./marks.js";

const PIXEL = 1 / 20;
const cell = { x: 0, y: 0, place: 0 };
const ground = (label, kind) => ({ label, draw: (ctx) => GROUND[kind](ctx, cell) });
const mark = (label, draw) => ({ label, colour: "#14241c", draw });

function burning(ctx) {
  GROUND[BURNING](ctx, cell);
  drawFlames(ctx, [cell], { x: 0, y: 0 }, 0);
}

export const LEGEND = [
  ground("tree (fuel)", FUEL),
  { label: "burning", draw: burning },
  ground("burnt", ASH),
  ground("damp, for a while", DAMP),
  ground("firebreak", FIREBREAK),
  mark("wind", (ctx) => drawGust(ctx, 0.9, 0.5, { x: 1, y: 0 }, 1.6, 1)),
  mark("offered: water", (ctx) => drawOffer(ctx, { ...cell, tool: "water" }, PIXEL)),
  mark("offered: cut", (ctx) => drawOffer(ctx, { ...cell, tool: "break" }, PIXEL)),
  mark("its key", (ctx) => drawKey(ctx, { x: 0, y: 0.65, tool: "break", key: "w", side: 0 }, 0.4)),
  mark("last action", (ctx) => drawLastAction(ctx, cell, PIXEL)),
  mark("a policy's next", (ctx) => drawNextAction(ctx, cell, PIXEL)),
];
