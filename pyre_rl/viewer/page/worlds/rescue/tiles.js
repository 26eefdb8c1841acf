// Draws what is on a tile, over its floor.

import { door } from "../pyre/building.js";
import * as things from "./things.js";
import * as tiles from "./view.js";

const plainDoor = (ctx, cell, view) => door(ctx, view, cell, "");

function lockedDoor(ctx, cell, view) {
  plainDoor(ctx, cell, view);
  things.padlock(ctx, cell);
}

const DRAWINGS = {
  [tiles.LOCKED_DOOR]: lockedDoor,
  [tiles.CLOSED_DOOR]: plainDoor,
  [tiles.OPEN_DOOR]: plainDoor,
  [tiles.LOCKED_CUPBOARD]: things.lockedCupboard,
  [tiles.EMPTY_CUPBOARD]: things.emptyCupboard,
  [tiles.FULL_CUPBOARD]: things.fullCupboard,
  [tiles.KEY]: things.key,
  [tiles.PERSON]: things.person,
};

export function drawTile(ctx, cell, view) {
  DRAWINGS[cell.tile]?.(ctx, cell, view);
  if (cell.reading) things.reading(ctx, cell);
}
