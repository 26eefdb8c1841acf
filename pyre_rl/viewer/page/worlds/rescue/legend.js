// The marks of the rescue's picture.

import { box } from "../../paint/brush.js";
import { drawFire } from "../../paint/fire.js";
import { exit } from "../pyre/building.js";
import { followers, rescuer } from "./things.js";
import { drawTile } from "./tiles.js";
import * as tiles from "./view.js";

const NOTHING_AROUND = { at: () => undefined };
const alone = (tile) => ({ ...tiles.cellOf(tile, 0, 0, 0), chain: 0 });
const onFloor = (label, draw) => ({ label, colour: "#3a455a", draw });
const tile = (label, code, more) => onFloor(label, (ctx) => drawTile(ctx, { ...alone(code), ...more }, NOTHING_AROUND));

function follower(ctx) {
  ctx.scale(1.6, 1.6);
  followers(ctx, { x: 0.77, y: 0.31, angle: 0 }, 1);
}

export const LEGEND = [
  onFloor("you, facing the arrow", (ctx) => rescuer(ctx, { x: 0.4, y: 0.5, angle: 0 }, true)),
  tile("person", tiles.PERSON),
  onFloor("follower", follower),
  onFloor("exit", (ctx) => exit(ctx, alone(tiles.EXIT))),
  onFloor("fire", (ctx) => drawFire(ctx, { cells: [alone(tiles.FIRE)], wind: tiles.CALM }, 0)),
  tile("door", tiles.CLOSED_DOOR),
  tile("open", tiles.OPEN_DOOR),
  tile("hot: fire beyond", tiles.CLOSED_DOOR, { reading: "hot" }),
  tile("cold", tiles.CLOSED_DOOR, { reading: "cold" }),
  tile("door needs keycard 0", tiles.LOCKED_DOOR),
  tile("cupboard with keycard 0", tiles.FULL_CUPBOARD),
  tile("cupboard needs key 0", tiles.LOCKED_CUPBOARD),
  tile("empty", tiles.EMPTY_CUPBOARD),
  tile("key 0", tiles.KEY),
  tile("no number: fits no lock", tiles.KEY, { chain: null }),
  onFloor("path", (ctx) => box(ctx, "#6ecdffcc", 0, 0.44, 1, 0.12)),
  { label: "wall", colour: "#66728a" },
  onFloor("in sight"),
  { label: "out of sight", colour: "#242b39" },
  { label: "never seen", colour: "#070a11" },
];
