// An order is `amounts[stock][zone]`. This reads and writes its call, and says what the rules will make of it.

export const [TEAMS, FOOD, KITS, HELICOPTERS, BARRIERS, SEATS] = [0, 1, 2, 3, 4, 5];

export const total = (amounts) => amounts.reduce((sum, amount) => sum + amount, 0);

/** `call` is as the server writes it. */
export function readOrder(call, { stocks, zones }) {
  return stocks.map(({ map }) => {
    const given = new RegExp(`${map}=\\{(.*?)\\}`).exec(call)?.[1] ?? "";
    return zones.map(({ name }) => Number(new RegExp(`'${name}': (\\d+)`).exec(given)?.[1] ?? 0));
  });
}

export function writeOrder(order, { stocks, zones }) {
  const pairs = (amounts) => zones.flatMap(({ name }, zone) => (amounts[zone] ? `'${name}': ${amounts[zone]}` : []));
  const maps = stocks.map(({ map }, stock) => `${map}={${pairs(order[stock]).join(", ")}}`);
  return `order(${maps.join(", ")})`;
}

export const overdrawn = (order, { stocks }) => stocks.filter(({ held }, stock) => total(order[stock]) > held);

export const isMisaddressed = (call, { zones }) =>
  [...call.matchAll(/'(\w)'/g)].some(([, named]) => !zones.some(({ name }) => name === named));

export const isReached = (order, { zones }, zone) => zones[zone].access === "open" || order[HELICOPTERS][zone] > 0;

export const needsAccess = (stock) => stock !== HELICOPTERS && stock !== BARRIERS;
