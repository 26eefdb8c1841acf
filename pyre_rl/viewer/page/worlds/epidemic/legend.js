// The marks of the epidemic's picture.

import { box, disc } from "../../paint/brush.js";
import { BAD, GOOD, dashesEntry, markEntry, personEntry } from "../../paint/sketch.js";
import * as marks from "./marks.js";

const UPRIGHT = [[0.5, 0], [0.5, 1]];

function spread(ctx) {
  marks.road(ctx, [-0.5, 0], [0.5, 0], 0.8);
  disc(ctx, marks.INFECTED, 0.1, 0.2, 0.14);
}

function buildings(ctx) {
  box(ctx, "#55668a", -0.42, 0, 0.38, 0.45);
  box(ctx, "#55668a", 0.04, -0.45, 0.38, 0.9);
}

const LAGGING = [
  personEntry("ill, not yet reported (See all)", marks.UNREPORTED),
  personEntry("well since the report (See all)", marks.RECOVERED),
];

export const LEGEND = ({ scene }) => [
  personEntry("healthy", marks.HEALTHY),
  personEntry(scene.lag ? "reported ill" : "ill", marks.INFECTED),
  ...(scene.lag ? LAGGING : []),
  dashesEntry("contained below", GOOD, UPRIGHT),
  dashesEntry("hospital drains above", BAD, UPRIGHT),
  markEntry("hospital (lit: capacity)", (ctx) => marks.hospital(ctx, 0.8, false)),
  markEntry("collapsed", (ctx) => marks.hospital(ctx, 0, true)),
  markEntry("restricted", (ctx) => marks.tape(ctx, [[-0.5, 0], [0.5, 0]], 0.16)),
  markEntry("aid today", marks.ambulance),
  markEntry("tested lately", marks.flask),
  markEntry("spread to a neighbour", spread),
  markEntry("taller: denser", buildings),
];
