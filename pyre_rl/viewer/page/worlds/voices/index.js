// The scene of the building that talks: Pyre's, with its signs and people, and what the agent is told.

import { element } from "../../dom.js";
import { TURN, box, disc, label } from "../../paint/brush.js";
import { cell, gauges as pyreGauges, legendWith, onFloor, painterWith } from "../building/base.js";
import { drawBuilding } from "../pyre/building.js";

export { controls } from "../building/base.js";
export const STYLE = true;

/** In a corner, to leave a door's number and the trail in view. */
const sign = (face, ink) => (ctx, { x, y }) => {
  box(ctx, "#070a11", x + 0.5, y + 0.02, 0.48, 0.38);
  box(ctx, face, x + 0.53, y + 0.05, 0.42, 0.32);
  for (const [down, length] of [[0.12, 0.3], [0.24, 0.2]]) box(ctx, ink, x + 0.59, y + down, length, 0.06);
};

const person = (colour, cry) => (ctx, { x, y }) => {
  disc(ctx, colour, x + 0.5, y + 0.34, 0.15);
  ctx.beginPath();
  ctx.ellipse(x + 0.5, y + 0.82, 0.26, 0.3, 0, TURN / 2, 0);
  ctx.fill();
  label(ctx, colour, cry, x + 0.82, y + 0.28, 0.45);
};

/** By the simulator's code for a source, less one. */
const SOURCES = [
  ["sign", sign("#e8f1ff", "#1d4f91")],
  ["old sign", sign("#9c8b66", "#5c4f33")],
  ["calm person", person("#b9a6ff", "")],
  ["frightened person", person("#ff8fc0", "!")],
];

function ground(ctx, view) {
  drawBuilding(ctx, view);
  for (const place of view.cells) SOURCES[place.source - 1]?.[1](ctx, place);
}

export const painter = () => painterWith({ ground });
export const LEGEND = legendWith({}, ...SOURCES.map(([name, draw]) => onFloor(name, (ctx) => draw(ctx, cell))));
export const gauges = (observation, { scene }) => [...pyreGauges(observation), element("p.said", scene.said)];
