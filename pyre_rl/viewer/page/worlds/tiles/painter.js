// Paints a world's picture: square tiles, each with a character or two on it.

import { box, label } from "../../paint/brush.js";
import { fitted } from "../../paint/fit.js";

/** A picture with fewer tiles each way gets a margin, and not giant tiles. */
const FEWEST_TILES = 8;

export function drawTile(ctx, [glyph, colour, background], x, y) {
  box(ctx, background, x, y);
  label(ctx, colour, glyph.trim(), x + 0.5, y + 0.5, glyph.trim().length > 1 ? 0.55 : 0.72);
}

export function painter() {
  let picture;

  function prepare(canvas, episode, index) {
    picture = episode.frames[index].picture;
  }

  function draw(ctx) {
    // Nothing here moves, so a picture is drawn once, on the canvas that the scene has just cleared.
    if (!picture) return;
    const { palette, rows } = picture;
    picture = null;
    const columns = Math.max(0, ...rows.map((row) => row.length));
    const margin = Math.max(0.3, (FEWEST_TILES - Math.max(columns, rows.length)) / 2);
    ctx.setTransform(...fitted(ctx.canvas, { right: columns, bottom: rows.length }, margin));
    rows.forEach((row, y) => row.forEach((tile, x) => drawTile(ctx, palette[tile], x, y)));
  }

  return { prepare, draw };
}
