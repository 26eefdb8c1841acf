// Picks a saved episode: a file, filters, and a page of its episodes at a time.

import { get } from "./api.js";
import { element, field, fill, option, signed } from "./dom.js";

const ENDINGS = ["success", "death", "timeout"];

export class Picker {
  episode = null;
  #start = 0;
  #size = 0;
  #latestRequest = 0;

  /** When the user changes a control, `changed` is called with a function that loads the new choice, and must run it. */
  constructor(label, optional, changed) {
    const on = (work) => () => changed(work);
    const refilter = on(() => this.#pick(0));
    this.optional = optional;
    this.file = element("select", { name: "file", onchange: on((other) => this.open(other)) });
    this.difficulty = element("select", { name: "difficulty", onchange: refilter });
    this.ending = element("select", { name: "ending", onchange: refilter }, option("", "any"), ENDINGS.map((name) => option(name)));
    this.list = element("select", { name: "episode", onchange: on(() => this.#pick()) });
    const pager = (text, title, pages) =>
      element("button", { title, ariaLabel: title, onclick: on(() => this.#pick(this.#start + pages * this.#size)) }, text);
    [this.earlier, this.later] = [pager("‹", "Earlier episodes", -1), pager("›", "Later episodes", 1)];
    this.count = element("span", "Episode");
    this.details = element(
      "div.group",
      { hidden: true },
      field("Difficulty", this.difficulty),
      field("Ending", this.ending),
      element("label.field.grow", this.count, this.list),
      this.earlier,
      this.later,
    );
    this.root = element("div.group.picker", field(label, this.file), this.details);
  }

  offer(files) {
    const chosen = this.file.value;
    fill(this.file, this.optional && option("", "nothing"), files.map((file) => option(file.key, file.name)));
    if (files.some((file) => file.key === chosen)) this.file.value = chosen;
    else [this.episode, this.details.hidden] = [null, true];
  }

  /** Opens the chosen file, at the same episode as `other` if it has it. */
  async open(other) {
    this.difficulty.value = this.ending.value = "";
    this.episode = null;
    this.details.hidden = true;
    this.#latestRequest += 1;
    if (this.file.value) await this.#pick(0, other);
  }

  async follow(other) {
    if (other && this.episode) await this.#pick(this.#start, other);
  }

  /** Lists from `start` if given, and loads an episode. A newer choice supersedes one that is still loading. */
  async #pick(start, other) {
    const [request, path] = [++this.#latestRequest, `saved/${this.file.value}`];
    let episode = null;
    this.root.ariaBusy = "true";
    try {
      if (start !== undefined) {
        const filters = { start, difficulty: this.difficulty.value, ending: this.ending.value };
        const matching = other && get(path, { seed: other.seed, difficulty: other.difficulty });
        const [page, same] = await Promise.all([get(path, filters), matching]);
        if (request !== this.#latestRequest) return;
        this.#showPage(start, page, same?.episodes[0]);
      }
      if (this.list.value) episode = { ...(await get(`${path}/${this.list.value}`)), name: this.file.selectedOptions[0].text };
    } finally {
      if (request === this.#latestRequest) [this.episode, this.root.ariaBusy] = [episode, "false"];
    }
  }

  #showPage(start, { total, size, difficulties, episodes }, match) {
    [this.#start, this.#size] = [start, size];
    const difficulty = this.difficulty.value;
    fill(this.difficulty, option("", "any"), difficulties.map((name) => option(name))).value = difficulty;
    const listed = match && !episodes.some((entry) => entry.number === match.number) ? [match, ...episodes] : episodes;
    const title = (entry) => `${entry.number + 1}. ${entry.difficulty}, ${entry.ending} in ${entry.steps}, ${signed(entry.reward)}`;
    fill(this.list, listed.map((entry) => option(entry.number, title(entry))));
    if (match) this.list.value = match.number;
    this.count.textContent = episodes.length ? `Episodes ${start + 1}–${start + episodes.length} of ${total}` : "No episodes";
    this.earlier.disabled = start === 0;
    this.later.disabled = start + size >= total;
    this.details.hidden = false;
  }
}
