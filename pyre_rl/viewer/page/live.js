// An episode that is being played. The server keeps no copy: each request carries its seed and actions.

import { post } from "./api.js";
import { element, field, option } from "./dom.js";

export class LiveEpisode {
  frames = [];
  moves = [];
  notes = [];
  #deciding = null;

  /** `watched` is the server's description of a policy, with its index as `number`. Without one, a person plays. */
  static async begin({ difficulty, seed }, watched = {}) {
    const episode = Object.assign(new LiveEpisode(), { difficulty, seed, ...watched });
    episode.frames.push((await post("play", { difficulty, seed })).frame);
    return episode;
  }

  get ended() {
    return this.frames.at(-1).ending !== "running";
  }

  async #extend(path, ...more) {
    const actions = [...this.moves.map((move) => move.action), ...more];
    const { move, frame } = await post(path, { difficulty: this.difficulty, seed: this.seed, actions });
    this.moves.push(move);
    this.frames.push(frame);
  }

  play(action) {
    return this.#extend("play", action);
  }

  /** Resolves once the policy has decided on frame `index`, or the episode has ended. */
  async advanceTo(index) {
    while (this.moves.length <= index && !this.ended) {
      await (this.#deciding ??= this.#extend(`policies/${this.number}`).finally(() => (this.#deciding = null)));
    }
  }
}

/** The form that picks a difficulty and a seed. `begin` is given both. */
export function startForm(setup, verb, begin, ...first) {
  const difficulty = element("select", { name: "difficulty" }, setup.difficulties.map((name) => option(name)));
  difficulty.value = setup.difficulty;
  const seed = element("input", { name: "seed", type: "number", min: 0, max: Number.MAX_SAFE_INTEGER, value: 0, required: true });
  const shuffle = () => {
    seed.value = Math.floor(Math.random() * 100_000);
    form.requestSubmit();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    document.activeElement.blur();
    begin({ difficulty: difficulty.value, seed: Number(seed.value) });
  };
  const form = element(
    "form.group",
    { onsubmit },
    first,
    field("Difficulty", difficulty),
    field("Seed", seed),
    element("button.primary", verb),
    element("button", { type: "button", onclick: shuffle }, "Random seed"),
  );
  return { form, shuffle };
}
