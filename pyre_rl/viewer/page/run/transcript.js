// A saved episode of a text environment. It cannot be played again, so it is shown as it was said.

import { card, element } from "../dom.js";
import { conversation, turn } from "./conversation.js";
import { chips, coloured, tag } from "./parts.js";

function answer({ action, reward, rubrics, decision }) {
  const read = decision.readable === false ? "unreadable" : action;
  const result = element("p.first-line", element("code", read), "reward", coloured(reward), chips(rubrics));
  const prompt = element("details", element("summary", "Its whole prompt"), element("pre", decision.prompt));
  return turn("assistant", decision.completion ?? action, result, decision.prompt != null && prompt);
}

export function transcript({ name, difficulty, seed, ending, notes, observations, moves }) {
  const seen = (index) => index < observations.length && turn("user", observations[index]);
  return card(
    "transcript",
    [name, [difficulty, `seed ${seed}`, ending].map(tag)],
    notes.map((note) => element("p.note", note)),
    conversation(seen(0), moves.map((move, index) => [answer(move), seen(index + 1)])),
  );
}
