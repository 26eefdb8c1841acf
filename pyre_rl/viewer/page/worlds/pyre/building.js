// The parts that are not animated: floors, walls, doors, exits, soot and rubble.

import { TURN, box, disc, softSpot, label, noise, polygon } from "../../paint/brush.js";
import { CLOSED_DOOR, EXIT, OBSTACLE, OPEN_DOOR, WALL } from "./view.js";

const soot = softSpot("10 6 5");
const exitLight = softSpot("50 240 150");
const WALL_FACE_HEIGHT = 0.26;
/** Neighbours overlap by this much, or a seam would show between them. */
const OVERLAP = 0.02;

const isWall = (view, x, y) => (view.at(x, y)?.kind ?? WALL) === WALL;

function floor(ctx, view, { x, y, place }) {
  box(ctx, "#232a36", x, y, 1 + OVERLAP, 1 + OVERLAP);
  box(ctx, `hsl(218 17% ${20 + 1.5 * ((x + y) % 2) + 2 * noise(place, 0)}%)`, x + 0.03, y + 0.03, 0.94, 0.94);
  for (const depth of [0.1, 0.2, 0.32]) {
    if (view.at(x, y - 1)?.kind === WALL) box(ctx, "#0002", x, y, 1, depth);
    if (view.at(x - 1, y)?.kind === WALL) box(ctx, "#0002", x, y, depth * 0.6, 1);
  }
}

function wall(ctx, view, { x, y }) {
  box(ctx, "#66728a", x, y, 1 + OVERLAP, 1 + OVERLAP);
  const open = (dx, dy) => !isWall(view, x + dx, y + dy);
  if (open(0, -1)) box(ctx, "#93a0b8", x, y, 1 + OVERLAP, 0.06);
  if (open(-1, 0)) box(ctx, "#8592aa", x, y, 0.05, 1 + OVERLAP);
  if (open(1, 0)) box(ctx, "#4d586d", x + 0.95, y, 0.05 + OVERLAP, 1 + OVERLAP);
  if (open(0, 1)) {
    box(ctx, "#414b5f", x, y + 1 - WALL_FACE_HEIGHT, 1 + OVERLAP, WALL_FACE_HEIGHT + OVERLAP);
    box(ctx, "#8592aa", x, y + 0.96 - WALL_FACE_HEIGHT, 1 + OVERLAP, 0.04);
  }
}

function pillar(ctx, { x, y }) {
  box(ctx, "#0005", x + 0.12, y + 0.16, 0.88, 0.88);
  box(ctx, "#414b5f", x + 0.05, y + 0.05, 0.9, 0.9);
  box(ctx, "#76839b", x + 0.05, y + 0.05, 0.9, 0.9 - WALL_FACE_HEIGHT);
}

export function rubble(ctx, { x, y, place, scorch }) {
  for (let piece = 0; piece < 7; piece++) {
    const draw = (salt) => noise(place, 20 * piece + salt);
    const [cx, cy, size] = [x + 0.17 + 0.66 * draw(1), y + 0.17 + 0.66 * draw(2), 0.1 + 0.15 * draw(3)];
    const corners = [0, 1, 2, 3, 4].map((corner) => {
      const [angle, reach] = [TURN * (corner / 5 + draw(4)), size * (0.65 + 0.5 * draw(5 + corner))];
      return [cx + reach * Math.cos(angle), cy + reach * Math.sin(angle)];
    });
    polygon(ctx, "#000a", corners.map(([px, py]) => [px + 0.03, py + 0.05]));
    polygon(ctx, `hsl(22 9% ${15 + 17 * draw(11)}%)`, corners);
    polygon(ctx, "#ffffff14", corners.slice(0, 3));
    if (scorch && draw(12) < 0.3) disc(ctx, "#e8591a", cx + size * 0.7, cy + size * 0.6, 0.028);
  }
}

export function door(ctx, view, { x, y, kind }, name) {
  ctx.save();
  ctx.translate(x + 0.5, y + 0.5);
  if (isWall(view, x, y - 1) + isWall(view, x, y + 1) > isWall(view, x - 1, y) + isWall(view, x + 1, y)) ctx.rotate(TURN / 4);
  if (kind === CLOSED_DOOR) {
    box(ctx, "#5e3d17", -0.5, -0.24, 1, 0.48);
    box(ctx, "#d9a04c", -0.44, -0.19, 0.88, 0.38);
  } else {
    box(ctx, "#d9a04c24", -0.5, -0.24, 1, 0.48);
    box(ctx, "#d9a04c", -0.42, -0.48, 0.09, 0.56);
  }
  for (const side of [-0.5, 0.41]) box(ctx, "#94642a", side, -0.27, 0.09, 0.54);
  ctx.restore();
  label(ctx, kind === CLOSED_DOOR ? "#33200a" : "#e6b86f", name.replace("door_", ""), x + 0.5, y + 0.5, 0.38);
}

export function exit(ctx, { x, y, fire }) {
  const blocked = fire >= 0.5;
  if (!blocked) exitLight(ctx, x + 0.5, y + 0.5, 1.7, 0.4);
  box(ctx, blocked ? "#ff6b5e" : "#9dffd0", x + 0.03, y + 0.03, 0.94, 0.94);
  box(ctx, blocked ? "#7d1c16" : "#0e9f5e", x + 0.08, y + 0.08, 0.84, 0.84);
  label(ctx, "#f0fff7", "EXIT", x + 0.5, y + 0.5, 0.29);
}

export function drawBuilding(ctx, view, drawFloor = floor, drawObstacle = pillar) {
  const each = (wanted, draw) => view.cells.filter(wanted).forEach(draw);
  each((cell) => cell.kind !== WALL, (cell) => drawFloor(ctx, view, cell));
  each((cell) => cell.kind === WALL, (cell) => wall(ctx, view, cell));
  each((cell) => cell.kind === OBSTACLE && !cell.rubble, (cell) => drawObstacle(ctx, cell));
  // Soot reaches past its own cell and up the walls, but not where nothing is drawn.
  ctx.globalCompositeOperation = "source-atop";
  each((cell) => cell.scorch, ({ x, y, place, scorch }) => {
    for (const salt of [1, 3, 5]) soot(ctx, x + noise(place, salt), y + noise(place, salt + 1), 0.7 + 0.85 * scorch, 0.62 * scorch);
  });
  ctx.globalCompositeOperation = "source-over";
  each((cell) => cell.rubble, (cell) => rubble(ctx, cell));
  for (const [name, [x, y]] of Object.entries(view.doors)) {
    if ([OPEN_DOOR, CLOSED_DOOR].includes(view.at(x, y)?.kind)) door(ctx, view, view.at(x, y), name);
  }
}

/** Drawn over the fog, since an exit once seen should stay easy to find. */
export function drawExits(ctx, view) {
  for (const cell of view.cells) if (cell.kind === EXIT) exit(ctx, cell);
}
