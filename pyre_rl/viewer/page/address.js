// The address holds a mode and its state, as in `#play?seed=3`, so that a reload, Back or a link restores it.

// Browsers refuse more than 100 changes in ten seconds, which a held key or fast playback would make.
const [BURST, PAUSE_MS] = [40, 250];
const postponed = new Map();
let writtenAt = [];

addEventListener("hashchange", () => postponed.forEach((timer) => clearTimeout(timer)));

export function readAddress() {
  const [, name, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash);
  return { name: name || "play", state: new URLSearchParams(query) };
}

/** Points a mode's link at this address, so that the mode is found as it was left. */
export function linkTo(name, hash) {
  for (const link of document.querySelectorAll("nav a")) if (link.hash.split("?")[0] === `#${name}`) link.hash = hash;
}

/** Leaves out empty values, and repeats a key for a list. With `push`, Back returns to the state before. */
export function remember(name, state, { push = false } = {}) {
  const pairs = Object.entries(state).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  const hash = query ? `#${name}?${query}` : `#${name}`;
  linkTo(name, hash);
  clearTimeout(postponed.get(name));
  if (readAddress().name !== name || hash === location.hash) return;
  writtenAt = writtenAt.filter((time) => performance.now() - time < 10_000);
  if (!push && writtenAt.length >= BURST && performance.now() - writtenAt.at(-1) < PAUSE_MS) {
    postponed.set(name, setTimeout(() => remember(name, state), PAUSE_MS));
    return;
  }
  writtenAt.push(performance.now());
  history[push ? "pushState" : "replaceState"](null, "", hash);
}

export function wholeNumber(state, name, fallback = 0) {
  const text = state.get(name);
  if (text === null) return fallback;
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new Error(`The address gives “${text.slice(0, 40)}” as its ${name}, which must be a whole number from 0 to 2⁵³ − 1.`);
}
