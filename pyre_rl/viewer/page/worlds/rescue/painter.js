// Puts the layers together, on Pyre's walls, fog and fire.

import { drawFire } from "../../paint/fire.js";
import { fitted, toCanvas } from "../../paint/fit.js";
import { drawTrail } from "../pyre/agent.js";
import { drawBuilding, drawExits } from "../pyre/building.js";
import { drawFog } from "../pyre/fog.js";
import { followers, rescuer } from "./things.js";
import { drawTile } from "./tiles.js";
import { buildView } from "./view.js";

const MOVE_SECONDS = 0.14;
const FEWEST_CELLS_ACROSS = 7;
const REMEMBERED_ALPHA = 0.6;

/** The box round what is drawn, so that the picture grows as the building is explored. */
function bounds({ cells }) {
  const span = (axis) => {
    const places = cells.map((cell) => cell[axis]);
    const [from, to] = [Math.min(...places), Math.max(...places) + 1];
    const padding = Math.max(0, FEWEST_CELLS_ACROSS - (to - from)) / 2;
    return [from - padding, to + padding];
  };
  const [[left, right], [top, bottom]] = [span("x"), span("y")];
  return { left, top, right, bottom };
}

/** The pose that is this share of the way back from `to` to `from`, turning the short way. */
function between(from, to, behind) {
  const turn = Math.asin(Math.sin(from.angle - to.angle));
  return { x: to.x + (from.x - to.x) * behind, y: to.y + (from.y - to.y) * behind, angle: to.angle + turn * behind };
}

export function painter() {
  const ground = new OffscreenCanvas(1, 1);
  let view, fit, shown, movedAt;

  function prepare({ width, height }, episode, index, seesAll, seconds) {
    view = buildView(episode.frames, index, seesAll);
    if (shown?.episode !== episode || shown.index !== index) {
      movedAt = shown?.episode === episode && shown.index === index - 1 ? seconds : null;
    }
    shown = { episode, index };
    fit = fitted({ width, height }, bounds(view), 0.3);

    const ctx = Object.assign(ground, { width, height }).getContext("2d");
    ctx.reset();
    ctx.setTransform(...fit);
    drawBuilding(ctx, view);
    drawFog(ctx, view, seesAll);
    drawExits(ctx, view);
    drawTrail(ctx, view.path, view.path.at(-1));
    // Over the fog, so that the number on a remembered lock can still be read.
    for (const cell of view.cells) {
      ctx.globalAlpha = cell.inSight || seesAll ? 1 : REMEMBERED_ALPHA;
      drawTile(ctx, cell, view);
    }
  }

  function draw(ctx, seconds) {
    const still = seconds === null || movedAt === null;
    const behind = still ? 0 : Math.max(0, 1 - (seconds - movedAt) / MOVE_SECONDS) ** 2;
    const pose = between(view.trail.at(-2) ?? view.trail[0], view.trail.at(-1), behind);
    ctx.reset();
    ctx.drawImage(ground, 0, 0);
    ctx.setTransform(...fit);
    drawFire(ctx, view, seconds ?? 0);
    followers(ctx, pose, view.following);
    rescuer(ctx, pose, view.alive);
  }

  const focus = () => toCanvas(fit, view.trail.at(-1).x, view.trail.at(-1).y);

  return { prepare, draw, focus };
}
