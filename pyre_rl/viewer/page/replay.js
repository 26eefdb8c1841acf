// Replaying saved episodes, one or two side by side.

import { remember, wholeNumber } from "./address.js";
import { get, reporting } from "./api.js";
import { element, fill } from "./dom.js";
import { NO_FILTERS, Picker } from "./picker.js";
import { Player, emptyMode } from "./player.js";
import { transcript } from "./run/transcript.js";

const EPISODE_KEYS = { "[": "previous", "]": "next" };
const isText = (episode) => "observations" in episode;

function stateIn(address) {
  const texts = ["file", "beside", ...Object.keys(NO_FILTERS)].map((name) => [name, address.get(name) ?? ""]);
  const numbers = ["episode", "other"].map((name) => [name, wholeNumber(address, name, "")]);
  return { ...Object.fromEntries([...texts, ...numbers]), step: wholeNumber(address, "step") };
}

const pathOf = (key) => `saved/${encodeURIComponent(key)}`;

/** Fills `found` as it goes, so that the first file's episode is shown even if the second's cannot be. */
async function load({ file, other, step, ...query }, files, found) {
  const open = async (key, number) => {
    const episode = await get(`${pathOf(key)}/${number}`);
    return { ...episode, name: files.find((each) => each.key === key)?.name };
  };
  try {
    found.page = await get(pathOf(file), query);
  } catch (error) {
    if (query.beside) await load({ file, ...query, beside: "", beside_ending: "", outcome: "" }, files, found);
    throw error;
  }
  const entry = found.page.episodes.find(({ number }) => number === found.page.chosen);
  if (!entry) return;
  const first = await open(file, entry.number);
  found.episodes.push(first);
  if (!query.beside) return;
  found.other = other === "" ? entry.beside?.number : other;
  if (found.other == null) {
    first.notes.push("The second file has no episode of this world, seed and difficulty.");
    return;
  }
  const second = await open(query.beside, found.other);
  if (isText(first) !== isText(second)) throw new Error("A text environment's episode cannot go beside a world's.");
  if (["world", "seed", "difficulty"].some((key) => first[key] !== second[key])) {
    second.notes.push("This is not the episode on the left.");
  }
  found.episodes.push(second);
}

export function replayMode(setup) {
  let [state, latestRequest] = [null, 0];
  const player = new Player((step) => remember("replay", Object.assign(state, { step })));
  const picker = new Picker(setup.world, reporting((changes) => refresh({ ...state, ...changes })));
  const transcripts = element("div.panels");
  const content = element("div", picker.root, player.root, transcripts);
  const empty = emptyMode("No saved episodes", "pyre-rl serve --replay FOLDER").root;
  empty.hidden = true;

  async function show({ page, other, episodes }) {
    if (page) {
      Object.assign(state, { start: "", episode: page.chosen ?? "" });
      picker.showPage(page, state, other);
    } else picker.hidePage();
    remember("replay", state);
    const told = episodes.some(isText);
    fill(transcripts, told && episodes.map(transcript));
    await player.load(told ? [] : episodes, false, state.step);
    if (!episodes.length) player.say("No episode to show.");
  }

  /** Asks for everything again, since files come, go and change. A newer request supersedes one that is loading. */
  async function refresh(wanted) {
    const [request, found] = [++latestRequest, { episodes: [] }];
    state = wanted;
    player.pause();
    picker.root.ariaBusy = "true";
    try {
      const files = await get("saved");
      if (request !== latestRequest) return;
      [content.hidden, empty.hidden] = [!files.length, files.length > 0];
      state.file ||= (files.find((file) => file.world === setup.world) ?? files[0])?.key ?? "";
      picker.showFiles(files, state);
      if (files.length) await load(state, files, found);
    } finally {
      // Even after a failure, so that an old episode never appears under a new file's name.
      if (request === latestRequest) {
        picker.root.ariaBusy = "false";
        await show(found);
      }
    }
  }

  return {
    root: element("div.replay", content, empty),
    enter(address) {
      player.say("Reading the file…");
      return refresh(stateIn(address));
    },
    leave() {
      latestRequest += 1;
      player.pause();
    },
    key(event) {
      const way = EPISODE_KEYS[event.key];
      if (way) picker.step(way);
      return Boolean(way) || player.key(event);
    },
  };
}
