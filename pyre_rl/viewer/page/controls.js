// The controls of a world that has none of its own: a button for each action, and a field for any other call.

import { card, element, fill } from "./dom.js";

const SYMBOLS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Shift: "⇧" };

export const keyCap = (key) => element("kbd", key.split("+").map((part) => SYMBOLS[part] ?? (part[1] ? part : part.toUpperCase())));

/** A key press as the guides name it. Digits go by position, since some layouts need Shift for them. */
export function keyName({ key, code, shiftKey }) {
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(code)?.[1];
  const name = digit && !key.startsWith("Arrow") ? digit : key === " " ? "Space" : key.length === 1 ? key.toLowerCase() : key;
  return shiftKey ? `Shift+${name}` : name;
}

/** An action that cannot succeed stays pressable, since it is an action too, with a cost of its own. */
export function controlButton(act, { action, words, key, possible }, ended) {
  const properties = { value: action ?? "", title: action ?? "", disabled: ended || !action, onclick: () => act(action) };
  return element(possible ? "button" : "button.blocked", properties, key && keyCap(key), element("span", words));
}

/** The pointerdown event of a press that is still held, and the content that waits for its end. */
let press = null;
const postponed = new Map();

addEventListener("pointerdown", (event) => (press = event));
for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(type, () => setTimeout(endPress, 0, press));
}

function endPress(ended) {
  if (press !== ended) return;
  press = null;
  for (const [parent, content] of postponed) refill(parent, ...content);
}

/** Fills `parent` anew, and leaves the keyboard's focus on the button in the same place. */
export function refill(parent, ...content) {
  // A button that is replaced while it is held down gets no click.
  if (press && parent.contains(press.target)) {
    postponed.set(parent, content);
    return;
  }
  postponed.delete(parent);
  const focused = [...parent.querySelectorAll("button")].indexOf(document.activeElement);
  fill(parent, content).querySelectorAll("button")[focused]?.focus();
}

export function controls(act, setup) {
  const choices = element("div");
  const typed = element("input.grow", { type: "text", name: "call", ariaLabel: "Call", placeholder: setup.call_example });
  Object.assign(typed, { autocomplete: "off", autocapitalize: "off", spellcheck: false, required: true });
  const send = element("button", "Send");
  const onsubmit = (event) => {
    event.preventDefault();
    const text = typed.value.trim();
    // The text stays in the field, so that it can be corrected or sent again.
    typed.select();
    act((frame) => frame.legal[frame.labels.indexOf(text)] ?? text);
  };
  const form = element("form.group.call", { onsubmit }, typed, send);
  const guide = element("details", element("summary", "How to write a call"), element("p.soft", setup.call_guide));

  function show(frame) {
    const ended = frame.ending !== "running";
    const groups = [...Map.groupBy(frame.controls, (control) => control.group)].map(([title, members]) => [
      title && element("h3", title),
      element("div.choices", members.map((control) => controlButton(act, control, ended))),
    ]);
    refill(choices, groups);
    typed.disabled = send.disabled = ended;
  }

  return { root: card("controls", "Controls", choices, form, guide), show };
}
