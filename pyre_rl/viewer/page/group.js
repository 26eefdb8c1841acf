// A dataset's GRPO group, with a column per fork (a copy of the episode that tries one answer).

import { card, element } from "./dom.js";
import { causeOf, creditNote, creditTable, distinct } from "./run/credit.js";

/** The card is made anew at each step, and is to look as the user left it. */
const left = { scroll: 0, open: false };

function caption({ continuation, horizon, discount, futures }) {
  const length = continuation === "none" ? "One step" : `Up to ${horizon} steps, continued by the ${continuation}`;
  const mean = futures > 1 ? `, mean of ${futures} random futures` : "";
  return `${length}, discount ${discount}${mean}.`;
}

function keepScroll(table) {
  const furthest = () => table.scrollWidth - table.clientWidth;
  // A table that is scrolled to its end stays there, whatever the next one's width.
  const atEnd = () => table.scrollLeft > 0 && table.scrollLeft >= furthest() - 1;
  table.onscroll = () => table.isConnected && (left.scroll = atEnd() ? Infinity : table.scrollLeft);
  queueMicrotask(() => (table.scrollLeft = Math.min(left.scroll, furthest())));
  return table;
}

export function groupCard(inWords, { forks, credits, described_weights: weights, normalised, settings }) {
  const probability = ({ logprob }) => (logprob == null ? null : Math.exp(logprob));
  const answers = forks.map((fork, index) => ({ ...fork, ...credits[index], probability: probability(fork) }));
  const columns = distinct(answers, (fork) => [fork.action, fork.completion]);

  function heading(fork, index) {
    // The first answer is the one that the real episode took.
    const marks = [!index && "played", fork.count > 1 && `×${fork.count}`, !fork.readable && "invalid"];
    const small = element("small", marks.filter(Boolean).join(" "));
    return element(index ? "th" : "th.chosen", { scope: "col", title: fork.action }, inWords(fork.action), small);
  }

  const details = element(
    "details",
    { open: left.open, ontoggle: () => (left.open = details.open) },
    element("summary", "Each fork's completion, and the rubric behind its advantage"),
    columns.map((fork) => [
      element("h3", inWords(fork.action)),
      element("pre", fork.completion),
      element("p.soft", causeOf(fork)),
    ]),
  );
  const note = element("p.soft", `${caption(settings)} ${creditNote(normalised)}`);
  return card("forks", "Forks", keepScroll(creditTable(columns, weights, heading)), note, details);
}
