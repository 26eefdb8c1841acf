// A run as a whole: its state, its weights, its curves, and what its rubrics paid for.

import { card, element, field, fill } from "../dom.js";
import { chart } from "./chart.js";
import { breakable, isChanged, weighted } from "./credit.js";
import { amount, counted, iconButton, offer, redraw, shortened, tag } from "./parts.js";

function ago(seconds) {
  if (seconds < 60) return "under a minute";
  return seconds < 7200 ? counted(Math.floor(seconds / 60), "minute") : counted(Math.floor(seconds / 3600), "hour");
}

function progress({ state, last_update: update, quiet_seconds: quiet }) {
  if (state !== "unfinished") return `${state} at update ${update}`;
  return `not finished: ${update ? `update ${update} was written` : "no update yet; it began"} ${ago(quiet)} ago`;
}

function weightsLine(weights) {
  const changed = weights.filter(isChanged).map((rubric) => element("span.weight", weighted(rubric)));
  if (!weights.length) return null;
  return changed.length ? ["Weights that differ from the defaults: ", changed] : "Every weight is at its default.";
}

export class Overview {
  /** `change` takes the parts of the mode's state that the user has changed. */
  constructor(change) {
    this.change = change;
    this.tags = element("div.run-tags");
    this.weights = element("p.weights");
    this.config = element("pre");
    this.charts = element("div.charts");
    this.metric = element("select", { name: "metric" });
    this.rows = element("tbody");
    const headings = ["Rubric", "Paid for", "Answers", "In all", "Reversed"];
    const head = element("thead", element("tr", headings.map((text) => element("th", text))));
    const note = "Answers above their group's mean, by the rubric that did most to put them there. " +
      "Reversed ones would be below it with the default weights. Choose a row to see its groups.";
    const table = element("div.scroll", element("table", head, this.rows));
    this.payments = card("payments", "What the rubrics paid for", table, element("p.soft", note));
    const config = element("details", element("summary", "config.yaml"), this.config);
    this.root = element("div.overview", this.weights, this.charts, element("div.more", field("Chart", this.metric), config));
  }

  show(run, state) {
    const tags = [run.algorithm, run.world, run.grouping && `grouping: ${run.grouping}`, progress(run)];
    const damage = Object.entries(run.damaged_lines).map(([file, count]) =>
      element("p.note", `${counted(count, "line")} of ${file} cannot be read.`),
    );
    fill(this.tags, tags.filter(Boolean).map(tag), damage);
    redraw(this.weights, run.weights, () => weightsLine(run.weights));
    redraw(this.config, run.config, () => run.config);
    this.#showCharts(run, state);
    this.#showPayments(run, state);
  }

  #showCharts({ charts, metrics, last_update: last }, { metric: added, update: shown }) {
    const others = metrics.filter((name) => !charts.some(({ title }) => title === name));
    offer(this.metric, [["", "another metric…"], ...others.map((name) => [name, name])]);
    this.metric.onchange = () => this.change({ metric: [...added, this.metric.value] });
    const place = { last, shown, onUpdate: (update) => this.change({ update, group: null, line: null }) };
    const remove = (title) => () => this.change({ metric: added.filter((name) => name !== title) });
    const remover = ({ title }) => added.includes(title) && iconButton("×", `Remove ${title}`, remove(title));
    redraw(this.charts, [charts, last, shown, added], () =>
      charts.length ? charts.map((each) => chart(each, place, remover(each))) : element("p.soft", "No metrics yet."),
    );
  }

  #showPayments({ payments, weights }, state) {
    const changed = weights.filter(isChanged).map(({ name }) => name);
    const row = ({ rubric, action, answers, paid, reversed }) => {
      const chosen = rubric === state.rubric && action === state.action;
      const filter = chosen ? { rubric: null, action: null } : { rubric, action, update: 0, group: null, line: null };
      const name = element(changed.includes(rubric) ? "mark" : "span", breakable(rubric));
      return element(
        chosen ? "tr.chosen" : "tr",
        { onclick: () => this.change(filter) },
        element("td", element("button", { ariaPressed: String(chosen) }, name)),
        element("td", breakable(shortened(action))),
        [String(answers), amount(paid), String(reversed)].map((text) => element("td", text)),
      );
    };
    this.payments.hidden = !payments.length;
    redraw(this.rows, [payments, changed, state.rubric, state.action], () => payments.map(row));
  }
}
