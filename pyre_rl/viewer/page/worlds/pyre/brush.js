// Small tools for drawing. Throughout, a unit is one cell.

export const TURN = 2 * Math.PI;

/** From 0 to 1, and always the same for the same whole numbers, so that nothing jumps between steps. */
export function noise(place, salt) {
  let bits = Math.imul(place + 1, 0x9e3779b1) ^ Math.imul(salt + 1, 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 15), 0x2c1b3c6d);
  bits = Math.imul(bits ^ (bits >>> 12), 0x297a2d39);
  return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
}

export function box(pen, colour, x, y, width = 1, height = 1) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

export function disc(pen, colour, x, y, radius) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  pen.fill();
}

export function polygon(pen, colour, corners) {
  pen.fillStyle = colour;
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.fill();
}

export function label(pen, colour, text, x, y, size) {
  pen.save();
  pen.translate(x, y);
  // Browsers round fonts that are under a pixel high.
  pen.scale(size / 20, size / 20);
  Object.assign(pen, { font: "700 20px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", fillStyle: colour });
  pen.fillText(text, 0, 1);
  pen.restore();
}

/** Gives a function that stamps a soft spot of one colour, which is far cheaper than a gradient each time. */
export function haze(rgb) {
  const sprite = new OffscreenCanvas(64, 64);
  const brush = sprite.getContext("2d");
  const fade = brush.createRadialGradient(32, 32, 0, 32, 32, 32);
  for (const [stop, alpha] of [[0, 1], [0.25, 0.75], [0.55, 0.28], [0.8, 0.06], [1, 0]]) fade.addColorStop(stop, `rgb(${rgb} / ${alpha})`);
  box(brush, fade, 0, 0, 64, 64);
  return (pen, x, y, radius, alpha) => {
    pen.globalAlpha = Math.max(0, Math.min(1, alpha));
    pen.drawImage(sprite, x - radius, y - radius, 2 * radius, 2 * radius);
    pen.globalAlpha = 1;
  };
}
