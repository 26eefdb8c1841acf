// Drawing tools for the pictures that hold text. A unit is one CSS pixel, so that text keeps its size on a phone.

import { disc } from "./brush.js";

export const INK = "#e4e9f2";
export const SOFT = "#9aa7bd";
export const GOOD = "#5fdca0";
export const WARNING = "#ffc457";
export const BAD = "#ff6b5e";

const WIDEST_SHEET = 760;

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const count = (number) => number.toLocaleString("en");

const font = (size) => `600 ${size}px system-ui, sans-serif`;

/** A line of `[text, colour]` runs, shrunk to fit `room`. `align` is 0 (left) to 1 (right). Gives where it ends. */
export function write(ctx, runs, x, y, { size, room = Infinity, align = 0 }) {
  ctx.font = font(size);
  const natural = ctx.measureText(runs.map(([text]) => text).join("")).width;
  const width = Math.min(natural, room);
  Object.assign(ctx, { font: font((size * width) / natural), textAlign: "left", textBaseline: "middle" });
  let left = x - align * width;
  for (const [text, colour] of runs) {
    ctx.fillStyle = colour;
    ctx.fillText(text, left, y);
    left += ctx.measureText(text).width;
  }
  return left;
}

export function line(ctx, colour, points, width = 1, dashes = []) {
  Object.assign(ctx, { strokeStyle: colour, lineWidth: width });
  ctx.setLineDash(dashes);
  ctx.beginPath();
  for (const [x, y] of points) ctx.lineTo(x, y);
  ctx.stroke();
  ctx.setLineDash([]);
}

export function rounded(ctx, colour, x, y, width, height, radius) {
  ctx.fillStyle = colour;
  ctx.beginPath();
  ctx.roundRect(x, y, width, height, radius);
  ctx.fill();
}

export function fade(ctx, top, bottom, from, to) {
  const gradient = ctx.createLinearGradient(0, top, 0, bottom);
  gradient.addColorStop(0, from);
  gradient.addColorStop(1, to);
  return gradient;
}

/** Runs `paint` with the origin at (x, y), and `size` pixels to a unit. */
export function at(ctx, x, y, size, paint) {
  ctx.save();
  ctx.translate(x, y);
  ctx.scale(size, size);
  paint(ctx);
  ctx.restore();
}

/** A figure that stands on (x, y). */
export function person(ctx, colour, x, y, height) {
  const unit = height / 10;
  disc(ctx, colour, x, y - 8.4 * unit, 1.6 * unit);
  ctx.beginPath();
  ctx.roundRect(x - 2.1 * unit, y - 6.4 * unit, 4.2 * unit, 3.8 * unit, [1.6 * unit, 1.6 * unit, 0, 0]);
  ctx.rect(x - 1.4 * unit, y - 3 * unit, 1.15 * unit, 3 * unit);
  ctx.rect(x + 0.25 * unit, y - 3 * unit, 1.15 * unit, 3 * unit);
  ctx.fill();
}

export function cross(ctx, colour, x, y, size) {
  ctx.fillStyle = colour;
  ctx.fillRect(x - size / 2, y - size / 6, size, size / 3);
  ctx.fillRect(x - size / 6, y - size / 2, size / 3, size);
}

/** The picture's size in units. It ignores the zoom, which therefore magnifies the text too. */
export function sheet(canvas) {
  const width = Math.min(canvas.clientWidth, WIDEST_SHEET);
  return { width, height: (canvas.height * width) / canvas.width };
}

/** Legend entries, for a mark that is centred on the origin and for a person. */
export const markEntry = (label, mark) => ({ label, draw: (ctx) => at(ctx, 0.5, 0.5, 1, () => mark(ctx)) });
export const personEntry = (label, colour) => ({ label, draw: (ctx) => person(ctx, colour, 0.5, 0.95, 0.9) });
export const dashesEntry = (label, colour, ends) => ({ label, draw: (ctx) => line(ctx, colour, ends, 0.08, [0.2]) });
