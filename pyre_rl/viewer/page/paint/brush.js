// Small tools for drawing. Throughout, a unit is one cell.

export const TURN = 2 * Math.PI;

/** A hash of two integers to a number from 0 to 1. It is repeatable, so that nothing jumps between steps. */
export function noise(place, salt) {
  let bits = Math.imul(place + 1, 0x9e3779b1) ^ Math.imul(salt + 1, 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 15), 0x2c1b3c6d);
  bits = Math.imul(bits ^ (bits >>> 12), 0x297a2d39);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

export function box(ctx, colour, x, y, width = 1, height = 1) {
  ctx.fillStyle = colour;
  ctx.fillRect(x, y, width, height);
}

export function disc(ctx, colour, x, y, radius) {
  ctx.fillStyle = colour;
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, TURN);
  ctx.fill();
}

export function polygon(ctx, colour, corners) {
  ctx.fillStyle = colour;
  ctx.beginPath();
  for (const [x, y] of corners) ctx.lineTo(x, y);
  ctx.fill();
}

export function label(ctx, colour, text, x, y, size) {
  ctx.save();
  ctx.translate(x, y);
  // Browsers round fonts that are under a pixel high.
  ctx.scale(size / 20, size / 20);
  Object.assign(ctx, { font: "700 20px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", fillStyle: colour });
  ctx.fillText(text, 0, 1);
  ctx.restore();
}

/** Gives a function that stamps a soft spot of one colour, which is far cheaper than a gradient each time. */
export function softSpot(rgb) {
  const sprite = new OffscreenCanvas(64, 64);
  const spriteCtx = sprite.getContext("2d");
  const fade = spriteCtx.createRadialGradient(32, 32, 0, 32, 32, 32);
  for (const [stop, alpha] of [[0, 1], [0.25, 0.75], [0.55, 0.28], [0.8, 0.06], [1, 0]]) fade.addColorStop(stop, `rgb(${rgb} / ${alpha})`);
  box(spriteCtx, fade, 0, 0, 64, 64);
  return (ctx, x, y, radius, alpha) => {
    ctx.globalAlpha = Math.max(0, Math.min(1, alpha));
    ctx.drawImage(sprite, x - radius, y - radius, 2 * radius, 2 * radius);
    ctx.globalAlpha = 1;
  };
}
