// Playing by hand.

import { report, reporting } from "./api.js";
import { element, toggle } from "./dom.js";
import { LiveEpisode, startForm } from "./live.js";
import { EpisodePanel } from "./panel.js";
import { loadScene } from "./scenes.js";

const AUTO_WAIT_MS = 700;
const MAX_QUEUED = 16;

export function playMode(setup) {
  const panel = new EpisodePanel({ seesAll: false, act, setup });
  let episode, timer;
  let queue = Promise.resolve();
  let [queued, autoWait] = [0, false];

  /** Requests go one at a time, since each carries the actions before it. */
  function enqueue(work) {
    clearTimeout(timer);
    queued += 1;
    queue = queue.then(reporting(work)).then(() => {
      queued -= 1;
      schedule();
    });
  }

  function schedule() {
    clearTimeout(timer);
    if (!autoWait || queued || !episode || episode.ended || !root.isConnected) return;
    timer = setTimeout(() => (document.hidden ? schedule() : act(() => setup.idle_action)), AUTO_WAIT_MS);
  }

  function show() {
    panel.show(episode, episode.moves.length);
    seeAll.hidden = Boolean(panel.world.SHOWS_ALL);
  }

  /** `choose` gets the frame that is current when it leaves the queue, so a key pressed early finds the door then in reach. */
  function act(choose) {
    if (queued >= MAX_QUEUED) return report(new Error("The server is behind, so that key was dropped."));
    enqueue(async () => {
      const action = episode && !episode.ended && (typeof choose === "string" ? choose : choose(episode.frames.at(-1)));
      if (!action) return;
      await episode.play(action);
      show();
    });
  }

  const { form, shuffle } = startForm(setup, "Start", (start) =>
    enqueue(async () => {
      episode = await LiveEpisode.begin(start, { name: "You" });
      await loadScene(episode.frames[0]);
      show();
    }),
  );
  const seeAll = toggle("See all", false, (on) => panel.seeAll(on));
  const switches = element(
    "div.group",
    toggle("Auto-wait", autoWait, (on) => {
      autoWait = on;
      schedule();
    }),
    seeAll,
  );
  const root = element("div", element("div.toolbar", form, switches), element("div.panels", panel.root));
  const shortcuts = new Map([["r", () => form.requestSubmit()], ["n", shuffle]]);

  return {
    root,
    enter: () => (episode ? (show(), schedule()) : form.requestSubmit()),
    leave: () => clearTimeout(timer),
    key(event) {
      const choose = panel.choiceFor(event);
      const work = choose ? () => act(choose) : shortcuts.get(event.key.toLowerCase());
      // A held key must not pile up steps that go on after it is let go.
      if (work && !(event.repeat && queued)) work();
      return Boolean(work);
    },
  };
}
