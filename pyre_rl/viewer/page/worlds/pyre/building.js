// What stands still within a step: floors, walls, doors, exits, soot and rubble.

import { TURN, box, disc, haze, label, noise, polygon } from "./brush.js";
import { CLOSED_DOOR, EXIT, OBSTACLE, OPEN_DOOR, WALL } from "./survey.js";

const soot = haze("10 6 5");
const exitLight = haze("50 240 150");
const FACE = 0.26;
/** Neighbours overlap by this much, or a seam would show between them. */
const LAP = 0.02;

const isWall = (view, x, y) => (view.at(x, y)?.kind ?? WALL) === WALL;

function floor(pen, view, { x, y, place }) {
  box(pen, "#232a36", x, y, 1 + LAP, 1 + LAP);
  box(pen, `hsl(218 17% ${20 + 1.5 * ((x + y) % 2) + 2 * noise(place, 0)}%)`, x + 0.03, y + 0.03, 0.94, 0.94);
  for (const depth of [0.1, 0.2, 0.32]) {
    if (view.at(x, y - 1)?.kind === WALL) box(pen, "#0002", x, y, 1, depth);
    if (view.at(x - 1, y)?.kind === WALL) box(pen, "#0002", x, y, depth * 0.6, 1);
  }
}

function wall(pen, view, { x, y }) {
  box(pen, "#66728a", x, y, 1 + LAP, 1 + LAP);
  const open = (dx, dy) => !isWall(view, x + dx, y + dy);
  if (open(0, -1)) box(pen, "#93a0b8", x, y, 1 + LAP, 0.06);
  if (open(-1, 0)) box(pen, "#8592aa", x, y, 0.05, 1 + LAP);
  if (open(1, 0)) box(pen, "#4d586d", x + 0.95, y, 0.05 + LAP, 1 + LAP);
  if (open(0, 1)) {
    box(pen, "#414b5f", x, y + 1 - FACE, 1 + LAP, FACE + LAP);
    box(pen, "#8592aa", x, y + 0.96 - FACE, 1 + LAP, 0.04);
  }
}

function pillar(pen, { x, y }) {
  box(pen, "#0005", x + 0.12, y + 0.16, 0.88, 0.88);
  box(pen, "#414b5f", x + 0.05, y + 0.05, 0.9, 0.9);
  box(pen, "#76839b", x + 0.05, y + 0.05, 0.9, 0.9 - FACE);
}

function rubble(pen, { x, y, place }) {
  for (let piece = 0; piece < 7; piece++) {
    const draw = (salt) => noise(place, 20 * piece + salt);
    const [cx, cy, size] = [x + 0.17 + 0.66 * draw(1), y + 0.17 + 0.66 * draw(2), 0.1 + 0.15 * draw(3)];
    const corners = [0, 1, 2, 3, 4].map((corner) => {
      const [angle, reach] = [TURN * (corner / 5 + draw(4)), size * (0.65 + 0.5 * draw(5 + corner))];
      return [cx + reach * Math.cos(angle), cy + reach * Math.sin(angle)];
    });
    polygon(pen, "#000a", corners.map(([px, py]) => [px + 0.03, py + 0.05]));
    polygon(pen, `hsl(22 9% ${15 + 17 * draw(11)}%)`, corners);
    polygon(pen, "#ffffff14", corners.slice(0, 3));
    if (draw(12) < 0.3) disc(pen, "#e8591a", cx + size * 0.7, cy + size * 0.6, 0.028);
  }
}

function door(pen, view, { x, y, kind }, name) {
  pen.save();
  pen.translate(x + 0.5, y + 0.5);
  if (isWall(view, x, y - 1) + isWall(view, x, y + 1) > isWall(view, x - 1, y) + isWall(view, x + 1, y)) pen.rotate(TURN / 4);
  if (kind === CLOSED_DOOR) {
    box(pen, "#5e3d17", -0.5, -0.24, 1, 0.48);
    box(pen, "#d9a04c", -0.44, -0.19, 0.88, 0.38);
  } else {
    box(pen, "#d9a04c24", -0.5, -0.24, 1, 0.48);
    box(pen, "#d9a04c", -0.42, -0.48, 0.09, 0.56);
  }
  for (const side of [-0.5, 0.41]) box(pen, "#94642a", side, -0.27, 0.09, 0.54);
  pen.restore();
  label(pen, kind === CLOSED_DOOR ? "#33200a" : "#e6b86f", name.replace("door_", ""), x + 0.5, y + 0.5, 0.38);
}

function exit(pen, { x, y, fire }) {
  const blocked = fire >= 0.5;
  if (!blocked) exitLight(pen, x + 0.5, y + 0.5, 1.7, 0.4);
  box(pen, blocked ? "#ff6b5e" : "#9dffd0", x + 0.03, y + 0.03, 0.94, 0.94);
  box(pen, blocked ? "#7d1c16" : "#0e9f5e", x + 0.08, y + 0.08, 0.84, 0.84);
  label(pen, "#f0fff7", "EXIT", x + 0.5, y + 0.5, 0.29);
}

export function drawBuilding(pen, view) {
  const each = (wanted, draw) => view.cells.filter(wanted).forEach(draw);
  each((cell) => cell.kind !== WALL, (cell) => floor(pen, view, cell));
  each((cell) => cell.kind === WALL, (cell) => wall(pen, view, cell));
  each((cell) => cell.kind === OBSTACLE && !cell.rubble, (cell) => pillar(pen, cell));
  // Soot reaches past its own cell and up the walls, but not into the void.
  pen.globalCompositeOperation = "source-atop";
  each((cell) => cell.scorch, ({ x, y, place, scorch }) => {
    for (const salt of [1, 3, 5]) soot(pen, x + noise(place, salt), y + noise(place, salt + 1), 0.7 + 0.85 * scorch, 0.62 * scorch);
  });
  pen.globalCompositeOperation = "source-over";
  each((cell) => cell.rubble, (cell) => rubble(pen, cell));
  for (const [name, [x, y]] of Object.entries(view.doors)) {
    if ([OPEN_DOOR, CLOSED_DOOR].includes(view.at(x, y)?.kind)) door(pen, view, view.at(x, y), name);
  }
}

/** Drawn over the fog, since an exit once seen should stay easy to find. */
export function drawExits(pen, view) {
  for (const cell of view.cells) if (cell.kind === EXIT) exit(pen, cell);
}
