// All that the viewer knows of the burning building. `../tiles` gives the same names for every other world.

export { shortName } from "./actions.js";
export { controls } from "./controls.js";
export { gauges } from "./gauges.js";
export { painter } from "./painter.js";

export const ENDINGS = { success: "Evacuated", death: "Overcome", timeout: "Out of time" };
