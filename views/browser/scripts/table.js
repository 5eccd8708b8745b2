// The table's page. The server keeps the shot: each action is posted to it, and returns all to show.

import {arrowTip, drawCue, strokeTowards} from "cue";
import {byId, element, onDrag, pixelOf, refill} from "dom";
import {itemsAt, unpack} from "film";
import {Form} from "form";
import {circle, draw} from "painter";
import {Player} from "player";
import {View} from "view";

const GRIP = 14; // How near, in pixels, a drag must start to pick a thing up.
const PATIENCE = 300; // Milliseconds after which the page says that it is waiting.
const LOST = "The table does not answer. See the terminal in which stickslip play was started.";

export const views = [];
export const player = new Player((time) => views.forEach((view) => view.show(time)));
export let state;

const form = new Form((name, value, gesture) => change("set", {name, value, gesture}));
const waiting = [];
let isLeaving = false;
addEventListener("beforeunload", () => (isLeaving = true));

// A tab keeps its shot through a reload. A duplicate inherits the storage, but is a tab of its own.
const isReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
const tab = (sessionStorage.tab = (isReloaded && sessionStorage.tab) || crypto.randomUUID());

/** Post an action after those before it. Of a drag's actions that pile up, only the last is made. */
async function post(action, values = {}) {
  if (values.gesture && values.gesture === waiting.at(-1)?.values.gesture) waiting.pop();
  waiting.push({action, values});
  if (player.isHeld) return;
  document.body.ariaBusy = player.isHeld = true;
  try {
    while (waiting.length) await send(waiting.shift());
  } catch {
    waiting.length = 0;
    if (!isLeaving) showRefusals([LOST]);
  }
  document.body.ariaBusy = player.isHeld = false;
}

async function send({action, values}) {
  const busy = action === "find" ? "Searching…" : "Computing…";
  const timer = setTimeout(() => (byId("verdict").textContent = busy), PATIENCE);
  try {
    const answer = await fetch(`${action}?tab=${tab}`, {method: "POST", body: JSON.stringify(values)});
    (action === "save" ? showMessages : show)(await answer.json());
  } finally {
    clearTimeout(timer);
  }
}

/** A change stops the clock at once, and not on its answer, so that a later Play holds. */
function change(action, values) {
  player.stopAt(player.film.start);
  post(action, values);
}

function show(answer) {
  state = answer;
  const film = unpack(state.film);
  film.panels.forEach((panel, place) => {
    if (views[place]) return views[place].load(panel);
    views.push(new View(panel));
    byId("panels").append(views[place].figure);
    if (place === 0) layTable(views[0]);
  });
  for (const view of views.splice(film.panels.length)) view.figure.remove();
  player.load(film, player.speed || film.speed);
  if (!waiting.length) form.show(state.fields); // Else they would undo what was typed since.
  showMessages(state);
  for (const part of document.querySelectorAll("[inert]")) part.inert = false;
  byId("undo").disabled = !state.canUndo;
  byId("tip-limit").setAttribute("r", state.tipLimit);
  byId("tip-mark").setAttribute("cx", state.stroke.side);
  byId("tip-mark").setAttribute("cy", -state.stroke.height);
  refill(byId("goal"), state.goals, () => state.goals.map((goal) => new Option(goal, goal)));
  refill(
    byId("found"),
    state.found.map(([label]) => label),
    () =>
      state.found.map(([label]) => {
        const onchange = () => change("choose", {label});
        return element(
          "label",
          {},
          element("input", {type: "radio", name: "found", onchange}),
          label,
        );
      }),
  );
  byId("found")
    .querySelectorAll("input")
    .forEach((input, i) => (input.checked = state.found[i][1]));
}

function showMessages({refusals, verdict, notice}) {
  showRefusals(refusals);
  byId("verdict").textContent = verdict;
  byId("notice").textContent = notice;
}

function showRefusals(reasons) {
  refill(byId("refusals"), reasons, () => reasons.map((reason) => element("p", {}, reason)));
}

/** What a drag from a pixel picks up: a ball where it is or where it started, or the arrow's tip. */
function gripAt(view, [x, y]) {
  const project = view.camera.projection(),
    grips = [];
  const offer = (point, radius, grip) => {
    const pixel = project(point),
      distance = Math.hypot(pixel[0] - x, pixel[1] - y);
    if (distance < Math.max(GRIP, radius * view.camera.scale[0])) grips.push({distance, ...grip});
  };
  for (const ball of state.balls) offer([ball.x, ball.y, 0], ball.radius, {ball: ball.name});
  for (const sprite of view.panel.sprites) {
    itemsAt(sprite, player.time).forEach(([centre], item) => {
      const ball = state.balls[sprite.bodies[item]];
      if (ball) offer(centre, ball.radius, {ball: ball.name});
    });
  }
  if (player.time === player.film.start) offer(arrowTip(state), 0, {isArrow: true});
  return grips.sort((a, b) => a.distance - b.distance)[0] ?? {};
}

function layTable(view) {
  view.overlay = (context) => {
    const project = view.camera.projection();
    if (view.time === player.film?.start) return drawCue(context, project, state);
    for (const {x, y, radius} of state.balls) {
      draw(context, circle(project([x, y, 0]), radius * view.camera.scale[0]), {
        outline: "#ffffff90",
      });
    }
  };
  view.canvas.onpointermove = (event) => {
    const {distance} = gripAt(view, pixelOf(view.canvas, event));
    view.canvas.style.cursor = distance === undefined ? "crosshair" : "grab";
  };
  onDrag(view.canvas, (start) => {
    const {ball, isArrow} = gripAt(view, start),
      gesture = crypto.randomUUID();
    const aim = (pixel) => {
      const {direction_deg, speed} = strokeTowards(state, view.camera.at(pixel));
      change("strike", {stroke: isArrow ? {direction_deg, speed} : {direction_deg}, gesture});
    };
    const carry = (pixel) => {
      const [x, y] = view.camera.at(pixel);
      change("move", {ball, x, y, gesture});
    };
    // A click aims, at a ball too, unless it is on the cue ball or the arrow.
    const end = (pixel, hasMoved) => hasMoved || isArrow || ball === state.cueBall || aim(pixel);
    return {move: ball ? carry : aim, end};
  });
}

onDrag(byId("face"), (start) => {
  const gesture = crypto.randomUUID(),
    size = byId("face").getBoundingClientRect().width;
  const move = ([x, y]) => {
    const offsets = [x / size - 0.5, 0.5 - y / size].map((share) => 2.06 * share);
    const within = Math.min(1, state.tipLimit / Math.hypot(...offsets)) || 0;
    const [side, height] = offsets.map((offset) => Math.trunc(100 * within * offset) / 100);
    change("strike", {stroke: {side, height}, gesture});
  };
  move(start);
  return {move};
});

for (const action of ["undo", "play_on"]) byId(action).onclick = () => change(action);
byId("save").onclick = () => post("save");
byId("find").onclick = () => change("find", {goal: byId("goal").value});
post("look");
