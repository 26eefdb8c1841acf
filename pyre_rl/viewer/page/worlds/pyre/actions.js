// Reading and writing the call form of actions.

export const DIRECTIONS = {
  north: { dx: 0, dy: -1, arrow: "↑" },
  west: { dx: -1, dy: 0, arrow: "←" },
  east: { dx: 1, dy: 0, arrow: "→" },
  south: { dx: 0, dy: 1, arrow: "↓" },
};

export const WAIT = "wait()";
export const call = (verb, direction) => `${verb}(direction='${direction}')`;

export function parse(action) {
  const [, verb, direction] = /^(move|look)\(direction='(north|south|east|west)'\)$/.exec(action) ?? [];
  const [, door, state] = /^door\(target_id='(door_\d+)', door_state='(open|close)'\)$/.exec(action) ?? [];
  return { verb, direction, door, state };
}

export function shortName(action) {
  const { verb, direction, door, state } = parse(action);
  if (door) return `${state} ${door}`;
  if (verb) return verb === "move" ? direction : `look ${direction}`;
  return action === WAIT ? "wait" : action;
}
