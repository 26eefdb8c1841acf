// The scene of the rescue.

export { gauges } from "./gauges.js";
export { LEGEND } from "./legend.js";
export { painter } from "./painter.js";

export const STYLE = true;
