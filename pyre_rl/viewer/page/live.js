// An episode that is being played. The server keeps no copy: each request carries its seed and actions.

import { SECONDS, post } from "./api.js";
import { loadScene } from "./scenes.js";

export class LiveEpisode {
  notes = [];
  #deciding = null;

  /** `watched` is the server's description of a policy, with its index as `number`. Without one, a person plays. */
  static async begin({ difficulty, seed, actions = [] }, watched = {}) {
    const played = await post("restore", { difficulty, seed, actions }, actions.length ? SECONDS.file : SECONDS.step);
    await loadScene(played.frames[0]);
    return Object.assign(new LiveEpisode(), { difficulty, seed, ...played, ...watched });
  }

  get ended() {
    return this.frames.at(-1).ending !== "running";
  }

  get actions() {
    return this.moves.map((move) => move.action);
  }

  async #extend(path, actions, seconds) {
    const { move, frame } = await post(path, { difficulty: this.difficulty, seed: this.seed, actions }, seconds);
    this.moves.push(move);
    this.frames.push(frame);
  }

  play(action) {
    return this.#extend("play", [...this.actions, action], SECONDS.step);
  }

  /** Resolves once the policy has decided on frame `index`, or the episode has ended. */
  async advanceTo(index) {
    while (this.moves.length <= index && !this.ended) {
      this.#deciding ??= this.#extend(`policies/${this.number}`, this.actions, SECONDS.policy).finally(() => (this.#deciding = null));
      await this.#deciding;
    }
  }
}
