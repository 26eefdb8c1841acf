// Open ground inside a fence, for the worlds that are played outdoors.

import { box } from "../../paint/brush.js";
import { drawBuilding } from "../pyre/building.js";

const RAIL = 0.09;

export function fence(ctx, x, y, width, height) {
  box(ctx, "#b09468", x, y, width, height);
  box(ctx, "#6b5636", x + width / 2 - RAIL, y + height / 2 - RAIL, 2 * RAIL, 2 * RAIL);
}

/** A `ground` layer with this floor and these obstacles. */
export const fieldOf = (drawFloor, drawObstacle) => (ctx, view) => {
  drawBuilding(ctx, view, drawFloor, drawObstacle);
  for (const { x, y } of view.cells) {
    if (x === 0) fence(ctx, x, y, RAIL, 1);
    if (y === 0) fence(ctx, x, y, 1, RAIL);
    if (x === view.width - 1) fence(ctx, x + 1 - RAIL, y, RAIL, 1);
    if (y === view.height - 1) fence(ctx, x, y + 1 - RAIL, 1, RAIL);
  }
};

/** Changes to Pyre's legend. */
export const OUTDOORS = {
  "exit on fire": null,
  "closed door": null,
  "open door": null,
  wall: { label: "fence", colour: "#2b323e", draw: (ctx) => fence(ctx, 0, 0.45, 1, RAIL) },
};
