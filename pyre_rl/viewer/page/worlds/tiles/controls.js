// A button for each choice, and a field for any other call. Each gives a function from the present frame to an action.

import { card, element, fill } from "../../dom.js";

const HELP = [["1–9", "take a choice"], ["Space", "waits"], ["R", "restarts"], ["N", "takes a new seed"]];

export function controls(act, setup) {
  const choices = element("div.choices");
  const typed = element("input.grow", { type: "text", name: "call", ariaLabel: "Call", placeholder: setup.call_example, autocomplete: "off", spellcheck: false, required: true });
  const send = element("button", "Send");
  const onsubmit = (event) => {
    event.preventDefault();
    const text = typed.value.trim();
    // The text stays in the field, so that it can be corrected or sent again.
    typed.select();
    act((frame) => frame.legal[frame.labels.indexOf(text)] ?? text);
  };
  const root = card(
    "controls",
    "Controls",
    choices,
    element("form.group.call", { onsubmit }, typed, send),
    element("p.soft", setup.call_guide),
    element("p.soft.keys", HELP.map(([key, meaning]) => element("span", element("kbd", key), ` ${meaning}`))),
  );

  function show({ legal, labels, ending }) {
    const button = (action, index) =>
      element("button", { value: action, title: action, onclick: () => act(() => action) }, index < 9 && element("kbd", String(index + 1)), element("b", labels[index]), element("code", action));
    const focused = [...choices.children].indexOf(document.activeElement);
    fill(choices, legal.map(button));
    choices.children[Math.min(focused, legal.length - 1)]?.focus();
    typed.disabled = send.disabled = ending !== "running";
  }

  function key({ code }) {
    if (code === "Space") return () => setup.idle_action;
    const digit = /^Digit([1-9])$/.exec(code)?.[1];
    return digit ? (frame) => frame.legal[digit - 1] : null;
  }

  return { root, show, key };
}
