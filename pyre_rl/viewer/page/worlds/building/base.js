// What the scene of a world made of Pyre's parts is built from: Pyre's own, with layers and legend entries swapped.

import { LEGEND } from "../pyre/legend.js";
import { buildView } from "../pyre/view.js";

export { controls } from "../pyre/controls.js";
export { gauges } from "../pyre/gauges.js";
export { alone, cell, onFloor } from "../pyre/legend.js";
export { painter as painterWith } from "../pyre/painter.js";

/** Pyre's legend, and then `more`. By label, `changes` gives an entry other fields, or drops it with null. */
export const legendWith = (changes, ...more) => [
  ...LEGEND.filter(({ label }) => changes[label] !== null).map((entry) => ({ ...entry, ...changes[entry.label] })),
  ...more,
];

/** For a world whose `fire` layer is another hazard. Each cell's `danger` is that layer as last seen, and nothing is sooty. */
export function viewWithoutFire(frames, index, seesAll) {
  const view = buildView(frames, index, seesAll);
  for (const place of view.cells) Object.assign(place, { danger: place.rubble ? 0 : place.scorch, scorch: 0 });
  return view;
}
