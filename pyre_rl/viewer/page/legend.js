// What the picture's marks mean, each drawn by the code that draws it there.

import { element } from "./dom.js";
import { box } from "./paint/brush.js";

const PIXELS = 44;

function swatch({ colour, draw }) {
  const canvas = element("canvas.swatch", { width: PIXELS, height: PIXELS, ariaHidden: "true" });
  const ctx = canvas.getContext("2d");
  ctx.scale(PIXELS, PIXELS);
  if (colour) box(ctx, colour, 0, 0);
  draw?.(ctx);
  return canvas;
}

export const legendItems = (entries) => entries.map((entry) => element("li", swatch(entry), entry.label));
