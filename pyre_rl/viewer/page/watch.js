// Watching the server's policies, one or two on the same episode.

import { reporting } from "./api.js";
import { element, field, option } from "./dom.js";
import { LiveEpisode, startForm } from "./live.js";
import { Player, emptyMode } from "./player.js";

export function watchMode(setup) {
  if (!setup.policies.length) return emptyMode("No policies to watch", "pyre-rl serve --policy explorer --policy runs/quickstart");
  const player = new Player();
  const choices = () => setup.policies.map((policy, number) => option(number, policy.name));
  const first = element("select", { name: "policy" }, choices());
  const second = element("select", { name: "beside" }, option("", "nothing"), choices());
  let latest;

  const begin = reporting(async (start) => {
    latest = start;
    player.pause();
    const numbers = [first.value, second.value].filter((value) => value !== "");
    const begun = await Promise.all(numbers.map((number) => LiveEpisode.begin(start, { number, ...setup.policies[number] })));
    if (latest === start) await player.load(begun, root.isConnected);
  });
  const { form } = startForm(setup, "Watch", begin, field("Policy", first), field("Beside", second));
  const root = element("div", element("div.toolbar", form), player.root);
  player.say("Pick a policy and press Watch.");
  return { root, enter: () => player.show(), leave: () => player.pause(), key: (event) => player.key(event) };
}
