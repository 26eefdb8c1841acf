// What there is to draw at one step.

import { windOf } from "../pyre/view.js";
import { BURNING } from "./ground.js";

/** The cell of the forest that a move names, if there is one. */
function landing(move, { width, height }) {
  const named = /\(x=(\d+), y=(\d+)\)$/.exec(move?.action ?? "");
  const [x, y] = named?.slice(1).map(Number) ?? [];
  return x < width && y < height ? { x, y } : null;
}

/** Runs of equal cells, cut at the end of each line. */
function stripsOf({ runs, width }) {
  const strips = [];
  let place = 0;
  for (const [kind, count] of runs) {
    for (const end = place + count; place < end; place += strips.at(-1).length) {
      const x = place % width;
      strips.push({ kind, x, y: Math.floor(place / width), length: Math.min(width - x, end - place) });
    }
  }
  return strips;
}

export function buildView({ frames, moves }, index) {
  const { scene } = frames[index];
  const { width, height, offers } = scene;
  const strips = stripsOf(scene);
  const cellsOf = ({ x, y, length }) => Array.from({ length }, (_, i) => ({ x: x + i, y, place: y * width + x + i }));
  const burning = strips.filter(({ kind }) => kind === BURNING).flatMap(cellsOf);
  return {
    ...{ width, height, offers, strips, burning },
    firstFire: index === 0 ? burning[0] : null,
    wind: windOf(scene.wind),
    last: landing(moves[index - 1], scene),
    byHand: !moves[index],
    next: landing(moves[index], scene),
  };
}
