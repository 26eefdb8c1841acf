// Replaying saved episodes, one or two side by side.

import { get, reporting } from "./api.js";
import { element } from "./dom.js";
import { Picker } from "./picker.js";
import { Theatre, emptyMode } from "./theatre.js";

export function replayMode(setup, world) {
  const theatre = new Theatre(world);
  const root = element("div");

  async function show() {
    const episodes = [left.episode, right.episode].filter(Boolean);
    const [first, second] = episodes;
    if (second && (first.seed !== second.seed || first.difficulty !== second.difficulty)) {
      episodes[1] = { ...second, notes: [...second.notes, "This is not the episode on the left."] };
    }
    const stranger = episodes.find((episode) => episode.world !== setup.world);
    await theatre.load(stranger ? [] : episodes);
    if (stranger) throw new Error(`That episode is from the world ${stranger.world}, and this server shows ${setup.world}.`);
    if (!episodes.length) theatre.say("No episode to show.");
  }

  /** What was loaded is shown even if the rest failed, so that no episode stays under another's name. */
  const thenShow = (work) => reporting(() => work().finally(show));
  // The right side follows the left to the same building and fire, where its file has them.
  const left = new Picker("File", false, (pick) => thenShow(() => pick().then(() => right.follow(left.episode)))());
  const right = new Picker("Beside", true, (pick) => thenShow(() => pick(left.episode))());

  async function enter() {
    const files = await get("saved");
    if (!files.length) {
      root.replaceChildren(emptyMode("No saved episodes", "pyre-rl serve --replay FOLDER").root);
      return;
    }
    root.replaceChildren(element("div.toolbar.pickers", left.root, right.root), theatre.root);
    for (const picker of [left, right]) picker.offer(files);
    if (left.episode) return theatre.show();
    theatre.say("Reading the file…");
    await left.open().finally(show);
  }

  return { root, enter, leave: () => theatre.pause(), key: (event) => theatre.key(event) };
}
