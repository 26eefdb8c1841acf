// Replaying saved episodes, one or two side by side.

import { get, reporting } from "./api.js";
import { element } from "./dom.js";
import { Picker } from "./picker.js";
import { Player, emptyMode } from "./player.js";

export function replayMode(setup, world) {
  const player = new Player(world);
  const root = element("div");

  async function show() {
    const episodes = [left.episode, right.episode].filter(Boolean);
    const [first, second] = episodes;
    if (second && (first.seed !== second.seed || first.difficulty !== second.difficulty)) {
      episodes[1] = { ...second, notes: [...second.notes, "This is not the episode on the left."] };
    }
    const otherWorld = episodes.find((episode) => episode.world !== setup.world);
    await player.load(otherWorld ? [] : episodes);
    if (otherWorld) throw new Error(`That episode is from the world ${otherWorld.world}, and this server shows ${setup.world}.`);
    if (!episodes.length) player.say("No episode to show.");
  }

  /** What was loaded is shown even if the rest failed, so that an old episode never appears under a new file's name. */
  const thenShow = (work) => reporting(() => work().finally(show));
  // The right side shows the same seed and difficulty as the left, if its file has that episode.
  const left = new Picker("File", false, (pick) => thenShow(() => pick().then(() => right.follow(left.episode)))());
  const right = new Picker("Beside", true, (pick) => thenShow(() => pick(left.episode))());

  async function enter() {
    const files = await get("saved");
    if (!files.length) {
      root.replaceChildren(emptyMode("No saved episodes", "pyre-rl serve --replay FOLDER").root);
      return;
    }
    root.replaceChildren(element("div.toolbar.pickers", left.root, right.root), player.root);
    for (const picker of [left, right]) picker.offer(files);
    if (left.episode) return player.show();
    player.say("Reading the file…");
    await left.open().finally(show);
  }

  return { root, enter, leave: () => player.pause(), key: (event) => player.key(event) };
}
