// Plays one or two episodes side by side, under one scrubber. A live episode has `advanceTo`, and grows as it is watched.

import { report } from "./notices.js";
import { element, fill, option, toggle } from "./dom.js";
import { EpisodePanel } from "./panel.js";
import { iconButton } from "./run/parts.js";
import { loadScene } from "./scenes.js";

const STEPS_PER_SECOND = [1, 3, 10, 30];

export function emptyMode(title, command) {
  const root = element("div.empty", element("h2", title), element("p", "Name them when you start the server:"), element("code", command));
  return { root, key: () => false, leave() {} };
}

export class Player {
  #episodes = [];
  #index = 0;
  #playing = false;
  #latestRequest = 0;
  #latestLoad = 0;
  #timer;

  /** `onStep` is told each step that the player shows. */
  constructor(onStep = () => {}) {
    this.onStep = onStep;
    this.panels = [0, 1].map(() => new EpisodePanel({ seesAll: true, seek: (index) => this.seek(index) }));
    this.seeAll = toggle("See all", true, (on) => this.panels.forEach((panel) => panel.seeAll(on)));
    this.switch = element("button.primary.switch", { onclick: () => this.#toggle() });
    this.scrubber = element("input.grow", { type: "range", min: 0, ariaLabel: "Step", oninput: () => this.seek(this.scrubber.valueAsNumber) });
    this.speed = element("select", { ariaLabel: "Speed", title: "Steps per second" }, STEPS_PER_SECOND.map((rate) => option(rate, `${rate} / s`)));
    this.speed.value = STEPS_PER_SECOND[1];
    this.place = element("output");
    this.playback = element(
      "div.playback",
      iconButton("‹", "Step back", () => this.seek(this.#index - 1)),
      this.switch,
      iconButton("›", "Step forward", () => this.seek(this.#index + 1)),
      iconButton("»", "To the end", () => this.seek(Infinity)),
      this.scrubber,
      this.place,
      this.speed,
      this.seeAll,
    );
    this.shown = element("div.panels");
    this.root = element("div", this.playback, this.shown);
  }

  say(text) {
    this.playback.hidden = true;
    fill(this.shown, element("p.empty", text));
  }

  get step() {
    return this.#index;
  }

  async load(episodes, playing = false, step = 0) {
    this.pause();
    const load = ++this.#latestLoad;
    const scenes = await Promise.all(episodes.map((episode) => loadScene(episode.frames[0])));
    if (load !== this.#latestLoad) return;
    this.seeAll.hidden = scenes.every((scene) => scene.SHOWS_ALL);
    [this.#episodes, this.#index, this.#playing] = [episodes, 0, playing && episodes.length > 0];
    this.playback.hidden = !episodes.length;
    fill(this.shown, this.panels.slice(0, episodes.length).map((panel) => panel.root));
    this.show();
    if (episodes.length) await this.#go(step);
  }

  get #last() {
    return Math.max(0, ...this.#episodes.map((episode) => episode.moves.length));
  }

  get #live() {
    return this.#episodes.some((episode) => episode.advanceTo);
  }

  get #over() {
    return this.#index >= this.#last && this.#episodes.every((episode) => !episode.advanceTo || episode.ended);
  }

  show() {
    this.#episodes.forEach((episode, side) => this.panels[side].show(episode, Math.min(this.#index, episode.moves.length)));
    this.scrubber.max = this.#last;
    this.scrubber.value = this.#index;
    this.place.textContent = `${this.#index} / ${this.#last}`;
    this.switch.textContent = this.#playing ? "Pause" : "Play";
  }

  pause() {
    clearTimeout(this.#timer);
    this.#latestRequest += 1;
    this.playback.ariaBusy = "false";
    this.#playing = false;
    this.switch.textContent = "Play";
  }

  #toggle() {
    if (this.#playing || this.playback.ariaBusy === "true") return this.pause();
    if (this.#live) report(null);
    this.#playing = true;
    this.switch.textContent = "Pause";
    this.#go(this.#over ? 0 : this.#index + 1);
  }

  seek(index) {
    this.pause();
    this.#go(index);
  }

  /** Shows each step on the way to one that a live policy has not reached, until another request takes over. */
  async #walkTo(wanted, request) {
    for (let index = Math.max(0, Math.min(wanted, this.#last)); ; index++) {
      // A frame is shown with the decision made on it, so a live policy must decide before it appears.
      await Promise.all(this.#episodes.map((episode) => episode.advanceTo?.(index)));
      if (request !== this.#latestRequest) return;
      this.#index = index;
      this.show();
      this.onStep(index);
      if (index >= wanted || this.#over) return;
      this.switch.textContent = "Pause";
    }
  }

  async #go(wanted) {
    const [request, began] = [++this.#latestRequest, performance.now()];
    this.playback.ariaBusy = "true";
    const failure = await this.#walkTo(wanted, request).catch((error) => error);
    if (request !== this.#latestRequest) return;
    this.playback.ariaBusy = "false";
    if (failure) report(failure, failure.transient && (() => this.seek(wanted)));
    if (failure || this.#over) this.pause();
    if (!this.#playing) return;
    this.#timer = setTimeout(() => this.#go(this.#index + 1), 1000 / this.speed.value - (performance.now() - began));
  }

  key(event) {
    const places = { ArrowLeft: this.#index - 1, ArrowRight: this.#index + 1, Home: 0, End: Infinity };
    if (!this.#episodes.length) return false;
    if (event.key === " ") this.#toggle();
    else if (event.key in places) this.seek(places[event.key]);
    else return this.panels.map((panel) => panel.scene.camera.key(event))[0];
    return true;
  }
}
