// One district: its skyline and hospital, the crowd in its square, and its figures.

import { box, noise, softSpot } from "../../paint/brush.js";
import { BAD, GOOD, INK, SOFT, WARNING, at, clamp, fade, line, person, rounded, write } from "../../paint/sketch.js";
import * as marks from "./marks.js";

const haze = softSpot("255 80 60");

/** A share close to a threshold gets all its digits, so that it does not print as the threshold. */
function percent(share, decimals, thresholds) {
  const isClose = thresholds.some((threshold) => 100 * Math.abs(share - threshold) < 10 ** -decimals);
  return `${(100 * share).toFixed(isClose ? 2 : decimals)}%`;
}

const bandColour = (share, { safe, critical }) => (share > critical ? BAD : share < safe ? GOOD : WARNING);

function drawSkyline(ctx, { width, street, type }, district, infection) {
  box(ctx, fade(ctx, 0, street, "#0d1424", "#26334f"), 0, 0, width, street);
  haze(ctx, width * 0.35, street, width * 0.75, infection);
  const room = street - type * 1.5;
  const unit = clamp(room / 34, 0.8, 2.2);
  // A denser district is built higher.
  const tallest = room * clamp(0.3 + 0.45 * district.crowding, 0.4, 1);
  for (const [colour, shift, lit] of [["#1a2438", 5, 0], ["#3a4763", 0, 0.55]]) {
    for (let x = (2 + shift) * unit, lot = 0; x < width * (lit ? 0.56 : 1); lot++) {
      const salt = 7 * district.id + shift;
      const span = (10 + 3 * Math.floor(3 * noise(lot, salt))) * unit;
      const top = street - tallest * (0.45 + 0.55 * noise(lot, salt + 1));
      box(ctx, colour, x, top, span, street - top);
      for (let y = top + 2 * unit, pane = 0; lit && y < street - 4 * unit; y += 4.5 * unit) {
        for (let left = x + 1.2 * unit; left < x + span - 2 * unit; left += 3 * unit) {
          box(ctx, noise(pane++, salt + lot) < lit ? "#ffd98ac0" : "#1b2334", left, y, 1.6 * unit, 2.2 * unit);
        }
      }
      x += span + 1.5 * unit;
    }
  }
}

/** It fills from the left, so each threshold is a line between two columns. */
function drawCrowd(ctx, { width, street, floor, type }, { id, reported }, infection, scene) {
  const [left, span, top] = [6, width - 12, street + 4];
  const depth = floor - top - type;
  const rows = clamp(Math.round(depth / (type * 1.5)), 3, 5);
  const tall = Math.min(depth / rows, type * 2.4);
  const columns = 5 * clamp(Math.floor(span / (5 * 0.62 * tall)), 2, 5);
  // Rounded so that the crowd is on the same side of each line as its rate.
  const figures = (share) => (share < scene.safe ? Math.floor : Math.ceil)(share * rows * columns);
  const [known, ill] = [reported, infection].map(figures);
  for (let figure = 0; figure < rows * columns; figure++) {
    const sick = figure < known ? marks.INFECTED : marks.UNREPORTED;
    const well = figure < known ? marks.RECOVERED : marks.HEALTHY;
    const x = left + (span * (Math.floor(figure / rows) + 0.42 + 0.16 * noise(figure, id))) / columns;
    const y = top + (depth * ((figure % rows) + 1)) / rows;
    person(ctx, figure < ill ? sick : well, x, y, tall * (0.86 + 0.12 * noise(figure, id + 9)));
  }
  for (const [share, colour] of [[scene.safe, GOOD], [scene.critical, BAD]]) {
    const x = left + span * share;
    line(ctx, colour, [[x, top], [x, top + depth + 1]], 1, [3, 2]);
    write(ctx, [[`${Math.round(100 * share)}%`, colour]], x, floor - type * 0.4, { size: type * 0.8, align: 0.5 });
  }
}

function readings(district, scene, showsTruth) {
  const { reported, infection, report_age: age } = district;
  const figure = (share) => [percent(share, 1, [scene.safe, scene.critical]), bandColour(share, scene)];
  if (!age) return [figure(reported), [" infected now", SOFT]];
  if (!showsTruth) return [figure(reported), [` reported on day ${scene.day - age}`, SOFT]];
  return [["true ", marks.UNREPORTED], figure(infection), ["  report ", SOFT], figure(reported)];
}

function drawCare(ctx, { width, street, floor, type }, district, scene) {
  const size = Math.min(clamp(street - type * 1.9, width * 0.15, width * 0.26), street - 6);
  const collapsed = district.capacity <= scene.breach;
  at(ctx, width - 6 - size / 2, street - size / 2, size, () => marks.hospital(ctx, district.capacity, collapsed));
  const colour = marks.capacityColour(district.capacity);
  const capacity = [["hospital ", SOFT], [percent(district.capacity, 0, [scene.breach]), colour]];
  write(ctx, capacity, width - 6, floor - type * 0.4, { size: type * 0.92, room: width * 0.46, align: 1 });
  if (district.tested) at(ctx, width - 8 - size * 1.25, street - size * 0.22, size * 0.62, marks.flask);
  if (district.last === "allocate") at(ctx, width * 0.3, street - size * 0.28, size * 0.95, marks.ambulance);
}

const LAST = { allocate: "aid sent", restrict: "restricted", test: "tested" };

function drawTitle(ctx, { width, type }, { id, name, last, restricted }) {
  const tag = last === "restrict" && !restricted ? "lifted" : LAST[last];
  const title = [[`District ${id}`, INK], [tag ? "" : `  ${name}`, SOFT]];
  const left = write(ctx, title, 7, type, { size: type, room: tag ? width * 0.42 : width - 14 }) + type / 2;
  if (!tag) return;
  const span = Math.min(type * 5.6, width * 0.38);
  rounded(ctx, "#ff8a3d", left, type * 0.35, span, type * 1.3, type);
  write(ctx, [[tag, "#241001"]], left + span / 2, type * 1.03, { size: type * 0.9, room: span - 8, align: 0.5 });
}

export function drawDistrict(ctx, { width, height, type }, district, scene, showsTruth) {
  const floor = height - type * 1.7;
  const plot = { width, type, floor, street: floor * 0.49 };
  const infection = showsTruth ? district.infection : district.reported;
  ctx.save();
  ctx.beginPath();
  ctx.roundRect(0, 0, width, height, 7);
  ctx.clip();
  drawSkyline(ctx, plot, district, infection);
  box(ctx, "#141c2b", 0, plot.street, width, height - plot.street);
  box(ctx, marks.ROAD, 0, plot.street, width, 2);
  drawCrowd(ctx, plot, district, infection, scene);
  drawCare(ctx, plot, district, scene);
  drawTitle(ctx, plot, district);
  const options = { size: type, room: width - 12, align: 0.5 };
  write(ctx, readings(district, scene, showsTruth), width / 2, height - type * 0.85, options);
  ctx.restore();
  const edge = [[0, 0], [width, 0], [width, height], [0, height], [0, 0]];
  if (district.restricted) marks.tape(ctx, edge, type / 4);
}
