// Paints a world's picture: square tiles, each with a character or two on it.

const MARGIN = 0.3;
const LARGEST_TILE = 56;

export function painter() {
  let picture;

  function prepare(canvas, episode, index) {
    picture = episode.frames[index].picture;
  }

  function draw(ctx) {
    // Nothing here moves, so a picture is drawn once, on the canvas that the scene has just cleared.
    if (!picture) return;
    const [{ palette, rows }, { width, height, clientWidth }] = [picture, ctx.canvas];
    picture = null;
    const columns = Math.max(0, ...rows.map((row) => row.length));
    const fits = Math.min(width / (columns + 2 * MARGIN), height / (rows.length + 2 * MARGIN), (LARGEST_TILE * width) / clientWidth);
    const size = Math.max(1, Math.floor(fits));
    ctx.translate(Math.round((width - size * columns) / 2), Math.round((height - size * rows.length) / 2));
    const font = `${size * 0.75}px ${getComputedStyle(ctx.canvas).getPropertyValue("--mono")}`;
    Object.assign(ctx, { font, textAlign: "center", textBaseline: "middle" });
    rows.forEach((row, y) =>
      row.forEach((tile, x) => {
        const [glyph, colour, background] = palette[tile];
        ctx.fillStyle = background;
        ctx.fillRect(x * size, y * size, size, size);
        ctx.fillStyle = colour;
        ctx.fillText(glyph.trim(), (x + 0.5) * size, (y + 0.54) * size, size);
      }),
    );
  }

  return { prepare, draw };
}
