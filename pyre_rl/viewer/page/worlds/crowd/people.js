// The civilians and the rival.

import { TURN, box, disc, label } from "../../paint/brush.js";
import { healthColour } from "../pyre/agent.js";

const DARK = "#070a11";

/** By status. Those who have left the building have no look. */
export const LOOKS = {
  calm: { name: "calm civilian", colour: "#e6e1d3", badge: "" },
  panicking: { name: "panicking civilian", colour: "#ff8fc0", badge: "!" },
  following: { name: "follower", colour: "#6ecdff", badge: "" },
  rival: { name: "rival", colour: "#b779ff", badge: "R" },
  dead: { name: "dead", colour: "#6d727c", badge: "×" },
};

/** On the unit square. */
export function drawPerson(ctx, { status, health }) {
  const { colour, badge } = LOOKS[status];
  disc(ctx, `${DARK}d9`, 0.5, 0.5, 0.47);
  disc(ctx, colour, 0.5, 0.3, 0.16);
  ctx.beginPath();
  ctx.ellipse(0.5, 0.8, 0.28, 0.31, 0, TURN / 2, 0);
  ctx.fill();
  if (badge) {
    disc(ctx, colour, 0.83, 0.19, 0.19);
    label(ctx, DARK, badge, 0.83, 0.19, 0.33);
  }
  if (health > 0 && health < 100) {
    box(ctx, DARK, 0.1, 0.86, 0.8, 0.12);
    box(ctx, healthColour(health), 0.1, 0.86, 0.008 * health, 0.12);
  }
}

/** People move, so none is drawn from memory. Those who share a cell stand smaller, along its diagonal. */
export function drawPeople(ctx, { people, at, seesAll }) {
  const shown = people.filter(({ status, x, y }) => status in LOOKS && (seesAll || (status !== "dead" && at(x, y)?.inSight)));
  for (const together of Map.groupBy(shown, ({ x, y }) => `${x} ${y}`).values()) {
    const size = together.length > 1 ? 0.7 : 1;
    together.forEach((person, order) => {
      const shift = order && ((1 - size) * order) / (together.length - 1);
      ctx.save();
      ctx.transform(size, 0, 0, size, person.x + shift, person.y + shift);
      drawPerson(ctx, person);
      ctx.restore();
    });
  }
}
