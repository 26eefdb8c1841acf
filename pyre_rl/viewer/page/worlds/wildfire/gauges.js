// The damage against its limit, the stocks, the time and the weather.

import { element, styled } from "../../dom.js";
import { gauge } from "../../gauge.js";
import { windOf } from "../pyre/view.js";
import { TOOL_COLOURS } from "./marks.js";

const outOf = (name, label, count, most, colour) => gauge(name, label, `${count} / ${most}`, count / most, colour);

/** Flames that there is no water for count against the limit too. */
function damage({ ash, doomed, ash_limit: limit }) {
  const share = Math.min(1, (ash + doomed) / Math.max(limit, 1));
  return gauge("burnt", "Burnt + doomed", `${ash} + ${doomed} / ${limit}`, share, "#ff8579");
}

function wind(name) {
  if (name === "CALM") return "calm";
  const { x, y } = windOf(name);
  return [styled(element("i.vane", { ariaHidden: "true" }, "→"), { rotate: `${Math.atan2(y, x)}rad` }), name];
}

export const gauges = (observation, { scene }) => [
  damage(scene),
  outOf("water", "Water", scene.water, scene.water_capacity, TOOL_COLOURS.water),
  outOf("breaks", "Firebreaks", scene.breaks, scene.break_capacity, TOOL_COLOURS.break),
  outOf("steps", "Steps", scene.steps, scene.max_steps),
  gauge("burning", "Burning", String(scene.burning)),
  gauge("wind", "Wind", wind(scene.wind)),
  gauge("humidity", "Humidity", `${Math.round(100 * scene.humidity)}%`),
];
