// Small pieces that the run's cards share with Watch and Replay.

import { element, fill, option, signClass } from "../dom.js";

/** Three significant figures, since a wrong weight may be tiny or huge. */
export function figure(number) {
  const size = Math.abs(number);
  const text = size >= 1000 && size < 1e6 ? size.toFixed(0) : String(Number(size.toPrecision(3)));
  return number < 0 ? `−${text}` : text;
}

/** Two decimals, unless those would show nothing. */
export function amount(number) {
  if (number == null) return "?";
  const size = Math.abs(number);
  if (size < 1e-9) return "0";
  return `${number < 0 ? "−" : "+"}${size < 0.005 ? size.toPrecision(1) : size.toFixed(2)}`;
}

export const coloured = (number) => element(`b.${signClass(number)}`, amount(number));
/** For an action, which in a text environment is any text. */
export const shortened = (text) => (text.length > 80 ? `${text.slice(0, 80)}…` : text);
export const tag = (text) => element("span.tag", text);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const iconButton = (text, title, onclick) => element("button", { title, ariaLabel: title, onclick }, text);

export function chips(terms) {
  const chip = ([name, value]) => element(`span.chip.${signClass(value)}`, `${name} ${amount(value)}`);
  return element("span.rubrics", Object.entries(terms).filter(([, value]) => signClass(value) !== "level").map(chip));
}

const drawn = new WeakMap();

/** Leaves `parent` alone if it already shows `content`, so that its focus, scroll and selection stay. */
export function redraw(parent, content, build) {
  const text = JSON.stringify(content);
  if (drawn.get(parent) !== text) fill(parent, build());
  drawn.set(parent, text);
}

/** Takes `[value, text]` pairs. */
export function offer(select, choices, chosen) {
  redraw(select, choices, () => choices.map(([value, text]) => option(value, text)));
  if (select.value !== String(chosen ?? "")) select.value = chosen ?? "";
}
