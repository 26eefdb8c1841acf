// The marks of the building's picture.

import { box } from "../../paint/brush.js";
import { drawFire, drawSmoke } from "../../paint/fire.js";
import { drawAgent } from "./agent.js";
import { door, exit, rubble } from "./building.js";
import { CLOSED_DOOR, OPEN_DOOR } from "./view.js";

const FLOOR_COLOUR = "#2b323e";
export const cell = { x: 0, y: 0, place: 0 };
export const alone = (more) => ({ cells: [{ ...cell, ...more }], wind: { x: 0, y: 0 }, at: () => undefined });
export const onFloor = (label, draw) => ({ label, colour: FLOOR_COLOUR, draw });

export const LEGEND = [
  onFloor("agent, ringed by health", (ctx) => drawAgent(ctx, { x: 0.5, y: 0.5 }, 100, 0)),
  onFloor("exit", (ctx) => exit(ctx, { ...cell, fire: 0 })),
  onFloor("exit on fire", (ctx) => exit(ctx, { ...cell, fire: 1 })),
  onFloor("closed door", (ctx) => door(ctx, alone(), { ...cell, kind: CLOSED_DOOR }, "door_1")),
  onFloor("open door", (ctx) => door(ctx, alone(), { ...cell, kind: OPEN_DOOR }, "door_1")),
  onFloor("fire", (ctx) => drawFire(ctx, alone({ fire: 0.5 }), 0)),
  onFloor("smoke", (ctx) => drawSmoke(ctx, alone({ smoke: 1 }), 0)),
  { label: "wall", colour: "#66728a" },
  onFloor("rubble", (ctx) => rubble(ctx, { ...cell, scorch: 1 })),
  onFloor("trail", (ctx) => box(ctx, "#6ecdffcc", 0, 0.44, 1, 0.12)),
];
