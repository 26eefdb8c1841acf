// Starts the page, and switches between its modes. A mode has `root`, `key(event)` and `leave()`, and may have `enter(state)`.

import { linkTo, readAddress } from "./address.js";
import { get, report, reporting } from "./api.js";
import { keyIsTaken } from "./dom.js";
import { playMode } from "./play.js";
import { replayMode } from "./replay.js";
import { runsMode } from "./run/index.js";
import { watchMode } from "./watch.js";

const MODES = new Map([["play", playMode], ["watch", watchMode], ["replay", replayMode], ["runs", runsMode]]);

async function start() {
  const setup = await get("setup");
  document.querySelector("#world").textContent = setup.world;
  const made = new Map();
  let mode;

  const open = reporting(async () => {
    const { name: asked, state } = readAddress();
    const name = MODES.has(asked) ? asked : "play";
    if (name !== asked) {
      report(new Error(`The address names “${asked.slice(0, 40)}”, which is not a page of the viewer.`));
      history.replaceState(null, "", "#play");
    }
    linkTo(name, location.hash || "#play");
    mode?.leave();
    if (!made.has(name)) made.set(name, MODES.get(name)(setup));
    mode = made.get(name);
    document.querySelector("main").replaceChildren(mode.root);
    for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash.split("?")[0] === `#${name}` ? "page" : null;
    await mode.enter?.(state);
  });

  addEventListener("hashchange", open);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") report(null);
    if (!keyIsTaken(event) && mode.key(event)) event.preventDefault();
  });
  // After a mouse click, Space should reach the episode and not press the same control again.
  addEventListener("click", (event) => {
    if (event.detail) setTimeout(() => document.activeElement.matches("a, button, [type=checkbox]") && document.activeElement.blur());
  });
  // So should the arrow keys after a mouse choice from a list. A list reached by keyboard keeps the focus.
  let pointing = false;
  addEventListener("pointerdown", () => (pointing = true));
  addEventListener("keydown", (event) => event.key === "Tab" && (pointing = false));
  addEventListener("change", (event) => pointing && event.target.matches("select") && event.target.blur());
  await open();
}

reporting(start)();
