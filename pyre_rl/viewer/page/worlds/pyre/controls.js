// The buttons and keys of a person who plays. A door's key is the number that it has on the map.

import { controlButton, refill } from "../../controls.js";
import { card, element } from "../../dom.js";
import { DIRECTIONS } from "./actions.js";

const ARROW_OF = { KeyW: "ArrowUp", KeyS: "ArrowDown", KeyD: "ArrowRight", KeyA: "ArrowLeft" };
const HELP = [
  ["Arrows", "or WASD move"],
  ["Shift", "with them looks"],
  ["Space", "waits"],
  ["1–9", "work the door of that number"],
  ["E", "works the nearest"],
];

const doorsInReach = (frame) => frame.controls.filter(({ group, possible }) => group === "Doors" && possible);

function nearestDoor(frame) {
  const map = frame.observation.map_state;
  const distance = ({ action }) => {
    const [x, y] = map.door_registry[/door_\d+/.exec(action)[0]];
    return Math.abs(x - map.agent_x) + Math.abs(y - map.agent_y);
  };
  return doorsInReach(frame).sort((one, other) => distance(one) - distance(other))[0]?.action;
}

export function controls(act) {
  const pads = element("div.pads");
  const help = element("p.soft.keys", HELP.map(([key, meaning]) => element("span", element("kbd", key), ` ${meaning}`)));

  function show(frame) {
    const disabled = frame.ending !== "running";
    const padButton = ({ action, words, possible }) => {
      const direction = words.split(" ").at(-1);
      const properties = { value: action, ariaLabel: words, title: action, disabled, onclick: () => act(action) };
      return element(`button.${direction}${possible ? "" : ".blocked"}`, properties, DIRECTIONS[direction]?.arrow ?? words);
    };
    const pad = (title) =>
      element("div", element("h3", title), element("div.pad", frame.controls.filter(({ group }) => group === title).map(padButton)));
    const doors = doorsInReach(frame).map((control) => controlButton(act, control, disabled));
    const reach = element("div.doors", doors.length ? doors : element("p.soft", "None"));
    refill(pads, pad("Move"), pad("Look"), element("div", element("h3", "Doors in reach"), reach));
  }

  function key({ code, shiftKey }) {
    if (code === "KeyE") return nearestDoor;
    const arrow = shiftKey ? `Shift+${ARROW_OF[code]}` : ARROW_OF[code];
    return code in ARROW_OF && ((frame) => frame.controls.find((control) => control.key === arrow).action);
  }

  return { root: card("controls", "Controls", pads, help), show, key };
}
