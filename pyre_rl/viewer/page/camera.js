// Zooms and pans a canvas inside its frame: by wheel, pinch, drag, buttons and keys.

import { element, styled } from "./dom.js";

const MOST_ZOOM = 8;
const ZOOM_STEP = 1.5;
const DRAG_PIXELS = 5;

const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

export class Camera {
  zoom = 1;
  /** Whether the pointer moved since it went down, which makes its click no click. */
  dragged = false;
  /** These two are shares of the canvas's width and height. */
  #centre = [0.5, 0.5];
  #following = true;
  #chosen = false;
  #pointers = new Map();

  constructor(canvas, onZoom) {
    this.canvas = canvas;
    this.onZoom = onZoom;
    const button = (text, title, factor) => element("button", { title, ariaLabel: title, onclick: () => this.#step(factor) }, text);
    const buttons = [button("+", "Zoom in", ZOOM_STEP), button("−", "Zoom out", 1 / ZOOM_STEP), button("□", "Whole map", 0)];
    this.buttons = element("div.zoom", buttons);
    this.root = element("div.scene", canvas);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.onpointerdown = (event) => {
      this.dragged = this.#pointers.size > 0;
      this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => this.#drag(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  /** Keeps a point in the centre, if there is one. After a pan, that waits until it has `moved`. */
  follow(focus, moved) {
    this.#following ||= moved;
    if (focus && this.#following) this.#place(focus);
  }

  /** A zoom for as long as the person has chosen none. */
  suggest(zoom) {
    if (!this.#chosen) this.#zoomTo(zoom, this.#centre);
  }

  key(event) {
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
    if (factor) this.#step(factor);
    return Boolean(factor);
  }

  #step(factor) {
    this.#chosen = true;
    this.#following ||= this.zoom === 1;
    this.#zoomTo(this.zoom * factor, this.#centre);
  }

  #zoomTo(wanted, centre) {
    const zoom = clamp(wanted, 1, MOST_ZOOM);
    if (zoom === this.zoom) return;
    this.zoom = zoom;
    this.#place(centre);
    this.onZoom();
  }

  /** Keeps what is under the pointer where it is. */
  #zoomAt(factor, x, y) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const under = [(x - left) / width, (y - top) / height];
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.#chosen = true;
    this.#following = false;
    this.#zoomTo(zoom, under.map((at, axis) => at + ((this.#centre[axis] - at) * this.zoom) / zoom));
  }

  #wheel(event) {
    // With the whole map in view, the wheel scrolls down the page as usual.
    if (this.zoom === 1 && event.deltaY >= 0) return;
    event.preventDefault();
    this.#zoomAt(Math.exp(-clamp(event.deltaY, -100, 100) / 300), event.clientX, event.clientY);
  }

  #drag({ pointerId, clientX: x, clientY: y }) {
    if (!this.#pointers.has(pointerId)) return;
    const [fromX, fromY] = this.#pointers.get(pointerId);
    this.dragged ||= Math.hypot(x - fromX, y - fromY) > DRAG_PIXELS;
    if (!this.dragged) return;
    this.#following = false;
    this.#pointers.set(pointerId, [x, y]);
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    if (other) {
      const spread = (px, py) => Math.max(1, Math.hypot(px - other[0], py - other[1]));
      return this.#zoomAt(spread(x, y) / spread(fromX, fromY), ...other);
    }
    const { width, height } = this.canvas.getBoundingClientRect();
    this.#place([this.#centre[0] - (x - fromX) / width, this.#centre[1] - (y - fromY) / height]);
  }

  #place(centre) {
    const half = 0.5 / this.zoom;
    this.#centre = centre.map((at) => clamp(at, half, 1 - half));
    const shift = this.#centre.map((at) => `${100 * (0.5 - at) * this.zoom}%`);
    styled(this.canvas, { scale: this.zoom, translate: shift.join(" ") });
    this.root.classList.toggle("zoomed", this.zoom > 1);
  }
}
