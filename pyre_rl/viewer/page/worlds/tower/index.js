// The tower's scene: Pyre's picture of the agent's floor, beside a plan of every floor.

import { gauge } from "../../gauge.js";
import { cell, gauges as pyreGauges, legendWith, onFloor, painterWith } from "../building/base.js";
import { drawBuilding, exit } from "../pyre/building.js";
import { EXIT, OBSTACLE, buildView } from "../pyre/view.js";
import { JAMMED_GATE, LIFT, STAIR_DOWN, STAIR_UP, gate, lift, stairsDown, stairsUp } from "./openings.js";
import { drawPlans } from "./plans.js";

export { controls } from "../building/base.js";

const SHARE_OF_PLANS = 0.22;
const known = (scene, seesAll) => (seesAll ? scene.all : scene.remembered);

/** From the steps spent on this floor, so that it is as the agent left it. */
function viewOf(frames, index, seesAll) {
  const past = frames.slice(0, index + 1);
  const isHere = ({ scene }) => scene.floor === frames[index].scene.floor;
  const here = past.filter(isHere);
  const view = buildView(here, here.length - 1, seesAll);
  // A floor has no pillars, and may have burnt before the agent first saw it.
  for (const place of view.cells) {
    if (place.kind === OBSTACLE) Object.assign(place, place.opening === JAMMED_GATE ? { rubble: false, scorch: 0 } : { rubble: true, scorch: 1 });
  }
  const sinceArrival = index - past.findLastIndex((frame) => !isHere(frame));
  return { ...view, trail: view.trail.slice(-sinceArrival) };
}

const ground = (ctx, view) => drawBuilding(ctx, view, undefined, gate);

function exits(ctx, view) {
  for (const place of view.cells.filter(({ kind }) => kind !== OBSTACLE)) {
    if (place.opening === STAIR_DOWN) stairsDown(ctx, place);
    else if (place.opening === STAIR_UP) stairsUp(ctx, place);
    else if (place.opening === LIFT) lift(ctx, place, known(view.scene, view.seesAll).broken);
    else if (place.kind === EXIT) exit(ctx, place);
  }
}

export function painter() {
  const floor = painterWith({ viewOf, ground, exits });
  const plans = new OffscreenCanvas(1, 1);

  function prepare({ width, height }, episode, index, seesAll, seconds) {
    const left = Math.ceil(width * (1 - SHARE_OF_PLANS));
    floor.prepare({ width: left, height }, episode, index, seesAll, seconds);
    const { scene, observation } = episode.frames[index];
    const ctx = Object.assign(plans, { width, height }).getContext("2d");
    ctx.reset();
    drawPlans(ctx, { left, width: width - left, height }, known(scene, seesAll).plans, scene.floor, observation.map_state);
  }

  function draw(ctx, seconds) {
    floor.draw(ctx, seconds);
    ctx.resetTransform();
    ctx.drawImage(plans, 0, 0);
  }

  return { ...floor, prepare, draw };
}

export const LEGEND = legendWith(
  {},
  onFloor("stairs down", (ctx) => stairsDown(ctx, cell)),
  onFloor("stairs up", (ctx) => stairsUp(ctx, cell)),
  onFloor("lift", (ctx) => lift(ctx, cell, false)),
  onFloor("broken lift", (ctx) => lift(ctx, cell, true)),
  onFloor("jammed gate", (ctx) => gate(ctx, cell)),
);

export const gauges = (observation) => [...pyreGauges(observation), gauge("floor", "Floor", String(observation.floor || "ground"))];
