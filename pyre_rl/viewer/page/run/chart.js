// A line chart of some metrics over the updates.

import { element, fill, styled } from "../dom.js";
import { figure } from "./parts.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 150, 48, 312, 8, 130];
const COLOURS = ["#6ecdff", "#ff8a3d", "#5fdca0", "#e59bff", "#ffd866", "#ff8579", "#9aa9ff", "#b5c4d6"];

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return fill(made, children);
}

function extent(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // Otherwise the labels of a nearly flat curve would all read the same.
  const margin = high - low <= Math.abs(low) / 50 ? Math.abs(low) / 50 || 1 : 0;
  return [low - margin, high + margin];
}

const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const isValidation = (curve) => curve.name.startsWith("validation/");
const difficultyOf = (curve) => curve.name.split("/").at(-1);

function marks(curve, colour, x, y) {
  if (isValidation(curve) || curve.points.length === 1) {
    return curve.points.map(([at, value]) => shape("circle", { cx: x(at), cy: y(value), r: 3, fill: colour }));
  }
  const points = curve.points.map(([at, value]) => `${x(at)},${y(value)}`).join(" ");
  const dashes = curve.name.startsWith("stand_in") ? "4 3" : "none";
  return shape("polyline", { points, stroke: colour, "stroke-dasharray": dashes });
}

function axes(updates, values, y) {
  const label = (text, at, height, anchor) => shape("text", { x: at, y: height, "text-anchor": anchor }, text);
  const level = (value) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
    label(figure(value), LEFT - 5, y(value) + 3, "end"),
  ];
  return [
    [values[0], (values[0] + values[1]) / 2, values[1]].map(level),
    label(String(updates[0]), LEFT, HEIGHT - 5, "start"),
    label("update", (LEFT + RIGHT) / 2, HEIGHT - 5, "middle"),
    label(String(updates[1]), RIGHT, HEIGHT - 5, "end"),
  ];
}

/** A line marks the update on view, and a click asks for another. `extra` goes beside the title. */
export function chart({ title, is_share: isShare, curves }, { last, shown, onUpdate }, extra) {
  const all = curves.flatMap((curve) => curve.points.map(([, value]) => value));
  const [updates, values] = [[0, Math.max(last, 1)], extent(isShare ? [0, 1, ...all] : all)];
  const [x, y] = [scale(updates, LEFT, RIGHT), scale(values, BOTTOM, TOP)];
  const difficulties = [...new Set(curves.map(difficultyOf))];
  const colour = (curve) => COLOURS[difficulties.indexOf(difficultyOf(curve)) % COLOURS.length];
  const picture = shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} by update` },
    axes(updates, values, y),
    shown != null && shape("line", { class: "shown", x1: x(shown), x2: x(shown), y1: TOP, y2: BOTTOM }),
    curves.map((curve) => marks(curve, colour(curve), x, y)),
  );
  const legend = element("ul.curve-names");

  function readAt(update) {
    const nearer = (best, point) => (Math.abs(point[0] - update) < Math.abs(best[0] - update) ? point : best);
    const item = (curve) => {
      const [at, value] = curve.points.reduce(nearer);
      const swatch = styled(element(isValidation(curve) ? "i.dot" : "i"), { background: colour(curve) });
      return element("li", swatch, curve.name, element("b", figure(value)), `at ${Math.round(at)}`);
    };
    fill(legend, curves.map(item));
  }

  function updateUnder(event) {
    const box = picture.getBoundingClientRect();
    const update = scale([LEFT, RIGHT], ...updates)(((event.clientX - box.left) / box.width) * WIDTH);
    return Math.max(0, Math.round(update));
  }

  picture.onpointermove = (event) => readAt(updateUnder(event));
  picture.onpointerleave = () => readAt(last);
  picture.onclick = (event) => onUpdate(updateUnder(event));
  readAt(last);
  return element("figure.card.chart", element("h2", title, extra), picture, legend);
}
