// One group of a run: its rubrics, its answers, and the conversation that led to the chosen one.

import { card, element } from "../dom.js";
import { conversation, turn } from "./conversation.js";
import { breakable, causeOf, creditNote, creditTable, distinct } from "./credit.js";
import { chips, coloured, counted, redraw, shortened, tag } from "./parts.js";

const actionOf = (line) => line.action ?? "unreadable";
const nameOf = (answer) => (answer.member === null ? actionOf(answer) : `member ${answer.member}`);

/** Equal answers are shown once. */
function columnsOf({ answers, lines, whole_episodes: whole }) {
  const columns = answers.map((answer) => {
    const { completion, logprob, written } = lines[answer.lines[0]];
    return whole ? answer : { ...answer, completion, written, probability: logprob == null ? null : Math.exp(logprob) };
  });
  return distinct(columns, (answer) => [answer.member, answer.completion, answer.reward]);
}

function figures({ advantage, reward }) {
  if (reward === null) return null;
  return element("span.figures", "advantage ", coloured(advantage), " reward ", coloured(reward));
}

function rubricsCard(group, grouping) {
  const count = (answer) => element("small", answer.count > 1 && `×${answer.count}`);
  const heading = (answer) => element("th", { scope: "col" }, breakable(shortened(nameOf(answer))), count(answer));
  const notes = [
    group.whole_episodes && "Each column is a whole episode, summed over its steps.",
    grouping === "gigpo" && "Its advantage is the mean of its steps', which GiGPO also compares with each other.",
    creditNote(group.normalised),
  ];
  return card(
    "group-rubrics",
    "Rubrics",
    creditTable(columnsOf(group), group.weights, heading),
    !group.adds_up && element("p.note", "These rewards were not made with the weights in the run's config."),
    element("p.soft", notes.filter(Boolean).join(" ")),
  );
}

export class Answers {
  constructor(change) {
    this.change = change;
    this.rubrics = element("div");
    this.answers = element("ol.choose");
    this.steps = element("ol.choose");
    this.stepsCard = card("group-steps", "Steps", this.steps);
    this.turns = element("div");
    const lists = element("div", card("group-answers", "Answers", this.answers), this.stepsCard);
    const talk = card("group-conversation", "Conversation", this.turns);
    this.root = element("div.run-group", this.rubrics, element("div.halves", lists, talk));
  }

  #choice(line, ...content) {
    return element("li", element("button", { value: line, onclick: () => this.change({ line }) }, content));
  }

  #answer(answer) {
    const marks = [
      answer.count > 1 && `×${answer.count}`,
      answer.written && "written, not drawn",
      answer.member !== null && counted(answer.lines.length, "step"),
    ];
    return this.#choice(
      answer.lines[0],
      element("span.first-line", element("code", nameOf(answer)), marks.filter(Boolean).map(tag), figures(answer)),
      answer.member === null && element("span.said", answer.completion),
      answer.reward !== null && element("span.why", causeOf(answer)),
    );
  }

  #step(step, line) {
    const first = element("span.first-line", String(step.step), element("code", actionOf(step)), figures(step));
    return this.#choice(line, first, chips(step.terms));
  }

  show(group, line, messages, grouping) {
    const own = group.answers.find((answer) => answer.lines.includes(line));
    const { completion } = group.lines[line];
    redraw(this.rubrics, group, () => group.weights.length > 0 && rubricsCard(group, grouping));
    redraw(this.answers, group, () => columnsOf(group).map((answer) => this.#answer(answer)));
    this.stepsCard.hidden = !group.whole_episodes;
    redraw(this.steps, [group, own.member], () => own.lines.map((each) => this.#step(group.lines[each], each)));
    for (const [list, chosen] of [[this.answers, own.lines[0]], [this.steps, line]]) {
      for (const button of list.querySelectorAll("button")) button.ariaPressed = String(button.value === `${chosen}`);
    }
    redraw(this.turns, [messages, completion], () => {
      const answer = turn("assistant", completion, element("p.soft", "The answer that was sampled."));
      return conversation(messages.map(({ role, content }) => turn(role, content)), answer);
    });
  }
}
