// Health, wind and steps.

import { element, styled } from "../../dom.js";
import { gauge } from "../../gauge.js";
import { healthColour } from "./agent.js";
import { windOf } from "./view.js";

export function gauges({ agent_health: health, wind_dir: wind, map_state: map }) {
  const { x, y } = windOf(wind);
  const vane = (x || y) !== 0 && styled(element("i.vane", { ariaHidden: "true" }, "→"), { rotate: `${Math.atan2(y, x)}rad` });
  return [
    gauge("health", "Health", String(+health.toFixed(1)), health / 100, healthColour(health)),
    gauge("steps", "Steps", `${map.step_count} / ${map.max_steps}`, map.step_count / map.max_steps),
    gauge("wind", "Wind", [vane, wind === "CALM" ? "calm" : wind]),
  ];
}
