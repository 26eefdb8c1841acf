// What there is to draw at one step: the true state, or only what the agent sees and remembers.

export const [FLOOR, WALL, OPEN_DOOR, CLOSED_DOOR, EXIT, OBSTACLE] = [0, 1, 2, 3, 4, 5];
export const AROUND = [[0, -1], [0, 1], [1, 0], [-1, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]];

/** A unit vector, or zeros when calm. */
export function windOf(name) {
  const [x, y] = [name.includes("E") - name.includes("W"), name.includes("S") - name.includes("N")];
  const length = Math.hypot(x, y) || 1;
  return { x: x / length, y: y / length };
}

/** Sight stops short of walls, so those beside a cell in sight count as seen. */
function placesInSight({ visible_cells: visible, cell_grid: kinds, grid_w: width, grid_h: height }) {
  const places = new Set();
  for (const [x, y] of visible) {
    places.add(y * width + x);
    for (const [dx, dy] of AROUND) {
      const inside = x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height;
      if (inside && kinds[(y + dy) * width + x + dx] === WALL) places.add((y + dy) * width + x + dx);
    }
  }
  return places;
}

export function buildView(frames, index, seesAll) {
  const maps = frames.slice(0, index + 1).map((frame) => frame.observation.map_state);
  const [first, now] = [maps[0], maps[index]];
  const [width, height] = [now.grid_w, now.grid_h];
  const lastSeen = new Map();
  for (const map of maps) for (const place of placesInSight(map)) lastSeen.set(place, map);

  const scenes = new Map(maps.map((map, step) => [map, frames[step].scene]));

  const cells = [];
  now.cell_grid.forEach((_, place) => {
    const known = seesAll ? now : lastSeen.get(place);
    if (!known) return;
    const kind = known.cell_grid[place];
    const rubble = kind === OBSTACLE && first.cell_grid[place] !== OBSTACLE;
    const [fire, smoke] = known === now ? [now.fire_grid[place], now.smoke_grid[place]] : [0, 0];
    const [x, y] = [place % width, Math.floor(place / width)];
    cells[place] = { x, y, place, kind, rubble, fire, smoke, scorch: rubble ? 1 : known.fire_grid[place], inSight: lastSeen.get(place) === now };
    // A world's own layers, as they were when the cell was last seen.
    for (const [name, layer] of Object.entries(scenes.get(known).layers ?? {})) cells[place][name] = layer[place];
  });
  const at = (x, y) => (x >= 0 && x < width ? cells[y * width + x] : undefined);
  // A generated building is mostly solid. Only the walls that face something are drawn.
  const faces = ({ x, y }) => AROUND.some(([dx, dy]) => (at(x + dx, y + dy)?.kind ?? WALL) !== WALL);
  const drawn = cells.filter((cell) => cell.kind !== WALL || faces(cell));
  const trail = maps.map((map) => ({ x: map.agent_x + 0.5, y: map.agent_y + 0.5 }));
  return { width, height, cells: drawn, at, trail, wind: windOf(now.wind_dir), doors: now.door_registry, health: now.agent_health, scene: scenes.get(now), seesAll };
}
