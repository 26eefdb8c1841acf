// The scene of the burning building.

export { controls } from "./controls.js";
export { gauges } from "./gauges.js";
export { LEGEND } from "./legend.js";
export { painter } from "./painter.js";
