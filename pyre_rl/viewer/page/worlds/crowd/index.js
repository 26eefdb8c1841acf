// The scene of the crowded building: Pyre's, with its people and a button to call them.

import { controlButton, refill } from "../../controls.js";
import { element } from "../../dom.js";
import { gauge } from "../../gauge.js";
import { controls as pyreControls, gauges as pyreGauges, legendWith, onFloor, painterWith } from "../building/base.js";
import { buildView } from "../pyre/view.js";
import { LOOKS, drawPeople, drawPerson } from "./people.js";

const viewOf = (frames, index, seesAll) => ({
  ...buildView(frames, index, seesAll),
  people: frames[index].observation.map_state.people,
});

export const painter = () => painterWith({ viewOf, marks: drawPeople });

export const LEGEND = legendWith(
  {},
  ...Object.entries(LOOKS).map(([status, { name }]) => onFloor(name, (ctx) => drawPerson(ctx, { status, health: 100 }))),
);

export function gauges(observation, { scene }) {
  const [title, status] = observation.agent_evacuated ? ["Led out", "led_out"] : ["Following", "following"];
  const count = observation.map_state.people.filter((person) => person.status === status).length;
  return [...pyreGauges(observation), gauge("followers", title, `${count} / ${scene.civilians}`)];
}

export function controls(act) {
  const pyre = pyreControls(act);
  const people = element("div.choices");
  pyre.root.querySelector(".pads").after(element("h3", "People"), people);

  function show(frame) {
    pyre.show(frame);
    const call = frame.controls.find(({ group }) => group === "People");
    refill(people, controlButton(act, call, frame.ending !== "running"));
  }

  return { ...pyre, show };
}
