// The people, the time, the fire's next advance, and what the agent carries.

import { element, styled } from "../../dom.js";
import { gauge } from "../../gauge.js";
import { PERSON_COLOUR, chainColour } from "./things.js";

function carried({ keys, cards }) {
  const item = (kind) => (chain) => styled(element("span", ` ${kind} ${chain}`), { color: chainColour(chain) });
  const items = [...keys.map(item("key")), ...cards.map(item("keycard"))];
  return items.length ? items : "nothing";
}

export function gauges(observation, { scene, ending }) {
  const { following, missing, dead, steps, step_limit: limit, fire_period: period } = scene;
  const everyone = following + missing + dead;
  return [
    gauge("following", "Following", `${following} / ${everyone}`, following / everyone, PERSON_COLOUR),
    gauge("steps", "Steps", `${steps} / ${limit}`, steps / limit),
    dead > 0 && gauge("dead", "Dead", String(dead)),
    period > 0 && ending === "running" && gauge("spread", "Fire spreads in", String(period - (steps % period))),
    gauge("carried", "Carrying", carried(scene)),
  ];
}
