// Puts the layers together. `prepare` runs once per step, and `draw` once per frame; `seconds` is null for a still picture.

import { drawFire, drawSmoke } from "../../paint/fire.js";
import { fitted, toCanvas } from "../../paint/fit.js";
import { drawAgent, drawMoveArrows, drawTrail } from "./agent.js";
import { drawBuilding, drawExits } from "./building.js";
import { drawFog } from "./fog.js";
import { buildView } from "./view.js";

const MOVE_SECONDS = 0.14;

/** A world made of Pyre's parts replaces some of these. Each is called with a context and the view; the last three also with the time. */
const LAYERS = { ground: drawBuilding, exits: drawExits, haze: drawSmoke, hazard: drawFire, marks: () => {} };

export function painter({ viewOf = buildView, ...changes } = {}) {
  const layers = { ...LAYERS, ...changes };
  const ground = new OffscreenCanvas(1, 1);
  let view, move, fit, shown, movedAt;

  function prepare({ width, height }, episode, index, seesAll, seconds) {
    view = viewOf(episode.frames, index, seesAll);
    move = episode.moves[index];
    if (shown?.episode !== episode || shown.index !== index) {
      movedAt = shown?.episode === episode && shown.index === index - 1 ? seconds : null;
    }
    shown = { episode, index };

    // With all in view, the solid ground around a generated building is cropped away.
    const span = (axis, whole) => {
      const places = view.cells.map((cell) => cell[axis]);
      return seesAll ? [Math.min(...places), Math.max(...places) + 1] : [0, whole];
    };
    const [[left, right], [top, bottom]] = [span("x", view.width), span("y", view.height)];
    fit = fitted({ width, height }, { left, top, right, bottom });

    Object.assign(ground, { width, height });
    const ctx = ground.getContext("2d");
    ctx.reset();
    ctx.setTransform(...fit);
    layers.ground(ctx, view);
    drawFog(ctx, view, seesAll);
    layers.exits(ctx, view);
  }

  function draw(ctx, seconds) {
    const time = seconds ?? 0;
    const [from, to] = [view.trail.at(-2) ?? view.trail[0], view.trail.at(-1)];
    const behind = seconds === null || movedAt === null ? 0 : Math.max(0, 1 - (seconds - movedAt) / MOVE_SECONDS) ** 2;
    const at = { x: to.x + (from.x - to.x) * behind, y: to.y + (from.y - to.y) * behind };
    ctx.reset();
    ctx.drawImage(ground, 0, 0);
    ctx.setTransform(...fit);
    layers.haze(ctx, view, time);
    drawTrail(ctx, view.trail, at);
    layers.hazard(ctx, view, time);
    layers.marks(ctx, view, time);
    if (move) drawMoveArrows(ctx, at, move);
    drawAgent(ctx, at, view.health, time);
  }

  const focus = () => toCanvas(fit, view.trail.at(-1).x, view.trail.at(-1).y);

  return { prepare, draw, focus, cellSize: () => fit[0] };
}
