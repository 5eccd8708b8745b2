// Sprites on a canvas. motion/painter.py paints the same in a figure.

import {cross, dot, minus} from "camera";
import {itemsAt, points, rows} from "film";

export const INK = "#22272e";
export const FONT = "system-ui, sans-serif";
const IVORY = "#fafaf5";
const LIGHT = [-0.36, -0.66, 0.66]; // in pixels, which count downwards
const FLAT = ["polygon", "line", "shadow"];

/** A path through some lists of pixels, broken wherever one is not finite. */
export function pathOf(lines, {closed = false} = {}) {
  const path = new Path2D();
  for (const line of lines) {
    let isDown = false;
    for (const [x, y] of line) {
      const isFinite = Number.isFinite(x + y);
      if (isFinite) path[isDown ? "lineTo" : "moveTo"](x, y);
      isDown = isFinite;
    }
    if (closed && isDown) path.lineTo(line[0][0], line[0][1]);
  }
  return path;
}

export function circle([x, y], radius, start = 0, end = 2 * Math.PI) {
  const path = new Path2D();
  path.arc(x, y, radius, start, end);
  return path;
}

export function draw(context, path, {fill, outline, width = 1, opacity = 1}) {
  if (fill) {
    Object.assign(context, {fillStyle: fill, globalAlpha: opacity}).fill(path);
    context.globalAlpha = 1;
  }
  if (outline) Object.assign(context, {strokeStyle: outline, lineWidth: width}).stroke(path);
}

export function drawLine(context, line, {colour, width, dashes, cased}) {
  const path = pathOf([line]);
  context.setLineDash(dashes.map((length) => length * width));
  if (cased) draw(context, path, {outline: "#00000059", width: width + 1.4});
  draw(context, path, {outline: colour, width});
  context.setLineDash([]);
}

export function drawMark(context, form, [x, y], look) {
  const around = (corners) => pathOf([corners.map(([u, v]) => [x + u, y + v])], {closed: true});
  const shapes = {
    dot: () => circle([x, y], 4.5),
    event: () => circle([x, y], 2.6),
    stuck: () =>
      around([
        [-4, -4],
        [4, -4],
        [4, 4],
        [-4, 4],
      ]),
    slipping: () =>
      around([
        [-6, 0],
        [0, -6],
        [6, 0],
        [0, 6],
      ]),
  };
  draw(context, shapes[form](), form === "event" ? {fill: "white", outline: INK} : look);
}

export function drawArrow(context, from, to, {fill, width}) {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  if (!(length > 0.5)) return;
  const [u, v] = minus(to, from).map((part) => (part / length) * Math.min(10, length));
  const [x, y] = [to[0] - u, to[1] - v];
  draw(context, pathOf([[from, [x, y]]]), {outline: fill, width});
  draw(context, pathOf([[to, [x - 0.45 * v, y + 0.45 * u], [x + 0.45 * v, y - 0.45 * u]]]), {fill});
}

/** Paint flat shapes in their order, then discs and solids from back to front, then marks. */
export function drawSprites(context, sprites, camera, time) {
  const project = camera.projection(),
    scale = camera.scale[0];
  const bulky = [],
    marks = [];
  for (const sprite of sprites) {
    const items = itemsAt(sprite, time).map((item) => rigid(sprite, item).map(project));
    if (FLAT.includes(sprite.form)) {
      drawFlat(context, sprite, items);
      continue;
    }
    items.forEach((item, number) => {
      if (!Number.isFinite(dot(item[0], [1, 1, 1]))) return;
      const radius = scale * (sprite.radius[number] ?? 0);
      if (sprite.form === "solid") {
        bulky.push(...patches(sprite, item).map((patch) => solidPatch(context, sprite, patch)));
      } else if (sprite.form === "ball") {
        bulky.push([item[0][2], () => drawBall(context, sprite, item, radius)]);
      } else if (sprite.form === "disc") {
        for (const at of item) bulky.push([at[2], () => drawDisc(context, sprite, at, radius)]);
      } else {
        marks.push(() => drawOnTop(context, sprite, item, radius));
      }
    });
  }
  for (const [, paint] of bulky.sort((a, b) => a[0] - b[0])) paint();
  for (const paint of marks) paint();
}

