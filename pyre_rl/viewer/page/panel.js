// One episode at one step: its picture, gauges, narrative, decision and log.

import { decisionCards } from "./decision.js";
import { card, element, fill, signed } from "./dom.js";
import { Log } from "./log.js";
import { Scene } from "./scene.js";

function settings({ privileged, encoding, decoding } = {}) {
  const temperature = decoding?.temperature;
  return [privileged && "privileged", encoding, temperature != null && `temperature ${temperature}`].filter(Boolean);
}

export class EpisodePanel {
  /** `controls` take the place of the decision when a person plays. `seek` makes the log's lines clickable. */
  constructor(world, seesAll, controls, seek) {
    this.world = world;
    this.controls = controls;
    this.scene = new Scene(world.painter(), seesAll);
    this.log = new Log(world, seek);
    this.title = element("div.title");
    this.gauges = element("div.gauges");
    this.banner = element("div.banner");
    this.narrative = element("p");
    this.detail = element("div.detail", controls);
    this.root = element(
      "article.panel",
      element(
        "div.layout",
        this.title,
        element("div.picture", this.gauges, element("div.scene", this.scene.canvas, this.banner)),
        card("narrative", "Narrative", this.narrative),
        this.detail,
        card("log", "Log", this.log.root),
      ),
    );
  }

  seeAll(on) {
    this.scene.seeAll(on);
  }

  show(episode, index) {
    const frame = episode.frames[index];
    const { observation, ending } = frame;
    const earned = episode.moves.slice(0, index).reduce((sum, move) => sum + move.reward, 0);
    const tags = [episode.difficulty, `seed ${episode.seed}`, ...settings(episode.policy)];
    fill(
      this.title,
      element("strong", episode.name),
      tags.map((tag) => element("span.tag", String(tag))),
      episode.notes.map((note) => element("p.note", note)),
    );
    fill(this.gauges, this.world.gauges(observation, frame), element("div.gauge.return", element("span", "Return"), element("b", signed(earned))));
    this.banner.textContent = this.world.ENDINGS[ending] ?? "";
    this.banner.dataset.ending = ending;
    this.narrative.textContent = observation.narrative;
    const shortName = (action) => this.world.shortName(action, frame);
    if (!this.controls) fill(this.detail, episode.moves[index] && decisionCards(shortName, episode.moves[index]));
    this.log.show(episode, index);
    this.scene.show(episode, index);
  }
}
