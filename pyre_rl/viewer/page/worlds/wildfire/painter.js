// Puts the layers together. Untouched trees are drawn once for each size of canvas, and a step adds what has changed.

import { fitted, toCanvas, toCell } from "../../paint/fit.js";
import { drawGrid, drawRulers } from "./coordinates.js";
import { drawFlames, isAnimated, stampFlames } from "./flames.js";
import { GROUND, drawForest } from "./ground.js";
import { drawKey, drawLastAction, drawNextAction, drawOffer, drawWind } from "./marks.js";
import { buildView } from "./view.js";

const LEAST_ZOOM_WITH_GRID = 1.1;
// In CSS pixels.
const RULER_ROOM = 26;
const KEY_RADIUS = 6.5;
const SMALLEST_CELL_WITH_KEYS = 15;

export function painter() {
  const [forest, ground] = [new OffscreenCanvas(1, 1), new OffscreenCanvas(1, 1)];
  let view, fit, forestSize, clicked;
  /** The width of a CSS pixel, in cells. */
  let pixel;

  function layer(target, { width, height }) {
    const ctx = Object.assign(target, { width, height }).getContext("2d");
    ctx.reset();
    return ctx;
  }

  function prepareForest(canvas, zoom) {
    const density = canvas.width / canvas.clientWidth;
    const room = RULER_ROOM * density;
    const inside = { width: canvas.width - 1.5 * room, height: canvas.height - 1.5 * room };
    const [scale, , , , left, top] = fitted(inside, { right: view.width, bottom: view.height }, 0);
    fit = [scale, 0, 0, scale, left + Math.round(room), top + Math.round(0.8 * room)];
    pixel = density / zoom / scale;
    const ctx = layer(forest, canvas);
    ctx.setTransform(...fit);
    drawForest(ctx, view, scale);
    drawRulers(ctx, view, pixel);
    if (zoom > LEAST_ZOOM_WITH_GRID) drawGrid(ctx, view, pixel);
  }

  function prepare(canvas, episode, index) {
    view = buildView(episode, index);
    const zoom = canvas.getBoundingClientRect().width / canvas.clientWidth;
    const size = String([canvas.width, canvas.height, zoom.toFixed(2), view.width, view.height]);
    if (size !== forestSize) prepareForest(canvas, zoom);
    forestSize = size;
    const ctx = layer(ground, canvas);
    ctx.drawImage(forest, 0, 0);
    ctx.setTransform(...fit);
    for (const cell of view.changed) GROUND[cell.kind](ctx, cell);
    if (!isAnimated(view.burning)) stampFlames(ctx, view.burning, view.wind);
  }

  function draw(ctx, seconds) {
    const time = seconds ?? 0;
    ctx.reset();
    ctx.drawImage(ground, 0, 0);
    ctx.setTransform(...fit);
    drawWind(ctx, view, view.wind, time);
    if (isAnimated(view.burning)) drawFlames(ctx, view.burning, view.wind, time);
    for (const offer of view.offers) drawOffer(ctx, offer);
    if (view.last) drawLastAction(ctx, view.last);
    if (view.next) drawNextAction(ctx, view.next);
    if (!view.byHand || 1 / pixel < SMALLEST_CELL_WITH_KEYS) return;
    for (const offer of view.offers) drawKey(ctx, offer, Math.max(0.22, KEY_RADIUS * pixel));
  }

  /** A click waters a flame and cuts anything else. Shift takes the other tool. */
  function actionAt(canvasX, canvasY, { shiftKey }) {
    const [x, y] = toCell(fit, canvasX, canvasY);
    if (x < 0 || y < 0 || x >= view.width || y >= view.height) return null;
    clicked = { x, y };
    const burns = view.burning.some((cell) => cell.x === x && cell.y === y);
    return `${burns === shiftKey ? "break" : "water"}(x=${x}, y=${y})`;
  }

  /** The picture holds still after a click, so that the next one lands where it is aimed. */
  function focus() {
    const cell = view.next ?? view.last ?? view.firstFire;
    if (!cell || (cell.x === clicked?.x && cell.y === clicked.y)) return null;
    return toCanvas(fit, cell.x + 0.5, cell.y + 0.5);
  }

  return { prepare, draw, actionAt, focus };
}
