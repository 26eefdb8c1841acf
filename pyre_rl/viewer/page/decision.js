// What a policy read and said at one step, and how likely each action was.

import { card, element, percent, signed, styled, signClass } from "./dom.js";
import { groupCard } from "./group.js";

const quoted = (name, label, text) => text != null && [element("h3", label), element(`pre.${name}`, text)];

function probabilities(shortName, move) {
  const { probabilities: all, logprob } = move.decision;
  if (!all) {
    if (logprob == null) return element("p.soft", "No probabilities were given for this decision.");
    return element("p.soft", `This answer had probability ${percent(Math.exp(logprob))} (log ${logprob.toFixed(3)}).`);
  }
  const rows = Object.entries(all).map(([action, chance]) =>
    element(
      action === move.action ? "li.chosen" : "li",
      { title: action },
      element("span", shortName(action)),
      styled(element("span.bar"), { "--share": chance }),
      element("span.number", percent(chance)),
    ),
  );
  return [element("h3", "Probabilities"), element("ul.probabilities", rows)];
}

export function decisionCards(shortName, move) {
  const { system, prompt, completion, readable, group } = move.decision;
  const read = element(
    "div",
    quoted("system", "System message", system),
    quoted("prompt", "Prompt", prompt) || element("p.soft", "This policy reads no prompt."),
    quoted("completion", "Completion", completion),
    readable === false && element("p.note", "This is not a valid answer to the prompt."),
  );
  const title = ["Next", element("code", move.action), element(`b.${signClass(move.reward)}`, signed(move.reward))];
  const decision = card("decision", title, element("div.columns", read, !group && element("div", probabilities(shortName, move))));
  return [decision, group && groupCard(shortName, group)];
}
