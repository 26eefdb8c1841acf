// A canvas that handles resizing and the animation loop, and leaves the drawing to a world's painter.

import { element } from "./dom.js";

const FRAME_MS = 1000 / 30 - 2;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class Scene {
  canvas = element("canvas", { role: "img", ariaLabel: "The world, which the narrative describes" });
  #shown = null;
  #stale = false;
  #running = false;
  #drawnAt = 0;

  constructor(seesAll, onPick) {
    this.canvas.onclick = (event) => {
      const density = this.canvas.width / this.canvas.clientWidth;
      const action = this.painter?.actionAt?.(event.offsetX * density, event.offsetY * density, event);
      if (action) onPick?.(action);
    };
    this.seesAll = seesAll;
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

  #tick = (now) => {
    const { canvas } = this;
    this.#running = Boolean(this.#shown && canvas.clientWidth && canvas.clientHeight);
    if (!this.#running) return;
    const seconds = reducedMotion.matches ? null : now / 1000;
    if (this.#stale) {
      const density = Math.min(devicePixelRatio, 2);
      canvas.width = Math.round(canvas.clientWidth * density);
      canvas.height = Math.round(canvas.clientHeight * density);
      this.painter.prepare(canvas, this.#shown.episode, this.#shown.index, this.seesAll, seconds);
    }
    if (this.#stale || now - this.#drawnAt >= FRAME_MS) {
      this.painter.draw(canvas.getContext("2d"), seconds);
      [this.#stale, this.#drawnAt] = [false, now];
    }
    this.#running = !reducedMotion.matches;
    if (this.#running) requestAnimationFrame(this.#tick);
  };
}
