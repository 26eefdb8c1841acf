// The buttons and keys of a person who plays. Each gives a function from the present frame to an action.

import { card, element, fill } from "../../dom.js";
import { DIRECTIONS, WAIT, call, parse, shortName } from "./actions.js";

const KEYS = {
  ...{ ArrowUp: "north", ArrowDown: "south", ArrowRight: "east", ArrowLeft: "west" },
  ...{ KeyW: "north", KeyS: "south", KeyD: "east", KeyA: "west" },
};
const HELP = [["Arrows", "or WASD move"], ["Shift", "with them looks"], ["Space", "waits"], ["E", "opens or closes the nearest door"], ["R", "restarts"], ["N", "takes a new seed"]];

/** The door actions that can succeed, nearest first. */
function doorActions({ legal, observation: { map_state: map } }) {
  const distance = (action) => {
    const [x, y] = map.door_registry[parse(action).door];
    return Math.abs(x - map.agent_x) + Math.abs(y - map.agent_y);
  };
  return legal.filter((action) => parse(action).door).sort((one, other) => distance(one) - distance(other));
}

export function controls(act) {
  const button = (name, action, ...content) =>
    element(`button.${name}`, { value: action, ariaLabel: shortName(action), title: action, onclick: () => act(() => action) }, content);
  const pad = (verb, title, middle) =>
    element(
      "div",
      element("h3", title),
      element("div.pad", Object.entries(DIRECTIONS).map(([name, { arrow }]) => button(name, call(verb, name), arrow)), middle),
    );
  const doors = element("div.doors");
  const root = card(
    "controls",
    "Controls",
    element("div.pads", pad("move", "Move", button("middle", WAIT, "wait")), pad("look", "Look"), element("div", element("h3", "Doors in reach"), doors)),
    element("p.soft.keys", HELP.map(([key, meaning]) => element("span", element("kbd", key), ` ${meaning}`))),
  );

  function show(frame) {
    const offered = doorActions(frame).map((action, index) => button("door", action, element("kbd", String(index + 1)), ` ${shortName(action)}`));
    fill(doors, offered.length ? offered : element("p.soft", "None"));
    for (const control of root.querySelectorAll(".pad button")) {
      // A blocked move stays pressable, since it is an action too, with a cost of its own.
      control.classList.toggle("blocked", !frame.legal.includes(control.value));
      control.disabled = frame.ending !== "running";
    }
  }

  function key({ code, shiftKey }) {
    if (code in KEYS) return () => call(shiftKey ? "look" : "move", KEYS[code]);
    if (code === "Space") return () => WAIT;
    const digit = code === "KeyE" ? 1 : /^Digit([1-9])$/.exec(code)?.[1];
    return digit ? (frame) => doorActions(frame)[digit - 1] : null;
  }

  return { root, show, key };
}
