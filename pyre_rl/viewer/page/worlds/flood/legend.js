// The marks of the flood's picture.

import { box } from "../../paint/brush.js";
import { BAD, GOOD, WARNING, dashesEntry, markEntry, personEntry } from "../../paint/sketch.js";
import * as marks from "./marks.js";

function lost(ctx) {
  marks.kit(ctx);
  box(ctx, BAD, -0.5, -0.02, 1, 0.1);
}

function staff(ctx) {
  [BAD, "#e4e9f270", "#e4e9f2", "#e4e9f270"].forEach((colour, band) => box(ctx, colour, 0.1, band / 4, 0.2, 0.25));
}

export const LEGEND = ({ scene }) => [
  personEntry("at risk (a figure is 5%)", WARNING),
  personEntry("sheltered", GOOD),
  personEntry("injured", BAD),
  { label: "water and its gauge", colour: marks.WATER, draw: staff },
  dashesEntry(`injures from level ${scene.harmful_flood}`, BAD, [[0, 0.5], [1, 0.5]]),
  markEntry("shelter", marks.shelter),
  markEntry("road blocked", marks.roadblock),
  markEntry("air only", marks.noEntry),
  ...scene.stocks.map(({ name }, stock) => markEntry(name, marks.STOCK_MARKS[stock])),
  markEntry("did not arrive", lost),
];