function drawFlat(context, sprite, items) {
  if (sprite.form === "polygon") {
    for (const item of items) draw(context, pathOf([item], {closed: true}), sprite);
  } else if (sprite.form === "shadow") {
    const outlines = patches(sprite, items[0]).map(({corners}) => corners);
    draw(context, pathOf(outlines), {...sprite, outline: null});
  } else {
    const joined =
      sprite.edges && rows(sprite.edges, 2).map(([a, b]) => [items[a][0], items[b][0]]);
    draw(context, pathOf(joined ?? items), {...sprite, fill: null});
  }
}

function drawOnTop(context, sprite, item, radius) {
  if (sprite.form === "arrow") {
    drawArrow(context, ...item, sprite);
  } else if (sprite.form === "name") {
    const [x, y] = [item[0][0], item[0][1] - radius - 2];
    Object.assign(context, {font: `12px ${FONT}`, textAlign: "center", textBaseline: "bottom"});
    Object.assign(context, {strokeStyle: "#ffffffd0", lineWidth: 3}).strokeText(sprite.text, x, y);
    Object.assign(context, {fillStyle: INK}).fillText(sprite.text, x, y);
  } else {
    for (const at of item) drawMark(context, sprite.form, at, sprite);
  }
}

function drawDisc(context, sprite, centre, radius) {
  draw(context, circle(centre, radius), {fill: sprite.fill, opacity: sprite.opacity});
  for (const start of sprite.striped ? [0.6, 0.6 + Math.PI] : []) {
    draw(context, circle(centre, radius, start, start + Math.PI - 1.2), {fill: IVORY});
  }
  if (sprite.text) {
    draw(context, circle(centre, 0.62 * radius), {fill: IVORY});
    Object.assign(context, {font: `bold ${radius}px ${FONT}`, fillStyle: INK});
    Object.assign(context, {textAlign: "center", textBaseline: "middle"});
    context.fillText(sprite.text, centre[0], centre[1] + 0.06 * radius, 1.2 * radius);
  }
  draw(context, circle(centre, radius), {outline: sprite.outline, width: sprite.width});
}

function drawBall(context, sprite, [centre, ...ends], radius) {
  drawDisc(context, sprite, centre, radius);
  for (const arm of ends.flatMap((end) => [minus(end, centre), minus(centre, end)])) {
    const spot = centre.map((value, i) => value + 0.8 * arm[i]);
    if (arm[2] > 0.15 * radius) draw(context, circle(spot, 0.17 * radius), {fill: sprite.spots});
  }
}

/** A pose between two frames has axes that are too short: restore their lengths. */
function rigid(sprite, item) {
  if (sprite.form !== "solid" && sprite.form !== "ball") return item;
  const [origin, ...ends] = points(Array.from(sprite.points.subarray(0, 12)), 3);
  return [
    item[0],
    ...ends.map((end, axis) => {
      const arm = minus(item[axis + 1], item[0]);
      const stretch = Math.hypot(...minus(end, origin)) / Math.hypot(...arm) || 0;
      return item[0].map((value, i) => value + stretch * arm[i]);
    }),
  ];
}

/** The patches of a solid that face the eye, with the brightness of each. */
function patches({mesh}, [origin, ...ends]) {
  mesh.own ??= rows(points(mesh.corners), 4);
  const columns = [0, 1, 2].map((i) => ends.map((end) => end[i] - origin[i]));
  return mesh.own.flatMap((own, number) => {
    const corners = own.map((corner) =>
      columns.map((column, i) => origin[i] + dot(column, corner)),
    );
    const normal = cross(minus(corners[3], corners[1]), minus(corners[2], corners[0]));
    const facing = dot(normal, LIGHT) / Math.hypot(...normal);
    return normal[2] > 0 ? [{corners, brightness: mesh.tint[number] * (0.72 + 0.42 * facing)}] : [];
  });
}

/** The depth of a patch, and a function that paints it. An edge of its colour closes the seams. */
function solidPatch(context, sprite, {corners, brightness}) {
  const parts = [1, 3, 5].map((at) => brightness * parseInt(sprite.fill.slice(at, at + 2), 16));
  const fill = `rgb(${parts.map(Math.round)})`;
  const depth = corners.reduce((sum, corner) => sum + corner[2], 0) / corners.length;
  return [depth, () => draw(context, pathOf([corners], {closed: true}), {fill, outline: fill})];
}
