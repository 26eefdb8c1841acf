// The menu's orders, and a form that writes any other.

import { controls as menuControls } from "../../controls.js";
import { card, element, fill } from "../../dom.js";
import { isReached, needsAccess, overdrawn, total, writeOrder } from "./order.js";

const AMOUNT = { type: "number", min: 0, max: 65535, placeholder: "0" };

function warnings(order, scene) {
  const hasCargo = (zone) => order.some((amounts, stock) => needsAccess(stock) && amounts[zone]);
  const cutOff = scene.zones.filter((_, zone) => hasCargo(zone) && !isReached(order, scene, zone));
  return [
    ...overdrawn(order, scene).map(({ name, held }) => `The stock of ${name} is ${held}: more voids the order.`),
    ...cutOff.map(({ name }) => `Zone ${name} has no open road: add a helicopter.`),
  ];
}

function orderForm(act) {
  const table = element("table");
  const warning = element("p.note", { role: "status" });
  const send = element("button.primary", "Send this order");
  const clear = element("button", { type: "button", onclick: reset }, "Clear");
  const root = element("form", { onsubmit, oninput: check }, table, warning, element("div.group.call", send, clear));
  let frame;
  let [inputs, stockCounts] = [[], []];

  const order = () => inputs.map((row) => row.map((input) => input.valueAsNumber || 0));

  function check() {
    warning.textContent = warnings(order(), frame.scene).join(" ");
    send.disabled = frame.ending !== "running" || !total(order().flat());
  }

  function reset() {
    root.reset();
    check();
  }

  function onsubmit(event) {
    event.preventDefault();
    act(writeOrder(order(), frame.scene));
    // On a phone the form is below the picture, and what the order did would be out of sight.
    root.closest(".panel").querySelector(".picture").scrollIntoView({ block: "nearest" });
  }

  function build({ stocks, zones }) {
    const amount = (ariaLabel) => element("input", { ...AMOUNT, ariaLabel });
    inputs = stocks.map((stock) => zones.map((zone) => amount(`${stock.name} to zone ${zone.name}`)));
    stockCounts = stocks.map(() => element("td"));
    const titles = ["In stock", ...zones.map(({ name }) => `Zone ${name}`)];
    const rows = stocks.map(({ name, effect }, stock) => {
      const title = element("th", { scope: "row" }, name, element("small", effect));
      return element("tr", title, stockCounts[stock], inputs[stock].map((input) => element("td", input)));
    });
    fill(table, element("tr", element("td"), titles.map((title) => element("th", { scope: "col" }, title))), rows);
  }

  /** The amounts stay from step to step, so that an order can be corrected or sent again. */
  function show(shown) {
    frame = shown;
    if (inputs[0]?.length !== frame.scene.zones.length) build(frame.scene);
    frame.scene.stocks.forEach(({ held }, stock) => fill(stockCounts[stock], String(held)));
    check();
  }

  return { root, show };
}

export function controls(act, setup) {
  const [menu, form] = [menuControls(act, setup), orderForm(act)];
  return {
    root: [menu.root, card("order", "Your own order: any of these in one step", form.root)],
    show: (frame) => [menu, form].forEach((part) => part.show(frame)),
  };
}
