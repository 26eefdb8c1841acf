// Health, wind and steps.

import { element, styled } from "../../dom.js";
import { healthColour } from "./agent.js";
import { windOf } from "./view.js";

const gauge = (name, label, ...content) => element(`div.gauge.${name}`, element("span", label), content);

export function gauges({ agent_health: health, wind_dir: wind, map_state: map }) {
  const { x, y } = windOf(wind);
  const vane = (x || y) !== 0 && styled(element("i.vane", { ariaHidden: "true" }, "→"), { rotate: `${Math.atan2(y, x)}rad` });
  const bar = (share, colour) => styled(element("span.bar"), { "--share": share, "--fill": colour });
  return [
    gauge("health", "Health", element("b", String(+health.toFixed(1))), bar(health / 100, healthColour(health))),
    gauge("steps", "Steps", element("b", `${map.step_count} / ${map.max_steps}`), bar(map.step_count / map.max_steps, "#8b9bb4")),
    gauge("wind", "Wind", element("b", vane, wind === "CALM" ? "calm" : wind)),
  ];
}
