// Picks one of a run's groups.

import { element, field } from "../dom.js";
import { iconButton, offer, redraw, shortened, tag } from "./parts.js";

const placeOf = ({ update, group }) => `${update}/${group}`;

function title({ update, group, difficulty, action, rubric }) {
  const paid = rubric ? `: ${rubric} paid for ${shortened(action)}` : "";
  return `Update ${update}, group ${group}${difficulty ? `, ${difficulty}` : ""}${paid}`;
}

export class GroupPicker {
  #page = {};

  constructor(change) {
    this.change = change;
    const listed = () => this.#page.groups[this.list.selectedIndex];
    this.update = element("select", { name: "update", onchange: () => this.#go({ update: Number(this.update.value) }) });
    this.list = element("select", { name: "group", onchange: () => this.#go(listed()) });
    this.previous = iconButton("‹", "Previous group", () => this.step("previous"));
    this.next = iconButton("›", "Next group", () => this.step("next"));
    this.count = element("span");
    this.about = element("div.run-tags");
    const list = element("label.field.grow", this.count, this.list);
    const controls = element("div.group.picker", field("Update", this.update), list, this.previous, this.next);
    this.root = element("div.group-picker", controls, this.about);
  }

  #go({ update, group = null }) {
    this.change({ update, group, line: null });
  }

  /** To the `previous` or the `next` group. */
  step(way) {
    if (this.#page[way]) this.#go(this.#page[way]);
  }

  show(page, group, { rubric, action }) {
    this.#page = page;
    offer(this.update, page.updates.map((update) => [update, String(update)]), page.chosen?.update);
    offer(this.list, page.groups.map((each) => [placeOf(each), title(each)]), page.chosen && placeOf(page.chosen));
    const range = `${page.start + 1}–${page.start + page.groups.length}`;
    this.count.textContent = page.total ? `Groups ${range} of ${page.total}` : "No groups";
    this.previous.disabled = !page.previous;
    this.next.disabled = !page.next;
    const tags = group ? [`seed ${group.seed}`, group.whole_episodes ? "whole episodes" : `step ${group.step}`] : [];
    const showAll = element("button", { onclick: () => this.change({ rubric: null, action: null }) }, "Show all");
    const filter = `Only groups in which ${rubric ?? "a rubric"} paid for ${shortened(action ?? "an answer")}.`;
    redraw(this.about, [tags, rubric, action], () => [tags.map(tag), (rubric || action) && [filter, showAll]]);
  }
}
