// Puts the layers together. `prepare` runs once per step, and `draw` once per frame.

import { box } from "../../paint/brush.js";
import { fitted, toCanvas, toCell } from "../../paint/fit.js";
import { drawGrid, drawRulers } from "./coordinates.js";
import { drawFlames, isAnimated, stampFlames } from "./flames.js";
import { groundPatterns } from "./ground.js";
import { drawKey, drawLastAction, drawNextAction, drawOffer, drawWind } from "./marks.js";
import { buildView } from "./view.js";

const LEAST_ZOOM_WITH_GRID = 1.1;
// In CSS pixels.
const RULER_ROOM = 26;
const KEY_RADIUS = 6.5;
const SMALLEST_CELL_WITH_KEYS = 14;
const onPhone = matchMedia("(max-width: 600px)");

/** Leaves room for the rulers. */
function fitForest({ width, height, clientWidth }, view) {
  const room = (RULER_ROOM * width) / clientWidth;
  const inside = { width: width - 1.5 * room, height: height - 1.3 * room };
  const [scale, , , , left, top] = fitted(inside, { right: view.width, bottom: view.height }, 0);
  return [scale, 0, 0, scale, left + Math.round(room), top + Math.round(0.7 * room)];
}

export function painter() {
  const ground = new OffscreenCanvas(1, 1);
  let view, fit, patterns, clicked;
  /** The width of a CSS pixel, in cells. */
  let pixel;

  function prepare(canvas, episode, index) {
    const [scaleBefore, shownWidth] = [fit?.[0], canvas.getBoundingClientRect().width];
    view = buildView(episode, index);
    fit = fitForest(canvas, view);
    const [scale] = fit;
    pixel = canvas.width / shownWidth / scale;
    if (scale !== scaleBefore) patterns = groundPatterns(scale);

    const ctx = Object.assign(ground, { width: canvas.width, height: canvas.height }).getContext("2d");
    ctx.reset();
    ctx.setTransform(...fit);
    for (const { kind, x, y, length } of view.strips) box(ctx, patterns[kind], x, y, length, 1);
    if (!isAnimated(view.burning)) stampFlames(ctx, view.burning, view.wind, scale);
    drawRulers(ctx, view, pixel);
    if (shownWidth / canvas.clientWidth > LEAST_ZOOM_WITH_GRID) drawGrid(ctx, view, pixel);
  }

  function draw(ctx, seconds) {
    const time = seconds ?? 0;
    ctx.reset();
    ctx.drawImage(ground, 0, 0);
    ctx.setTransform(...fit);
    drawWind(ctx, view, pixel, time);
    if (isAnimated(view.burning)) drawFlames(ctx, view.burning, view.wind, time);
    for (const offer of view.offers) drawOffer(ctx, offer, pixel);
    if (view.last) drawLastAction(ctx, view.last, pixel);
    if (view.next) drawNextAction(ctx, view.next, pixel);
    if (!view.byHand || onPhone.matches || 1 / pixel < SMALLEST_CELL_WITH_KEYS) return;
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
