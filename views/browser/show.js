// Puts everything where it is at the slider's time. Arguments: troupes, cameras, cursors, time.
const t = time.value;

// The points of one sprite, between the two frames about t; NaN lifts the pen.
function place({times, points, order}, row) {
  const [ts, xy] = [times[row], points[row]];
  let [low, high] = [0, ts.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (ts[middle] <= t) low = middle; else high = middle;
  }
  const share = Math.min(1, Math.max(0, (t - ts[low]) / (ts[high] - ts[low]) || 0));
  const stride = xy.length / ts.length;
  const along = (axis) => Array.from(order[row], (point) => {
    const [a, b] = [low, high].map((frame) => xy[frame * stride + 2 * point + axis]);
    return point < 0 ? NaN : share > 0 ? a + share * (b - a) : a;
  });
  return {x: along(0), y: along(1)};
}

for (const {frames, shown, flat} of troupes) {
  const sprites = frames.data.times.map((_, row) => place(frames.data, row));
  for (const axis of ["x", "y"]) {
    const rows = sprites.map((sprite) => sprite[axis]);
    shown.data[axis] = flat ? rows.flat() : rows;
  }
  shown.change.emit();
}
for (const {frames, ranges} of cameras) {
  const centre = place(frames.data, 0);
  for (const axis of ["x", "y"]) {
    const [middle, half] = [centre[axis][0], (ranges[axis].end - ranges[axis].start) / 2];
    if (isFinite(middle)) ranges[axis].setv({start: middle - half, end: middle + half});
  }
}
for (const cursor of cursors) cursor.location = t;
