// Picks a saved episode: a file, filters, and a page of its episodes at a time.

import { get } from "./api.js";
import { element, field, fill, option, signed } from "./dom.js";

const ENDINGS = ["success", "death", "timeout"];

export class Picker {
  episode = null;
  #start = 0;
  #size = 0;
  #turn = 0;

  /** `changed` is handed the work that a user's choice asks for, to run it. */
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
    this.#turn += 1;
    if (this.file.value) await this.#pick(0, other);
  }

  async follow(other) {
    if (other && this.episode) await this.#pick(this.#start, other);
  }

  /** Lists from `start` if given, and loads an episode. A later choice overtakes one that is still on its way. */
  async #pick(start, other) {
    const [turn, path] = [++this.#turn, `saved/${this.file.value}`];
    let episode = null;
    this.root.ariaBusy = "true";
    try {
      if (start !== undefined) {
        const filters = { start, difficulty: this.difficulty.value, ending: this.ending.value };
        const twins = other && get(path, { seed: other.seed, difficulty: other.difficulty });
        const [page, same] = await Promise.all([get(path, filters), twins]);
        if (turn !== this.#turn) return;
        this.#showPage(start, page, same?.episodes[0]);
      }
      if (this.list.value) episode = { ...(await get(`${path}/${this.list.value}`)), name: this.file.selectedOptions[0].text };
    } finally {
      if (turn === this.#turn) [this.episode, this.root.ariaBusy] = [episode, "false"];
    }
  }

  #showPage(start, { total, size, difficulties, episodes }, twin) {
    [this.#start, this.#size] = [start, size];
    const difficulty = this.difficulty.value;
    fill(this.difficulty, option("", "any"), difficulties.map((name) => option(name))).value = difficulty;
    const listed = twin && !episodes.some((entry) => entry.number === twin.number) ? [twin, ...episodes] : episodes;
    const title = (entry) => `${entry.number + 1}. ${entry.difficulty}, ${entry.ending} in ${entry.steps}, ${signed(entry.reward)}`;
    fill(this.list, listed.map((entry) => option(entry.number, title(entry))));
    if (twin) this.list.value = twin.number;
    this.count.textContent = episodes.length ? `Episodes ${start + 1}–${start + episodes.length} of ${total}` : "No episodes";
    this.earlier.disabled = start === 0;
    this.later.disabled = start + size >= total;
    this.details.hidden = false;
  }
}
