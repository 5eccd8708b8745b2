// One panel in a page: a canvas that fits its place, and a legend.

import {MARGIN, drawAxes} from "axes";
import {Camera} from "camera";
import {element, refill} from "dom";
import {itemsAt, points} from "film";
import {draw, drawArrow, drawLine, drawMark, drawSprites, pathOf} from "painter";

const NO_MARGIN = {left: 0, right: 0, top: 0, bottom: 0};

export class View {
  time = 0;
  /** The place of the run whose events are marked. */
  run = 0;
  /** The forms of sprite that are switched off. */
  hiddenForms = new Set();
  /** Paints on top of all else, given the context. */
  overlay = () => {};

  canvas = element("canvas", {role: "img"});
  legend = element("figcaption", {className: "row"});
  figure = element("figure", {}, this.canvas, this.legend);
  // What never moves is painted once, on a canvas of its own.
  #backdrop = element("canvas");

  constructor(panel, keys = panel.keys) {
    this.load(panel, keys);
    new ResizeObserver(() => this.repaint()).observe(this.canvas);
  }

  load(panel, keys = panel.keys) {
    const {box, kind, name, labels} = (this.panel = panel);
    this.camera = new Camera(panel);
    this.margin = labels[0] ? MARGIN : NO_MARGIN;
    this.figure.className = kind;
    this.canvas.ariaLabel = name;
    if (kind === "scene") {
      const shape = (box.top - box.bottom) / (box.right - box.left);
      const least = panel.viewpoint.turns ? 0.5 : 0; // Room to turn in.
      this.canvas.style.aspectRatio = 1 / (Math.max(least, shape) + (labels[0] ? 0.06 : 0));
    }
    refill(this.legend, keys, () => keys.map((key) => element("span", {}, sample(key), key.label)));
    this.repaint();
  }

  /** Paint all anew, as after a change of size or of the camera. */
  repaint() {
    const {width, height} = this.canvas.getBoundingClientRect();
    const {left, right, top, bottom} = this.margin;
    this.isVisible = width > left + right && height > top + bottom;
    if (!this.isVisible) return;
    this.camera.frame = {left, top, width: width - left - right, height: height - top - bottom};
    for (const canvas of [this.canvas, this.#backdrop]) resize(canvas, width, height);
    this.#paintBackdrop();
    this.show(this.time);
  }

  show(time) {
    this.time = time;
    if (!this.isVisible) return;
    const {panel, camera, canvas} = this,
      context = canvas.getContext("2d");
    if (panel.centre) {
      camera.centre = camera.seen(itemsAt(panel.centre, time)[0][0]).slice(0, 2);
      this.#paintBackdrop();
    }
    const size = [canvas.width / devicePixelRatio, canvas.height / devicePixelRatio];
    context.clearRect(0, 0, ...size);
    context.drawImage(this.#backdrop, 0, 0, ...size);
    this.#inFrame(context, () => {
      if (panel.kind === "series") {
        const [x] = camera.projection()([time, 0, 0]);
        draw(
          context,
          pathOf([
            [
              [x, 0],
              [x, size[1]],
            ],
          ]),
          {outline: "#8a929c"},
        );
      }
      const shown = panel.sprites.filter((s) => !s.scenery && !this.hiddenForms.has(s.form));
      drawSprites(context, shown, camera, time);
      this.overlay(context);
    });
  }

  /** The time of the event whose mark is nearest to a pixel, if one is near. */
  markAt([x, y]) {
    const distances = this.#marks().map((mark) => Math.hypot(mark[0] - x, mark[1] - y) || 0);
    return this.panel.marks[this.run]?.times[distances.indexOf(Math.min(7, ...distances))];
  }

  /** The pixels at which events are marked. */
  #marks() {
    const marks = this.panel.marks[this.run];
    return marks ? points(marks.points).map(this.camera.projection()) : [];
  }

  #paintBackdrop() {
    const {panel, camera} = this,
      context = this.#backdrop.getContext("2d");
    const project = camera.projection();
    context.clearRect(0, 0, this.#backdrop.width, this.#backdrop.height);
    if (panel.labels[0]) drawAxes(context, camera);
    this.#inFrame(context, () => {
      // One by one, since scenery lies flat and in order.
      for (const sprite of panel.sprites)
        if (sprite.scenery) drawSprites(context, [sprite], camera, 0);
      for (const curve of panel.curves) {
        curve.line ??= points(curve.points);
        drawLine(context, curve.line.map(project), curve.pen);
      }
      for (const mark of this.#marks()) drawMark(context, "event", mark);
    });
  }

  #inFrame(context, paint) {
    const {left, top, width, height} = this.camera.frame;
    context.save();
    context.beginPath();
    context.rect(left, top, width, height);
    context.clip();
    paint();
    context.restore();
  }
}

/** Give a canvas the screen's own resolution, and return its context in CSS pixels. */
function resize(canvas, width, height) {
  [canvas.width, canvas.height] = [width, height].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(context, {lineJoin: "round"});
}

function sample({form, pen}) {
  const canvas = element("canvas"),
    context = resize(canvas, 26, 14);
  if (form === "line")
    drawLine(
      context,
      [
        [0, 7],
        [26, 7],
      ],
      pen,
    );
  else if (form === "arrow") drawArrow(context, [0, 7], [26, 7], {fill: pen.colour, width: 2});
  else drawMark(context, form, [13, 7], {fill: pen.colour});
  return canvas;
}
