// A figure above the picture.

import { element, styled } from "./dom.js";

/** With a `share` from 0 to 1, it has a bar. */
export function gauge(name, label, text, share = null, colour = "#8b9bb4") {
  const bar = share !== null && styled(element("span.bar"), { "--share": share, "--fill": colour });
  return element(`div.gauge.${name}`, element("span", label), element("b", text), bar);
}
