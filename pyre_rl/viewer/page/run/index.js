// Looking into a run, finished or still training.

import { remember, wholeNumber } from "../address.js";
import { get, reporting } from "../api.js";
import { element, field, fill } from "../dom.js";
import { emptyMode } from "../player.js";
import { Answers } from "./answers.js";
import { GroupPicker } from "./groups.js";
import { Overview } from "./overview.js";
import { offer } from "./parts.js";

const SECONDS_BETWEEN_LOOKS = 3;
const GROUP_KEYS = { "[": "previous", "]": "next" };
const NO_PLACE = { update: null, group: null, line: null, rubric: null, action: null };

function stateIn(address) {
  const texts = ["run", "rubric", "action"].map((name) => [name, address.get(name)]);
  const numbers = ["update", "group", "line"].map((name) => [name, wholeNumber(address, name, null)]);
  return { ...Object.fromEntries([...texts, ...numbers]), metric: address.getAll("metric") };
}

/** The run, and the group and the answer that are nearest to those in `state`. */
async function load(key, state) {
  const { rubric, action, update, group: number } = state;
  const query = { rubric: rubric ?? "", action: action ?? "", update: update ?? "", group: number ?? "" };
  const [run, page] = await Promise.all([
    get(`runs/${key}`, { metrics: state.metric.join("\n") }),
    get(`runs/${key}/groups`, query),
  ]);
  if (!page.chosen) return { run, page, place: {} };
  const path = `runs/${key}/groups/${page.chosen.update}/${page.chosen.group}`;
  const group = await get(path);
  const paid = group.answers.find((answer) => answer.lead > 0 && answer.cause === rubric && answer.action === action);
  const line = group.lines[state.line] ? state.line : (paid?.lines[0] ?? 0);
  const { messages } = await get(`${path}/${line}`);
  return { run, page, group, messages, place: { update: group.update, group: group.group, line } };
}

function whyNoGroups({ algorithm, state }) {
  if (algorithm === "ppo") return "PPO samples no groups of answers.";
  if (state === "unfinished") return "No groups yet.";
  return "This run has no groups: it was trained with samples.groups at 0, or by a release that kept none.";
}

export function runsMode() {
  let [state, runs, latestRequest, timer] = [null, [], 0, null];
  const change = reporting((changes) => {
    state = { ...state, ...changes };
    remember("runs", state, { push: "run" in changes });
    return refresh();
  });
  const [overview, picker, answers] = [new Overview(change), new GroupPicker(change), new Answers(change)];
  const list = element("select", { name: "run", onchange: () => change({ ...NO_PLACE, run: list.value }) });
  const [noGroups, behind] = [element("p.soft"), element("p.note", { role: "status" })];
  const body = element("div.run-body", overview.root, overview.payments, noGroups, picker.root, answers.root);
  const content = element("div", element("div.toolbar", field("Run", list), overview.tags, behind), body);
  const empty = emptyMode("No runs", "pyre-rl serve --run FOLDER").root;
  const root = element("div.runs", content, empty);
  body.hidden = empty.hidden = true;

  function show({ run, page, group, messages, place }) {
    state = { ...state, ...place };
    remember("runs", state);
    overview.show(run, state);
    picker.show(page, group, state);
    picker.root.hidden = !(group || state.rubric || state.action);
    answers.root.hidden = !group;
    fill(noGroups, picker.root.hidden && whyNoGroups(run));
    if (group) answers.show(group, state.line, messages, run.grouping);
    body.dataset.run = state.run;
    body.hidden = false;
  }

  async function listRuns(request) {
    const found = await get("runs");
    if (request !== latestRequest) return;
    // A replacement that has finished has become the run in its parent's folder.
    const home = !found.some(({ key }) => key === state.run) && runs.find(({ key }) => key === state.run)?.home;
    runs = found;
    state.run = home || state.run || runs[0]?.key;
    offer(list, runs.map(({ key, name }) => [key, name]), state.run);
    [content.hidden, empty.hidden] = [!runs.length, runs.length > 0];
    // One run is never shown under another's name.
    if (!home && body.dataset.run !== state.run) body.hidden = true;
  }

  /** A newer request supersedes one that is still loading. */
  async function refresh() {
    const request = ++latestRequest;
    clearTimeout(timer);
    try {
      await listRuns(request);
      const loaded = runs.length && request === latestRequest && (await load(encodeURIComponent(state.run), state));
      if (loaded && request === latestRequest) show(loaded);
      fill(behind);
    } finally {
      if (request === latestRequest) timer = setTimeout(follow, 1000 * SECONDS_BETWEEN_LOOKS);
    }
  }

  function follow() {
    if (document.hidden) timer = setTimeout(follow, 1000 * SECONDS_BETWEEN_LOOKS);
    else refresh().catch((error) => fill(behind, `Not up to date, and still trying: ${error.message}`));
  }

  return {
    root,
    enter(address) {
      state = stateIn(address);
      return refresh();
    },
    leave() {
      latestRequest += 1;
      clearTimeout(timer);
    },
    key(event) {
      const way = GROUP_KEYS[event.key];
      if (way) picker.step(way);
      return Boolean(way);
    },
  };
}
