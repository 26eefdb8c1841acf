// Finds the module under `worlds/` that draws a frame.

import { element } from "./dom.js";

const loaded = new Map();

export async function loadScene({ drawn_by: name }) {
  const scene = await import(`./worlds/${name}/index.js`);
  if (scene.STYLE && !loaded.has(name)) {
    document.head.append(element("link", { rel: "stylesheet", href: `viewer/worlds/${name}/style.css` }));
  }
  loaded.set(name, scene);
  return scene;
}

/** Only after `loadScene`. */
export const sceneOf = (frame) => loaded.get(frame.drawn_by);
