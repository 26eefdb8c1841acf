// Where a live episode starts: a difficulty and a seed, from the form or from the address.

import { wholeNumber } from "./address.js";
import { element, field, option } from "./dom.js";

/** What the address asks for. It throws if this server cannot play that. */
export function startIn(state, setup) {
  const [world, difficulty] = [state.get("world") ?? setup.world, state.get("difficulty") ?? setup.difficulty];
  if (world !== setup.world) {
    throw new Error(`The address is of an episode in “${world.slice(0, 40)}”, and this server plays ${setup.world}.`);
  }
  const known = setup.difficulties.find((name) => name.toLowerCase() === difficulty.toLowerCase());
  if (!known) {
    throw new Error(`The address names the difficulty “${difficulty.slice(0, 40)}”, and this server has ${setup.difficulties.join(", ")}.`);
  }
  return { difficulty: known, seed: wholeNumber(state, "seed") };
}

/** `begin` is given the difficulty and the seed. */
export function startForm(setup, verb, begin, ...first) {
  const difficulty = element("select", { name: "difficulty" }, setup.difficulties.map((name) => option(name)));
  const seed = element("input", { name: "seed", type: "number", min: 0, max: Number.MAX_SAFE_INTEGER, required: true });
  const show = (start) => {
    difficulty.value = start.difficulty;
    seed.value = start.seed;
  };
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
    "form.group.start",
    { onsubmit },
    first,
    field("Difficulty", difficulty),
    field("Seed", seed),
    element("button.primary", verb),
    element("button", { type: "button", onclick: shuffle }, "Random seed"),
  );
  show({ difficulty: setup.difficulty, seed: 0 });
  return { form, shuffle, show };
}
