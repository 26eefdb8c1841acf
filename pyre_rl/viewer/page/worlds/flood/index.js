// The flood's scene.

import { gauge } from "../../gauge.js";
import { GOOD, WARNING } from "../../paint/sketch.js";

export { controls } from "./controls.js";
export { LEGEND } from "./legend.js";
export { painter } from "./painter.js";

export const SHOWS_ALL = true;
export const STYLE = true;

export function gauges(observation, { scene, step, grade }) {
  const colour = grade >= scene.target ? GOOD : WARNING;
  return [
    gauge("grade", "Grade", `${grade.toFixed(4)}, target ${scene.target}`, grade, colour),
    gauge("steps", "Steps", `${step} / ${scene.steps}`, step / scene.steps),
    gauge("weather", "Sky", scene.weather.replace("_", " ")),
    gauge("casualties", "Casualties", String(scene.casualties)),
  ];
}
