// The scene of any world that has none of its own. It knows only what the world interface gives.

import { element } from "../../dom.js";

export { controls } from "./controls.js";
export { painter } from "./painter.js";

export const SHOWS_ALL = true;
export const ENDINGS = { success: "Success", death: "Failure", timeout: "Out of time" };

/** Labels can stand for different actions at each step, so look the action up in its own frame. */
export const shortName = (action, frame) => frame?.labels[frame.legal.indexOf(action)] ?? action;

const gauge = (name, label, text) => element(`div.gauge.${name}`, element("span", label), element("b", text));

export const gauges = (observation, { step, grade }) => [
  gauge("steps", "Steps", String(step)),
  grade != null && gauge("grade", "Grade", grade.toFixed(3)),
];
