// Building elements. Strings always become text nodes, so nothing that a model or a file says is markup.

/** `element("td.number", {title: "…"}, "text", child)`. Null and false children are left out. */
export function element(name, ...content) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (content[0]?.constructor === Object) Object.assign(made, content.shift());
  return fill(made, ...content);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return parent;
}

export function styled(target, properties) {
  for (const [name, value] of Object.entries(properties)) target.style.setProperty(name, value);
  return target;
}

export const field = (label, control) => element("label.field", element("span", label), control);
export const option = (value, text = value) => element("option", { value }, text);
export const card = (name, title, ...content) => element(`section.card.${name}`, element("h2", title), content);

export function toggle(label, checked, onchange) {
  const box = element("input", { type: "checkbox", checked, onchange: () => onchange(box.checked) });
  return element("label.toggle", box, label);
}

export const signed = (number) => (number == null ? "?" : `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`);
export const percent = (share) => (share == null ? "?" : `${(100 * share).toFixed(1)}%`);
export const signClass = (number) => (number > 1e-9 ? "gain" : number < -1e-9 ? "loss" : "level");

/** Whether a key press belongs to the focused control, or to the browser, and not to the page's shortcuts. */
export function keyIsTaken(event) {
  const typing = event.target.matches("select, input:not([type=checkbox], [type=range])");
  const pressing = event.key === " " && event.target.matches("button, [type=checkbox]");
  return typing || pressing || event.ctrlKey || event.metaKey || event.altKey;
}
