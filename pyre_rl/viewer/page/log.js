// A line for each move, with the rubrics that rewarded or penalised it.

import { element, signed, signClass } from "./dom.js";
import { chips } from "./run/parts.js";

export class Log {
  root = element("ol");
  #episode = null;

  constructor(seek) {
    this.seek = seek;
  }

  #line(move, index) {
    const heading = [
      element("span.count", String(index + 1)),
      element("span.action", { title: move.action }, move.words),
      element(`b.${signClass(move.reward)}`, signed(move.reward)),
    ];
    const line = this.seek ? element("button.line", { onclick: () => this.seek(index) }) : element("div.line");
    line.append(...heading, chips(move.rubrics), ...(move.feedback ? [element("span.note", move.feedback)] : []));
    return element("li", line);
  }

  /** Marks the move made from frame `index`, or else the last. */
  show(episode, index) {
    const { root } = this;
    if (episode !== this.#episode) root.replaceChildren();
    this.#episode = episode;
    for (let at = root.children.length; at < episode.moves.length; at++) root.append(this.#line(episode.moves[at], at));
    root.querySelector(".current")?.classList.remove("current");
    const current = root.children[index] ?? root.lastElementChild;
    if (!current) return;
    current.classList.add("current");
    // Not scrollIntoView, which would drag the whole page along.
    const bottom = current.offsetTop + current.offsetHeight - root.clientHeight;
    root.scrollTop = Math.min(current.offsetTop, Math.max(root.scrollTop, bottom));
  }
}
