// The scene of the forest fire.

export { gauges } from "./gauges.js";
export { LEGEND } from "./legend.js";
export { painter } from "./painter.js";

export const SHOWS_ALL = true;
export const STYLE = true;
