// The epidemic's scene. It shows the reports, and the true infection with See all or once the episode is over.

import { gauge } from "../../gauge.js";
import { GOOD } from "../../paint/sketch.js";

export { LEGEND } from "./legend.js";
export { painter } from "./painter.js";

export const STYLE = true;

export function gauges(observation, { scene, grade, ending }) {
  const { day, days, districts, safe, lag } = scene;
  const [field, label] = lag && ending === "running" ? ["reported", "Reported low"] : ["infection", "Contained"];
  const contained = districts.filter((district) => district[field] < safe).length;
  return [
    gauge("contained", label, `${contained} / ${districts.length}`, contained / districts.length, GOOD),
    gauge("steps", "Day", `${day} / ${days}`, day / days),
    gauge("grade", "Grade", grade.toFixed(3)),
  ];
}
