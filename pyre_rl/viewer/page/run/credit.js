// A group's rewards: a column per answer, and a row per weighted rubric.

import { element, percent, signClass, styled } from "../dom.js";
import { amount, figure } from "./parts.js";

export const isChanged = (rubric) => rubric.weight !== rubric.default;

/** Lets a long name or call break between its parts. */
export const breakable = (name) => name.split(/(?<=[_(=-])/).flatMap((part) => [part, element("wbr")]);

export function weighted(rubric) {
  const weight = `×${figure(rubric.weight)}`;
  if (!isChanged(rubric)) return [breakable(rubric.name), rubric.weight !== 1 && ` ${weight}`];
  return [breakable(rubric.name), " ", element("mark", `${weight}, default ${figure(rubric.default)}`)];
}

/** Whether the default weights would have put the answer on the other side of its group's mean. */
export const isReversed = (answer) => answer.cause !== null && answer.lead * answer.default_lead < -1e-12;

export function causeOf(answer) {
  if (answer.cause === null) return "Level with its group's mean.";
  const [verb, other] = answer.lead > 0 ? ["Paid", "below"] : ["Held back", "above"];
  const share = answer.shares[answer.cause];
  const size = `${amount(share)} against the group's mean, and all other rubrics ${amount(answer.lead - share)}`;
  const reversed = isReversed(answer) && element("mark", `With the default weights it would be ${other} the mean.`);
  return [`${verb} by `, element("b", answer.cause), `: ${size}. `, reversed];
}

export function creditNote(normalised) {
  const unit = normalised ? ", once each rubric is standardised in its group" : "";
  return `The weighted rubrics add up to the reward. Green is above the group's mean, and red below it${unit}. ` +
    "The outlined cell did most to put its column there.";
}

/** Each of `answers` is one of the server's credits, with its `reward`, `advantage` and perhaps `probability`. */
export function creditTable(answers, weights, heading) {
  const shares = answers.flatMap((answer) => [answer.lead, ...Object.values(answer.shares)]);
  const widest = shares.reduce((most, share) => Math.max(most, Math.abs(share)), 0.05);
  const row = (name, label, cell) => element(name, element("th", { scope: "row" }, label), answers.map(cell));

  function shaded(value, gap, isCause = false) {
    const name = `td.heat.${signClass(gap)}${isCause ? ".cause" : ""}`;
    return styled(element(name, { title: String(value) }, amount(value)), { "--share": Math.abs(gap) / widest });
  }

  const rubricRow = (rubric) =>
    row("tr.rubric", weighted(rubric), ({ terms, shares, cause }) =>
      shaded(terms[rubric.name], shares[rubric.name], cause === rubric.name),
    );
  const rows = [
    row("tr.total.advantage", "advantage", (answer) => shaded(answer.advantage, answer.lead)),
    row("tr.total.reward", "reward", (answer) => shaded(answer.reward, answer.lead)),
    answers.some((answer) => answer.probability != null) &&
      row("tr.total", "probability", (answer) => element("td", percent(answer.probability))),
    weights.filter((rubric) => isChanged(rubric) || answers.some(({ terms }) => terms[rubric.name])).map(rubricRow),
  ];
  const table = element("table", element("thead", row("tr", "", heading)), element("tbody", rows));
  return element("div.scroll.credit", { tabIndex: 0 }, table);
}

/** Equal answers become one, with a `count`. */
export function distinct(answers, identity) {
  const merged = new Map();
  for (const answer of answers) {
    const key = JSON.stringify(identity(answer));
    if (!merged.has(key)) merged.set(key, { ...answer, count: 0 });
    merged.get(key).count += 1;
  }
  return [...merged.values()];
}
