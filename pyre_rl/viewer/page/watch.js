// Watching the server's policies, one or two on the same episode.

import { remember, wholeNumber } from "./address.js";
import { element, field, option } from "./dom.js";
import { LiveEpisode } from "./live.js";
import { reporting } from "./notices.js";
import { Player, emptyMode } from "./player.js";
import { startForm, startIn } from "./start.js";

const INVITATION = "Pick a policy and press Watch.";

export function watchMode(setup) {
  if (!setup.policies.length) return emptyMode("No policies to watch", "pyre-rl serve --policy explorer --policy runs/quickstart");
  // An address names its policies, since their order may change with a restart. Two endpoints can serve one model.
  const names = setup.policies.map(({ name }, number, all) =>
    all.findIndex((other) => other.name === name) === number ? name : `${name} (${number + 1})`,
  );
  const choices = () => names.map((name, number) => option(number, name));
  const first = element("select", { name: "policy" }, choices());
  const second = element("select", { name: "beside" }, option("", "nothing"), choices());
  let latest, shown;
  const player = new Player((step) => remember("watch", { ...shown, step }));

  async function begin(start, step, playing) {
    latest = start;
    player.pause();
    const numbers = [first.value, second.value].filter((value) => value !== "");
    const begun = await Promise.all(numbers.map((number) => LiveEpisode.begin(start, { number, ...setup.policies[number] })));
    if (latest !== start) return;
    shown = { world: setup.world, ...start, policy: numbers.map((number) => names[number]) };
    remember("watch", { ...shown, step }, { push: playing });
    await player.load(begun, playing && root.isConnected, step);
  }

  function numberOf(name) {
    if (names.includes(name)) return names.indexOf(name);
    throw new Error(`The address names the policy “${name.slice(0, 80)}”, and this server has ${names.join(", ")}.`);
  }

  async function enter(state) {
    const policy = state.getAll("policy");
    const wanted = { world: state.get("world"), difficulty: state.get("difficulty"), seed: Number(state.get("seed")), policy };
    // The decisions are kept, since an endpoint would charge for them again.
    if (JSON.stringify(wanted) === JSON.stringify(shown)) return player.seek(wholeNumber(state, "step"));
    latest = shown = null;
    await player.load([]);
    player.say(INVITATION);
    const start = startIn(state, setup);
    starter.show(start);
    if (!policy.length) return;
    [first.value, second.value = ""] = policy.map(numberOf);
    await begin(start, wholeNumber(state, "step"), false);
  }

  const starter = startForm(setup, "Watch", reporting((start) => begin(start, 0, true)), field("Policy", first), field("Beside", second));
  const root = element("div", element("div.toolbar", starter.form), player.root);
  return { root, enter, leave: () => player.pause(), key: (event) => player.key(event) };
}
