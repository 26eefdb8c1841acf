// Chat messages, as turns.

import { element } from "../dom.js";

export function turn(role, content, ...notes) {
  const made = element("li.turn", element("h3", role), element("pre", content), notes);
  made.dataset.role = role;
  return made;
}

export const conversation = (...turns) => element("ol.conversation", turns);
