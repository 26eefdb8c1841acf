// Picks a saved episode, and its partner in a second file. The filters narrow one list of pairs.

import { element, field, signed } from "./dom.js";
import { iconButton, offer } from "./run/parts.js";

const ENDINGS = ["success", "death", "timeout"];
const OUTCOMES = {
  disagree: "They disagree",
  "won-lost": "First won, second lost",
  "lost-won": "First lost, second won",
  "won-won": "Both won",
  "lost-lost": "Both lost",
  unpaired: "No pair",
};
export const NO_FILTERS = { difficulty: "", ending: "", beside_ending: "", outcome: "" };
const FROM_THE_START = { start: "", episode: "", other: "", step: 0 };

const orAny = (names) => [["", "any"], ...names.map((name) => [name, name])];
const result = (entry) => `${entry.ending} in ${entry.steps}, ${signed(entry.reward)}`;

function title(entry) {
  const beside = entry.beside ? `; second: ${result(entry.beside)}` : "";
  return `${entry.number + 1}. ${entry.difficulty}, ${result(entry)}${beside}`;
}

export class Picker {
  #page = {};

  /** `change` takes the parts of the mode's state that the user has changed. */
  constructor(servedWorld, change) {
    this.servedWorld = servedWorld;
    this.go = (changes) => change({ ...FROM_THE_START, ...changes });
    const select = (name, others) =>
      element("select", { name, onchange: (event) => this.go({ ...others?.(), [name]: event.target.value }) });
    this.file = select("file", () => NO_FILTERS);
    this.beside = select("beside", () => ({ beside_ending: "", outcome: "", episode: this.#page.chosen ?? "" }));
    this.filters = Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, select(name)]));
    this.list = select("episode");
    this.other = element("input", { type: "number", name: "other", min: 1 });
    this.other.onchange = () => change({ other: this.other.value && this.other.valueAsNumber - 1 });
    const turnPage = (pages) => () => this.go({ start: this.#page.start + pages * this.#page.size });
    this.earlier = iconButton("«", "Earlier episodes", turnPage(-1));
    this.later = iconButton("»", "Later episodes", turnPage(1));
    this.previous = iconButton("‹", "Previous episode", () => this.step("previous"));
    this.next = iconButton("›", "Next episode", () => this.step("next"));
    this.count = element("span", "Episode");
    this.outcomes = element("p.soft.outcomes");
    this.ofPairs = [
      field("Second ending", this.filters.beside_ending),
      field("Outcome", this.filters.outcome),
      field("Second episode", this.other),
    ];
    const filters = [field("Difficulty", this.filters.difficulty), field("Ending", this.filters.ending), this.ofPairs];
    const list = element("label.field.grow", this.count, this.list);
    this.details = [
      element("div.group", filters),
      element("div.group.episodes", list, this.earlier, this.previous, this.next, this.later),
      this.outcomes,
    ];
    const files = element("div.group.files", field("File", this.file), field("Beside", this.beside));
    this.root = element("div.toolbar.pickers", files, this.details);
    this.hidePage();
  }

  /** To the `previous` or the `next` episode that the filters let through. */
  step(way) {
    if (this.#page[way] != null) this.go({ episode: this.#page[way] });
  }

  showFiles(files, state) {
    const mark = ({ world }) => (world && world !== this.servedWorld ? ` (${world})` : "");
    const choices = files.map((file) => [file.key, file.name + mark(file)]);
    offer(this.file, choices, state.file);
    offer(this.beside, [["", "nothing"], ...choices], state.beside);
  }

  hidePage() {
    this.#page = {};
    for (const part of this.details) part.hidden = true;
  }

  /** `other` is the number of the episode that is shown from the second file. */
  showPage(page, state, other) {
    const { total, size, start, episodes } = (this.#page = page);
    const outcomes = Object.entries(OUTCOMES).map(([name, text]) => [name, `${text} (${page.outcomes[name] ?? 0})`]);
    offer(this.filters.difficulty, orAny(page.difficulties), state.difficulty);
    offer(this.filters.ending, orAny(ENDINGS), state.ending);
    offer(this.filters.beside_ending, orAny(ENDINGS), state.beside_ending);
    offer(this.filters.outcome, [["", "any"], ...outcomes], state.outcome);
    offer(this.list, episodes.map((entry) => [entry.number, title(entry)]), page.chosen);
    const found = Object.keys(OUTCOMES).filter((name) => name === "disagree" || page.outcomes[name]);
    this.outcomes.textContent = found.map((name) => `${OUTCOMES[name]}: ${page.outcomes[name]}.`).join(" ");
    this.other.value = other == null ? "" : other + 1;
    const range = `${start + 1}–${start + episodes.length}`;
    this.count.textContent = episodes.length ? `Episodes ${range} of ${total}` : "No episodes";
    this.earlier.hidden = this.later.hidden = total <= size;
    this.earlier.disabled = start === 0;
    this.later.disabled = start + size >= total;
    this.previous.disabled = page.previous === null;
    this.next.disabled = page.next === null;
    for (const part of this.ofPairs) part.hidden = !state.beside;
    for (const part of this.details) part.hidden = false;
    this.outcomes.hidden = !state.beside;
  }
}
