"use strict";
const FRAME_MS = 180;
const all = (selector) => [...document.querySelectorAll(selector)];
const [slider, clock, playButton, prompts] = ["step", "clock", "play", "prompts"].map((id) => document.getElementById(id));
const { films, palette } = JSON.parse(document.getElementById("films").textContent);
const hasWords = palette?.some(([glyph]) => /^([a-z])(?!\1)[a-z]$/i.test(glyph));
let difficulty = 0, timer = null;

function paint(canvas, film, step) {
  const tiles = [];
  for (const [cells, values] of film.changes.slice(0, step + 1)) cells.forEach((cell, at) => (tiles[cell] = values[at]));
  // A whole number of the screen's own pixels per tile, so that the browser never scales the picture.
  const size = Math.max(1, Math.floor((canvas.parentElement.clientWidth * devicePixelRatio) / film.width));
  canvas.width = film.width * size;
  canvas.height = film.height * size;
  canvas.style.width = `${canvas.width / devicePixelRatio}px`;
  const ctx = canvas.getContext("2d");
  Object.assign(ctx, { font: `bold ${size * 0.8}px monospace`, textAlign: "center", textBaseline: "middle" });
  const paintCell = (cell) => {
    const [glyph, colour, background] = palette[tiles[cell]];
    const left = (cell % film.width) * size, top = Math.floor(cell / film.width) * size;
    ctx.fillStyle = background;
    ctx.fillRect(left, top, size, size);
    ctx.fillStyle = colour;
    // A glyph is two characters. In words each keeps its half of the tile, and on a map a lone one is centred.
    const characters = [...(hasWords ? glyph : glyph.trim())];
    characters.forEach((character, at) => {
      ctx.fillText(character, left + ((at + 0.5) * size) / characters.length, top + size / 2);
    });
  };
  tiles.forEach((_, cell) => paintCell(cell));
  if (!film.path.length) return;
  Object.assign(ctx, { strokeStyle: "white", lineWidth: size / 7, lineJoin: "round", lineCap: "round" });
  for (const [x, y] of film.path.slice(0, step + 1)) ctx.lineTo((x + 0.5) * size, (y + 0.5) * size);
  ctx.stroke();
  const [x, y] = film.path[step];
  paintCell(y * film.width + x);
}

function draw() {
  clock.textContent = `step ${slider.value} of ${slider.max}`;
  all(".films figure").forEach((figure, index) => {
    const film = films[difficulty][index], length = film.steps.length;
    const step = Math.min(slider.valueAsNumber, length), part = (name) => figure.querySelector(name);
    // The decision taken in the pictured state. The last state has none.
    const [action, prompt, answer] = film.steps[step] ?? [];
    paint(part("canvas"), film, step);
    part(".outcome").className = `key outcome ${film.ending}`;
    part(".outcome").textContent = `${film.ending} at step ${length}`;
    part(".action").textContent = action ?? "";
    part(".prompt").textContent = prompts.checked ? (prompt ?? "") : "";
    part(".answer").textContent = answer ?? "";
  });
}

function pause() {
  clearInterval(timer);
  timer = null;
  playButton.textContent = "Play";
}

function play() {
  if (slider.value === slider.max) slider.value = 0;
  playButton.textContent = "Pause";
  draw();
  timer = setInterval(() => {
    slider.stepUp();
    draw();
    if (slider.value === slider.max) pause();
  }, FRAME_MS);
}

function choose(index) {
  difficulty = index;
  for (const button of all("[data-choose]")) button.ariaPressed = Number(button.dataset.choose) === index;
  for (const part of all("[data-difficulty]")) part.hidden = Number(part.dataset.difficulty) !== index;
  // A text environment's episodes are in the page already.
  if (!films) return;
  pause();
  slider.max = Math.max(...films[index].map((film) => film.steps.length));
  slider.value = slider.max;
  draw();
}

function highlight(pointed) {
  const picked = all("[data-run]").filter((button) => button === pointed || button.ariaPressed === "true");
  for (const curve of all('.charts [id^="run-"]')) {
    const shown = !picked.length || picked.some((button) => curve.id.startsWith(`run-${button.dataset.run}-`));
    curve.classList.toggle("faded", !shown);
  }
}

for (const button of all("[data-choose]")) button.onclick = () => choose(Number(button.dataset.choose));
for (const button of all("[data-run]")) {
  button.onmouseenter = () => highlight(button);
  button.onmouseleave = () => highlight(null);
  button.onclick = () => {
    button.ariaPressed = button.ariaPressed !== "true";
    highlight(null);
  };
}
if (films) {
  window.onresize = draw;
  playButton.onclick = () => (timer ? pause() : play());
  slider.oninput = () => {
    pause();
    draw();
  };
  // The final state has no prompt, so asking for prompts there goes back to the first.
  prompts.onchange = () => {
    if (prompts.checked && slider.value === slider.max) slider.value = 0;
    draw();
  };
}
choose(Number(document.body.dataset.first));
