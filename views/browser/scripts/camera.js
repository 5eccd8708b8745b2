// From points in space to pixels.

export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const minus = (a, b) => a.map((value, i) => value - b[i]);
export const cross = (a, b) => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

/** Right, up and towards the eye, as `Viewpoint.basis` gives them. */
function basis({azimuth, elevation}) {
  const [a, e] = [azimuth, elevation].map((degrees) => (degrees * Math.PI) / 180);
  const right = [Math.cos(a), Math.sin(a), 0];
  const eye = [Math.cos(e) * Math.sin(a), -Math.cos(e) * Math.cos(a), Math.sin(e)];
  return [right, cross(eye, right), eye].map((row) =>
    row.map((v) => (Math.abs(v) < 1e-15 ? 0 : v)),
  );
}

/** A parallel projection of a panel's box onto a `frame` of pixels. */
export class Camera {
  frame = {left: 0, top: 0, width: 1, height: 1};

  constructor(panel) {
    this.panel = panel;
    this.reset();
  }

  reset() {
    const {box, viewpoint} = this.panel;
    this.angles = {azimuth: viewpoint.azimuth, elevation: viewpoint.elevation};
    this.basis = basis(this.angles);
    this.centre = [(box.left + box.right) / 2, (box.bottom + box.top) / 2];
    this.span = [box.right - box.left, box.top - box.bottom];
  }

  /** Pixels for each unit across and up. A scene has the same for both. */
  get scale() {
    const [across, up] = [this.frame.width / this.span[0], this.frame.height / this.span[1]];
    return this.panel.kind === "scene" ? Array(2).fill(Math.min(across, up)) : [across, up];
  }

  seen(point) {
    return this.basis.map((row) => dot(row, point));
  }

  /** A function from a point to its pixel and its depth, which grows towards the eye. */
  projection() {
    const {
      basis: [right, up, eye],
      centre: [x, y],
      scale: [across, high],
      frame,
    } = this;
    const [left, top] = [frame.left + frame.width / 2, frame.top + frame.height / 2];
    return (p) => [
      left + (dot(right, p) - x) * across,
      top - (dot(up, p) - y) * high,
      dot(eye, p) * across,
    ];
  }

  /** The flat coordinates at a pixel. */
  at([x, y]) {
    const {centre, scale, frame} = this;
    return [
      centre[0] + (x - frame.left - frame.width / 2) / scale[0],
      centre[1] - (y - frame.top - frame.height / 2) / scale[1],
    ];
  }

  pan([x, y]) {
    const up = this.panel.kind === "series" ? 0 : y;
    this.centre = [this.centre[0] - x / this.scale[0], this.centre[1] + up / this.scale[1]];
  }

  /** Magnify about a flat point. A series keeps its heights. */
  zoom(factor, about = this.centre) {
    for (const axis of this.panel.kind === "series" ? [0] : [0, 1]) {
      this.centre[axis] = about[axis] + (this.centre[axis] - about[axis]) / factor;
      this.span[axis] /= factor;
    }
  }

  /** Turn by a drag of so many pixels, with the pivot held where it is on the screen. */
  turn([x, y]) {
    const before = this.seen(this.panel.pivot);
    this.angles.azimuth -= 0.4 * x;
    this.angles.elevation = Math.min(90, Math.max(0, this.angles.elevation + 0.4 * y));
    this.basis = basis(this.angles);
    const shift = minus(this.seen(this.panel.pivot), before);
    this.centre = this.centre.map((value, axis) => value + shift[axis]);
  }
}
