// All that the viewer knows of the burning building. Another world gives the same names from a folder of its own.

export { shortName } from "./actions.js";
export { controls } from "./controls.js";
export { gauges } from "./gauges.js";
export { painter } from "./painter.js";

export const ENDINGS = { success: "Evacuated", death: "Overcome", timeout: "Out of time" };
