// A saved GRPO group: a column per fork (a copy of the episode that tries one answer), and a row per rubric in its reward.

import { card, element, percent, signed, styled, signClass } from "./dom.js";

/** Equal answers share one fork. The first answer is the one that the real episode took. */
function distinct(forks) {
  const merged = new Map();
  for (const fork of forks) {
    const key = JSON.stringify([fork.action, fork.completion]);
    merged.set(key, { ...fork, count: (merged.get(key)?.count ?? 0) + 1 });
  }
  return [...merged.values()];
}

function caption({ continuation, horizon, discount, futures }) {
  const length = continuation === "none" ? "One step" : `Up to ${horizon} steps, continued by the ${continuation}`;
  const mean = futures > 1 ? `, mean of ${futures} random futures` : "";
  return `${length}, discount ${discount}${mean}. Rubrics are weighted; colour shows the difference from the group's mean.`;
}

export function groupCard(shortName, { forks, weights, settings }) {
  const columns = distinct(forks);
  const widest = Math.max(...forks.map((fork) => Math.abs(fork.advantage)), 0.05);
  const row = (name, label, cell) => element(name, element("th", { scope: "row" }, label), columns.map(cell));

  function shaded(name, label, value) {
    const mean = forks.reduce((sum, fork) => sum + value(fork), 0) / forks.length;
    return row(name, label, (fork) => {
      const gap = value(fork) - mean;
      const cell = element(`td.heat.${signClass(gap)}`, { title: String(value(fork)) }, value(fork) === 0 ? "0" : signed(value(fork)));
      return styled(cell, { "--share": Math.min(1, Math.abs(gap) / widest) });
    });
  }

  const heading = (fork, index) =>
    element(
      index ? "th" : "th.chosen",
      { scope: "col", title: fork.action },
      shortName(fork.action),
      element("small", [!index && "played", fork.count > 1 && `×${fork.count}`, !fork.readable && "invalid"].filter(Boolean).join(" ")),
    );
  const nonzero = Object.entries(weights).filter(([name]) => forks.some((fork) => fork.rubrics[name] !== 0));
  const table = element(
    "table",
    element("thead", row("tr", "", heading)),
    element(
      "tbody",
      shaded("tr.total.advantage", "advantage", (fork) => fork.advantage),
      shaded("tr.total.reward", "reward", (fork) => fork.reward),
      forks.some((fork) => fork.logprob != null) &&
        row("tr.total", "probability", (fork) => element("td", percent(fork.logprob == null ? null : Math.exp(fork.logprob)))),
      nonzero.map(([name, weight]) => shaded("tr.rubric", weight === 1 ? name : `${name} ×${weight}`, (fork) => weight * fork.rubrics[name])),
    ),
  );
  const answers = columns.map((fork) => [element("h3", shortName(fork.action)), element("pre", fork.completion)]);
  return card(
    "forks",
    "Forks",
    element("div.scroll", table),
    element("p.soft", caption(settings)),
    element("details", element("summary", "Each fork's completion"), answers),
  );
}
