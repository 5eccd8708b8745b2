// The replay page.

import {byId, element, onDrag, pixelOf} from "dom";
import {countWhile, unpack} from "film";
import {Player} from "player";
import {View} from "view";

const film = unpack(JSON.parse(byId("film").textContent));
const explained = new Set();
const compared = film.runs.filter(({distance}) => distance);

export const views = film.panels.map((panel) => {
  const name = (key) => JSON.stringify([key.label, key.pen.colour]);
  const keys = panel.keys.filter((key) => !explained.has(name(key)));
  for (const key of keys) explained.add(name(key));
  return new View(panel, keys);
});
export const player = new Player((time) => {
  for (const view of views) view.show(time);
  showDistances(time);
});

/** How far each run is from the one that it is compared with: now, and in the end. */
function showDistances(time) {
  const numeral = (value) => (Number.isFinite(value) ? value.toPrecision(3) : "unknown");
  const lines = compared.flatMap(({label, distance: {times, values, unit}}) => {
    const next = countWhile(times, (t) => t < time),
      last = Math.max(0, next - 1);
    const share = Math.min(1, (time - times[last]) / (times[next] - times[last])) || 0;
    const isKnown = times[0] <= time && time <= times.at(-1);
    const now = isKnown ? values[last] + share * (values[next] - values[last]) : NaN;
    const text = (value) => `${numeral(value)} ${Number.isFinite(value) ? unit : ""}`.trim();
    const told = `${text(now)} now; ${text(values.at(-1))} at the end`;
    return [element("dt", {}, label), element("dd", {}, told)];
  });
  byId("distances").replaceChildren(...lines);
}

/** Move a view's camera. Series share their time, so they move together. */
function adjust(view, change) {
  const linked =
    view.panel.kind === "series" ? views.filter((v) => v.panel.kind === "series") : [view];
  for (const each of linked) {
    change(each.camera);
    each.repaint();
  }
}

function addGestures(view) {
  const {canvas, panel} = view;
  onDrag(canvas, (_, {shiftKey}) => ({
    move: (_, step) =>
      adjust(view, (camera) =>
        panel.viewpoint.turns && !shiftKey ? camera.turn(step) : camera.pan(step),
      ),
    end(pixel, hasMoved) {
      const {start, end} = film,
        within = (time) => [start, end, time].sort((a, b) => a - b)[1];
      const under = panel.kind === "series" ? within(view.camera.at(pixel)[0]) : undefined;
      const time = view.markAt(pixel) ?? under;
      if (!hasMoved && time !== undefined) player.stopAt(time);
    },
  }));
  canvas.onpointermove = (event) => {
    const time = view.markAt(pixelOf(canvas, event));
    canvas.style.cursor = time === undefined ? "grab" : "pointer";
    canvas.title =
      time === undefined ? "" : `${player.story.timeText(time)} ${player.story.eventsAt(time)}`;
  };
  canvas.ondblclick = () => adjust(view, (camera) => camera.reset());
  // The wheel alone scrolls the page. A pinch on a touchpad arrives as the wheel with Ctrl.
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const about = view.camera.at(pixelOf(canvas, event));
      adjust(view, (camera) => camera.zoom(Math.exp(-event.deltaY / 300), about));
    },
    {passive: false},
  );
}

function tools(view) {
  const button = (text, change) => element("button", {onclick: () => adjust(view, change)}, text);
  return element(
    "span",
    {className: "tools"},
    view.panel.viewpoint.turns ? "Drag to turn" : "",
    button("Zoom in", (camera) => camera.zoom(1.5)),
    button("Zoom out", (camera) => camera.zoom(1 / 1.5)),
    button("Reset", (camera) => camera.reset()),
  );
}

function forcesSwitch() {
  const box = element("input", {type: "checkbox", checked: true});
  box.onchange = () => {
    for (const view of views) view.hiddenForms[box.checked ? "delete" : "add"]("arrow");
    player.seek(player.time);
  };
  return element("label", {}, box, " Show forces");
}

for (const view of views) {
  const isMain = view === views[0] || view.panel.kind === "scene";
  const place = byId(view.panel.centre ? "close-up" : isMain ? "panels" : "graphs");
  place.append(view.figure);
  place.parentElement.hidden = false;
  if (!view.panel.centre) addGestures(view);
}
if (views[0].panel.sprites.some(({form}) => form === "arrow"))
  views[0].legend.append(forcesSwitch());
for (const view of new Set([views[0], views.find(({panel}) => panel.kind === "series")])) {
  view?.legend.append(tools(view));
}

const run = byId("run");
run.append(...film.runs.map(({label}) => new Option(label)));
run.parentElement.hidden = film.runs.length === 1;
run.onchange = () => {
  player.story.load(film, film.runs[run.selectedIndex]);
  for (const view of views) Object.assign(view, {run: run.selectedIndex}).repaint();
  player.seek(player.time);
};
byId("distances").parentElement.hidden = !compared.length;
byId("distance-title").textContent = compared[0]?.distance.label;

// A canvas is not painted anew for the paper, so the page takes the paper's width beforehand.
function layOut(isPrinted) {
  document.body.classList.toggle("printed", isPrinted);
  for (const view of views) view.repaint();
  player.story.listAll(isPrinted);
}
addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
player.load(film);
