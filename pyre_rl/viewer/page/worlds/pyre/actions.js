// The directions, and the call form of actions.

export const DIRECTIONS = {
  north: { dx: 0, dy: -1, arrow: "↑" },
  west: { dx: -1, dy: 0, arrow: "←" },
  east: { dx: 1, dy: 0, arrow: "→" },
  south: { dx: 0, dy: 1, arrow: "↓" },
};

export const call = (verb, direction) => `${verb}(direction='${direction}')`;
