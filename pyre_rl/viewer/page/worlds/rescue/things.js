// What stands in the rooms. Each is drawn in the cell at `x`, `y`.

import { TURN, box, disc, label, polygon, softSpot } from "../../paint/brush.js";

export const PERSON_COLOUR = "#ff87d7";
const DARK = "#070a11";
const CHAIN_COLOURS = ["#ffd166", "#6ecdff", "#c9a2ff", "#a6e86b"];
const heat = { hot: softSpot("255 70 30"), cold: softSpot("70 170 255") };
const halo = softSpot("255 135 215");

/** A door, its keycard, the card's cupboard and the cupboard's key share a number and a colour. */
export const chainColour = (chain) => CHAIN_COLOURS[chain] ?? "#c3cad6";

function rounded(ctx, colour, x, y, width, height, radius) {
  ctx.fillStyle = colour;
  ctx.beginPath();
  ctx.roundRect(x, y, width, height, radius);
  ctx.fill();
}

function ring(ctx, strokeStyle, lineWidth, x, y, radius) {
  Object.assign(ctx, { strokeStyle, lineWidth });
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, TURN);
  ctx.stroke();
}

function number(ctx, colour, chain, x, y) {
  if (chain !== null) label(ctx, colour, String(chain), x, y, chain > 9 ? 0.2 : 0.3);
}

export function padlock(ctx, { x, y, chain }) {
  ring(ctx, DARK, 0.13, x + 0.5, y + 0.38, 0.13);
  rounded(ctx, DARK, x + 0.24, y + 0.35, 0.52, 0.44, 0.08);
  ring(ctx, chainColour(chain), 0.06, x + 0.5, y + 0.38, 0.13);
  rounded(ctx, chainColour(chain), x + 0.275, y + 0.385, 0.45, 0.37, 0.05);
  number(ctx, DARK, chain, x + 0.5, y + 0.57);
}

export function key(ctx, { x, y, chain }) {
  const colour = chainColour(chain);
  ring(ctx, colour, 0.08, x + 0.28, y + 0.56, 0.12);
  box(ctx, colour, x + 0.4, y + 0.52, 0.46, 0.08);
  for (const tooth of [0.65, 0.78]) box(ctx, colour, x + tooth, y + 0.56, 0.08, 0.17);
  number(ctx, colour, chain, x + 0.64, y + 0.33);
}

function cupboard(ctx, { x, y }, inside) {
  box(ctx, "#0005", x + 0.14, y + 0.14, 0.82, 0.82);
  rounded(ctx, "#8a6244", x + 0.08, y + 0.07, 0.84, 0.84, 0.05);
  box(ctx, inside, x + 0.15, y + 0.14, 0.7, 0.68);
}

export function lockedCupboard(ctx, cell) {
  cupboard(ctx, cell, "#5f412b");
  box(ctx, "#2c1d12", cell.x + 0.485, cell.y + 0.14, 0.03, 0.68);
  padlock(ctx, cell);
}

export function emptyCupboard(ctx, cell) {
  cupboard(ctx, cell, "#1d140e");
  for (const shelf of [0.34, 0.58]) box(ctx, "#5f412b", cell.x + 0.15, cell.y + shelf, 0.7, 0.04);
}

export function fullCupboard(ctx, cell) {
  const { x, y, chain } = cell;
  emptyCupboard(ctx, cell);
  rounded(ctx, chainColour(chain), x + 0.21, y + 0.27, 0.58, 0.43, 0.06);
  box(ctx, DARK, x + 0.21, y + 0.32, 0.58, 0.05);
  number(ctx, DARK, chain, x + 0.5, y + 0.54);
}

/** A door's last temperature reading. */
export function reading(ctx, { x, y, reading: found }) {
  heat[found](ctx, x + 0.5, y + 0.5, 0.9, 0.45);
  rounded(ctx, found === "hot" ? "#d92b0c" : "#1565b8", x + 0.12, y + 0.72, 0.76, 0.25, 0.08);
  label(ctx, "#fff", found.toUpperCase(), x + 0.5, y + 0.845, 0.21);
}

function figure(ctx, colour, x, y, radius) {
  disc(ctx, DARK, x, y, radius * 1.14);
  disc(ctx, colour, x, y, radius);
  disc(ctx, DARK, x, y - 0.3 * radius, 0.3 * radius);
  ctx.beginPath();
  ctx.ellipse(x, y + 0.6 * radius, 0.53 * radius, 0.47 * radius, 0, TURN / 2, 0);
  ctx.fill();
}

export function person(ctx, { x, y }) {
  halo(ctx, x + 0.5, y + 0.5, 0.75, 0.4);
  figure(ctx, PERSON_COLOUR, x + 0.5, y + 0.5, 0.31);
}

/** Followers leave the map, so they are drawn at the agent's back. Here `x` and `y` are the agent's centre. */
export function followers(ctx, { x, y, angle }, count) {
  for (let follower = 0; follower < count; follower++) {
    const around = angle + TURN / 2 + 0.75 * (follower - (count - 1) / 2);
    figure(ctx, PERSON_COLOUR, x + 0.46 * Math.cos(around), y + 0.46 * Math.sin(around), 0.16);
  }
}

/** The agent, with a point on the side that it faces. */
export function rescuer(ctx, { x, y, angle }, alive) {
  const colour = alive ? "#3df58f" : "#8a8f99";
  const corner = (turn, reach) => [x + reach * Math.cos(angle + turn), y + reach * Math.sin(angle + turn)];
  polygon(ctx, DARK, [corner(0, 0.58), corner(0.95, 0.36), corner(-0.95, 0.36)]);
  polygon(ctx, "#fff", [corner(0, 0.52), corner(0.8, 0.32), corner(-0.8, 0.32)]);
  figure(ctx, colour, x, y, 0.3);
}
