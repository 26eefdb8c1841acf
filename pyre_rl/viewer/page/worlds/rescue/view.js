// What there is to draw at one step, in the shape that Pyre's building, fog and fire take.

import { TURN } from "../../paint/brush.js";
import * as pyre from "../pyre/view.js";

export const [WALL, LOCKED_DOOR, CLOSED_DOOR, OPEN_DOOR] = [5, 10, 20, 22];
export const [LOCKED_CUPBOARD, EMPTY_CUPBOARD, FULL_CUPBOARD] = [30, 40, 50];
export const [KEY, PERSON, EXIT, FIRE, UNKNOWN] = [60, 70, 80, 90, 255];

export const KINDS = {
  [WALL]: pyre.WALL,
  [LOCKED_DOOR]: pyre.CLOSED_DOOR,
  [CLOSED_DOOR]: pyre.CLOSED_DOOR,
  [OPEN_DOOR]: pyre.OPEN_DOOR,
  [EXIT]: pyre.EXIT,
};
export const CALM = { x: 0, y: 0 };
const FIRE_STRENGTH = 0.6;

/** Of a list of `[x, y, value]`. */
const find = (list, x, y) => list.find((entry) => entry[0] === x && entry[1] === y);

export const cellOf = (tile, x, y, place) => ({
  ...{ x, y, place, tile },
  kind: KINDS[tile] ?? pyre.FLOOR,
  fire: tile === FIRE ? FIRE_STRENGTH : 0,
  scorch: tile === FIRE ? FIRE_STRENGTH : 0,
});

export function buildView(frames, index, seesAll) {
  const { scene } = frames[index];
  const { tiles, chains } = seesAll ? scene.true : scene.remembered;
  const [width, height] = [tiles[0].length, tiles.length];
  const known = (tile, x, y) => ({
    ...cellOf(tile, x, y, y * width + x),
    chain: find(chains, x, y)?.[2] ?? null,
    reading: KINDS[tile] === pyre.CLOSED_DOOR && find(scene.readings, x, y)?.[2],
    inSight: Boolean(find(scene.in_sight, x, y)),
  });
  const rows = tiles.map((row, y) => row.map((tile, x) => (tile === UNKNOWN ? undefined : known(tile, x, y))));
  const at = (x, y) => rows[y]?.[x];
  // The site is mostly solid. Only the walls that face something are drawn.
  const faces = ({ x, y }) => pyre.AROUND.some(([dx, dy]) => (at(x + dx, y + dy)?.tile ?? WALL) !== WALL);
  const cells = rows.flat().filter((cell) => cell && (cell.tile !== WALL || faces(cell)));
  const trail = frames.slice(0, index + 1).map(({ scene: { at: [x, y], heading } }) => {
    return { x: x + 0.5, y: y + 0.5, angle: ((heading - 1) * TURN) / 4 };
  });
  const path = trail.filter(({ x, y }, step) => x !== trail[step - 1]?.x || y !== trail[step - 1].y);
  const alive = at(...scene.at).tile !== FIRE;
  return { width, height, cells, at, trail, path, alive, following: scene.following, wind: CALM, doors: {} };
}
