// Work that goes one piece at a time, since each request carries the actions before it.

export class Queue {
  #waiting = [];

  /** A failure drops whatever waits behind it. `onIdle` is called each time that the queue runs dry. */
  constructor(onFailure, onIdle) {
    this.onFailure = onFailure;
    this.onIdle = onIdle;
  }

  get length() {
    return this.#waiting.length;
  }

  add(work) {
    if (this.#waiting.push(work) === 1) this.#run(this.#waiting);
  }

  /** Work under way is not waited for, and its failure is not reported. */
  clear() {
    this.#waiting = [];
  }

  async #run(waiting) {
    try {
      while (waiting === this.#waiting && waiting.length) {
        await waiting[0]();
        waiting.shift();
      }
    } catch (error) {
      if (waiting !== this.#waiting) return;
      this.clear();
      this.onFailure(error);
    }
    this.onIdle();
  }
}
