// Playing by hand.

import { remember } from "./address.js";
import { element, toggle } from "./dom.js";
import { LiveEpisode } from "./live.js";
import { hasProblem, report } from "./notices.js";
import { EpisodePanel } from "./panel.js";
import { Queue } from "./queue.js";
import { startForm, startIn } from "./start.js";

const AUTO_WAIT_MS = 700;
const MAX_QUEUED = 16;

/** Each distinct call once, and the actions as places among them, which keeps a link short. */
function packed(actions) {
  const calls = [...new Set(actions)];
  return { actions: actions.map((action) => calls.indexOf(action)).join("."), call: calls };
}

function actionsIn(state) {
  const calls = state.getAll("call");
  const actions = state.get("actions") ? state.get("actions").split(".").map((place) => /^\d+$/.test(place) && calls[place]) : [];
  if (!actions.every(Boolean)) throw new Error("The address lacks some of its actions: it may have been cut short.");
  return actions;
}

export function playMode(setup) {
  const panel = new EpisodePanel({ seesAll: false, act, setup });
  const queue = new Queue((error) => report(error, error.retry), schedule);
  let episode, timer, latestStart;
  let autoWait = false;
  /** Whether the message on view is of a refused call, which the next good one answers. */
  let refused = false;

  function schedule() {
    clearTimeout(timer);
    if (!autoWait || !episode || episode.ended || !root.isConnected) return;
    const paused = () => document.hidden || hasProblem() || queue.length;
    timer = setTimeout(() => (paused() ? schedule() : act(setup.idle_action)), AUTO_WAIT_MS);
  }

  function show(push = false) {
    const { difficulty, seed, actions } = episode;
    panel.show(episode, actions.length);
    panel.root.hidden = false;
    seeAll.hidden = Boolean(panel.world.SHOWS_ALL);
    remember("play", { world: setup.world, difficulty, seed, ...packed(actions) }, { push });
  }

  async function play(game, action) {
    const step = game.moves.length;
    try {
      await game.play(action);
    } catch (error) {
      refused = !error.transient;
      if (refused) throw error;
      const retry = () => game === episode && game.moves.length === step && act(action);
      throw Object.assign(new Error(`${error.message} At step ${step}, ${action} was not played.`), { retry });
    }
    if (game !== episode) return;
    if (refused) report(null);
    refused = false;
    show();
  }

  /** A function gets the frame that is current when its turn comes, so a key pressed early finds the door then in reach. */
  function act(choice) {
    if (queue.length >= MAX_QUEUED) return report(new Error("The server is behind, so that key was dropped."));
    const aimedAt = episode?.frames.at(-1);
    clearTimeout(timer);
    queue.add(async () => {
      if (!episode || episode.ended) return;
      const frame = episode.frames.at(-1);
      const outdated = aimedAt?.legal.includes(choice) && !frame.legal.includes(choice);
      const action = typeof choice === "function" ? choice(frame) : choice;
      if (outdated) panel.say("That choice had gone before its turn came, and was not played.");
      else if (action) await play(episode, action);
      else panel.say("That key has no action now.");
    });
  }

  function begin(start, push) {
    latestStart = start;
    refused = false;
    queue.clear();
    queue.add(async () => {
      const begun = await LiveEpisode.begin(start, { name: "You" }).catch((error) => {
        if (error.transient) throw Object.assign(error, { retry: () => begin(start, push) });
        if (!start.actions?.length) throw error;
        if (start === latestStart) beginInstead(`The actions in the address cannot be played: ${error.message}`, start);
      });
      if (start !== latestStart) return;
      episode = begun;
      show(push);
    });
  }

  function beginInstead(complaint, { difficulty, seed }) {
    report(new Error(`${complaint.replace(/\.?$/, ".")} A new game has begun.`));
    starter.show({ difficulty, seed });
    begin({ difficulty, seed }, false);
  }

  function enter(state) {
    try {
      const start = { ...startIn(state, setup), actions: actionsIn(state) };
      starter.show(start);
      begin(start, false);
    } catch (error) {
      beginInstead(error.message, { difficulty: setup.difficulty, seed: 0 });
    }
  }

  const starter = startForm(setup, "Start", (start) => {
    report(null);
    begin(start, true);
  });
  const seeAll = toggle("See all", false, (on) => panel.seeAll(on));
  const waits = toggle("Auto-wait", autoWait, (on) => {
    autoWait = on;
    schedule();
  });
  const help = element("span.soft.keys", element("span", element("kbd", "R"), " restarts"), element("span", element("kbd", "N"), " new seed"));
  const toolbar = element("div.toolbar", starter.form, element("div.group.switches", help, waits, seeAll));
  const root = element("div", toolbar, element("div.panels", panel.root));
  const shortcuts = new Map([["r", () => starter.form.requestSubmit()], ["n", starter.shuffle]]);
  panel.root.hidden = true;

  return {
    root,
    enter,
    leave: () => clearTimeout(timer),
    key(event) {
      const choose = panel.choiceFor(event);
      const work = choose ? () => act(choose) : shortcuts.get(event.key.toLowerCase());
      // A held key must not pile up steps that go on after it is let go, nor run on past a failure.
      if (work && !(event.repeat && (queue.length || hasProblem()))) work();
      return Boolean(work) || panel.scene.camera.key(event);
    },
  };
}
