"""Reads the viewer's picture back from the browser."""

_COUNT = """async (colour) => {
  await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
  const canvas = document.querySelector(".scene canvas");
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = new Uint32Array(copy.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
  const [wanted] = new Uint32Array(Uint8Array.of(...colour, 255).buffer);
  return pixels.filter((pixel) => pixel === wanted).length;
}"""


def pixels_of(page, colour):
    """How many pixels have a colour such as `#ff6b5e`."""
    return page.evaluate(_COUNT, list(bytes.fromhex(colour[1:])))
