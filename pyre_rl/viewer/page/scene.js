// A canvas that handles resizing, zoom and the animation loop, and leaves the drawing to a world's painter.

import { Camera } from "./camera.js";
import { element } from "./dom.js";

const FRAME_MS = 1000 / 30 - 2;
const LONGEST_SIDE = 2800;
/** In CSS pixels. A map whose cells would be smaller starts zoomed in. */
const [SMALLEST_CELL, COMFORTABLE_CELL] = [9, 20];
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class Scene {
  canvas = element("canvas", { role: "img", ariaLabel: "The world, which the narrative describes" });
  camera = new Camera(this.canvas, () => this.#refresh());
  painter = null;
  #shown = null;
  #framed = null;
  #stale = false;
  #running = false;
  #drawnAt = 0;

  /** `onPick` is given the action that a click on the picture stands for. */
  constructor(seesAll, onPick) {
    this.seesAll = seesAll;
    this.canvas.onclick = (event) => {
      const { left, top, width } = this.canvas.getBoundingClientRect();
      const density = this.canvas.width / width;
      if (!onPick || this.camera.dragged) return;
      const action = this.painter.actionAt?.((event.clientX - left) * density, (event.clientY - top) * density, event);
      if (action) onPick(action);
    };
    new ResizeObserver(() => this.#refresh()).observe(this.canvas);
    reducedMotion.addEventListener("change", () => this.#refresh());
  }

  show(episode, index) {
    this.#shown = { episode, index };
    this.#refresh();
  }

  seeAll(on) {
    this.seesAll = on;
    this.#refresh();
  }

  #refresh() {
    this.#stale = true;
    if (!this.#running) requestAnimationFrame(this.#tick);
    this.#running = true;
  }

  #prepare(seconds) {
    const { canvas, camera, painter } = this;
    const { episode, index } = this.#shown;
    const most = LONGEST_SIDE / Math.max(canvas.clientWidth, canvas.clientHeight);
    const density = Math.min(Math.min(devicePixelRatio, 2) * camera.zoom, most);
    canvas.width = Math.round(canvas.clientWidth * density);
    canvas.height = Math.round(canvas.clientHeight * density);
    painter.prepare(canvas, episode, index, this.seesAll, seconds);
    const focus = painter.focus?.();
    const moved = this.#framed?.episode !== episode || this.#framed.index !== index;
    camera.follow(focus && [focus[0] / canvas.width, focus[1] / canvas.height], moved);
    if (this.#framed?.episode !== episode) {
      const cell = (painter.cellSize?.() ?? Infinity) / density;
      camera.suggest(cell < SMALLEST_CELL ? COMFORTABLE_CELL / cell : 1);
    }
    this.#framed = this.#shown;
  }

  #tick = (now) => {
    const { canvas } = this;
    this.#running = Boolean(this.#shown && canvas.clientWidth && canvas.clientHeight);
    if (!this.#running) return;
    const seconds = reducedMotion.matches ? null : now / 1000;
    const changed = this.#stale;
    // Preparing may change the zoom, and so call for another round.
    while (this.#stale) {
      this.#stale = false;
      this.#prepare(seconds);
    }
    if (changed || now - this.#drawnAt >= FRAME_MS) {
      this.painter.draw(canvas.getContext("2d"), seconds);
      this.#drawnAt = now;
    }
    this.#running = !reducedMotion.matches;
    if (this.#running) requestAnimationFrame(this.#tick);
  };
}
