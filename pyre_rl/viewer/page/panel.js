// One episode at one step: its goal, picture, gauges, legend, narrative, decision or controls, and log.

import { controls, keyName } from "./controls.js";
import { decisionCards } from "./decision.js";
import { card, element, fill, signed } from "./dom.js";
import { gauge } from "./gauge.js";
import { legendItems } from "./legend.js";
import { Log } from "./log.js";
import { Scene } from "./scene.js";
import { sceneOf } from "./scenes.js";

function settings({ privileged, encoding, decoding } = {}) {
  const temperature = decoding?.temperature;
  return [privileged && "privileged", encoding, temperature != null && `temperature ${temperature}`].filter(Boolean);
}

/** A double click is one choice. Only the arrows of a pad are meant to be hammered. */
function dropSecondClick(event) {
  if (event.detail !== 2 || !event.target.closest(".detail button, canvas") || event.target.closest(".pad")) return;
  event.stopPropagation();
  event.preventDefault();
}

export class EpisodePanel {
  /** The module that draws the episode on view. */
  world = null;
  #controls = null;
  #frame = null;

  /** With `act` a person plays, and controls take the place of the decision. `seek` makes the log's lines clickable. */
  constructor({ seesAll, act, setup, seek }) {
    this.act = act;
    this.setup = setup;
    this.scene = new Scene(seesAll, act);
    this.log = new Log(seek);
    this.title = element("div.title");
    this.goal = element("p.goal");
    this.gauges = element("div.gauges");
    this.banner = element("strong.banner");
    this.reason = element("span.reason");
    this.feedback = element("span.feedback");
    this.outcome = element("p.outcome", { role: "status" }, this.banner, this.reason, this.feedback);
    this.legend = element("ul.legend", { ariaLabel: "Legend" });
    this.narrative = element("p");
    this.detail = element("div.detail");
    const { camera } = this.scene;
    const picture = element("div.picture", this.gauges, camera.root, element("div.caption", this.outcome, camera.buttons));
    this.root = element(
      "article.panel",
      element(
        "div.layout",
        element("div.heading", this.title, this.goal),
        element("div.stage", picture, this.legend),
        card("narrative", "Narrative", this.narrative),
        this.detail,
        card("log", "Log", this.log.root),
      ),
    );
    if (act) this.root.addEventListener("click", dropSecondClick, { capture: true });
  }

  /** A remark on a key or a click that played nothing. */
  say(text) {
    fill(this.feedback, text);
  }

  seeAll(on) {
    this.scene.seeAll(on);
  }

  /** What a key press would play, as a function of the frame; or nothing, if the key has no meaning here. */
  choiceFor(event) {
    const control = (frame) => frame.controls.find(({ key }) => key === keyName(event));
    return this.#controls?.key?.(event) || (this.#frame && control(this.#frame) && ((frame) => control(frame)?.action));
  }

  #useWorldOf(frame) {
    const world = sceneOf(frame);
    if (world === this.world) return;
    this.world = world;
    this.root.dataset.scene = frame.drawn_by;
    this.scene.painter = world.painter();
    if (!this.act) return;
    this.#controls = (world.controls ?? controls)(this.act, this.setup);
    fill(this.detail, this.#controls.root);
  }

  #explain(frame, lastMove) {
    const { LEGEND = [] } = this.world;
    fill(this.goal, frame.goal && [element("b", "Goal"), " ", frame.goal]);
    fill(this.legend, legendItems(typeof LEGEND === "function" ? LEGEND(frame) : LEGEND));
    this.outcome.dataset.ending = frame.ending;
    this.banner.textContent = frame.verdict?.title ?? "";
    this.reason.textContent = frame.verdict?.reason ?? "";
    fill(this.feedback, lastMove?.feedback && [element("b", `${lastMove.words}:`), " ", lastMove.feedback]);
  }

  show(episode, index) {
    const [frame, move] = [episode.frames[index], episode.moves[index]];
    this.#frame = frame;
    this.#useWorldOf(frame);
    const earned = episode.moves.slice(0, index).reduce((sum, { reward }) => sum + reward, 0);
    const tags = [episode.difficulty, `seed ${episode.seed}`, ...settings(episode.policy)];
    fill(
      this.title,
      element("strong", episode.name),
      tags.map((tag) => element("span.tag", String(tag))),
      episode.notes.map((note) => element("p.note", note)),
    );
    fill(this.gauges, this.world.gauges(frame.observation, frame), gauge("return", "Return", signed(earned)));
    this.scene.camera.root.hidden = frame.drawn_by === "tiles" && !frame.picture.rows.length;
    this.#explain(frame, episode.moves[index - 1]);
    this.narrative.textContent = frame.observation.narrative;
    const inWords = (action) => (action === move.action ? move.words : (frame.words[action] ?? action));
    if (this.#controls) this.#controls.show(frame);
    else fill(this.detail, move && decisionCards(inWords, move));
    this.log.show(episode, index);
    this.scene.show(episode, index);
  }
}
