// What there is to draw at one step.

import { windOf } from "../pyre/view.js";
import { BURNING, FUEL } from "./ground.js";

/** The cell of the forest that a move names, if there is one. */
function landing(move, { width, height }) {
  const named = /\(x=(\d+), y=(\d+)\)$/.exec(move?.action ?? "");
  const [x, y] = named?.slice(1).map(Number) ?? [];
  return x < width && y < height ? { x, y } : null;
}

export function buildView({ frames, moves }, index) {
  const { scene } = frames[index];
  const { width, height, offers } = scene;
  const changed = [];
  let end = 0;
  for (const [kind, length] of scene.runs) {
    end += length;
    if (kind === FUEL) continue;
    for (let place = end - length; place < end; place++) {
      changed.push({ x: place % width, y: Math.floor(place / width), place, kind });
    }
  }
  const burning = changed.filter((cell) => cell.kind === BURNING);
  return {
    ...{ width, height, offers, changed, burning },
    firstFire: index === 0 ? burning[0] : null,
    wind: windOf(scene.wind),
    last: landing(moves[index - 1], scene),
    byHand: !moves[index],
    next: landing(moves[index], scene),
  };
}
