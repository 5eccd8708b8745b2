// The data that film.py writes, and where a sprite is at any time.

const TYPES = {f4: Float32Array, f8: Float64Array, i4: Int32Array};

/** The film with its arrays decoded. Each is flat, and has a `shape`. */
export function unpack({content, arrays}) {
  const decoded = arrays.map(({type, shape, data}) => {
    const text = atob(data);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return Object.assign(new TYPES[type](bytes.buffer), {shape});
  });
  return JSON.parse(JSON.stringify(content), (_, value) => decoded[value?.$array] ?? value);
}

/** How many of `values` pass `test`, given that all those come first. */
export function countWhile(values, test) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(values[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A flat array as rows of `width` entries. */
export function rows(values, width) {
  const row = (_, i) => values.slice(i * width, (i + 1) * width);
  return Array.from({length: values.length / width}, row);
}

/** An array whose last axis is the coordinate, as points in space. */
export function points(values, dimension = values.shape.at(-1)) {
  const found = [];
  for (let i = 0; i < values.length; i += dimension) {
    found.push([values[i], values[i + 1], dimension > 2 ? values[i + 2] : 0]);
  }
  return found;
}

/** For each item of the sprite, its points at `time`. */
export function itemsAt(sprite, time) {
  const [frames, items, corners, dimension] = sprite.points.shape;
  const size = items * corners * dimension;
  const frame = Math.max(0, countWhile(sprite.times, (t) => t <= time) - 1);
  let now = Array.from(sprite.points.subarray(frame * size, (frame + 1) * size));
  if (frame + 1 < frames && time > sprite.times[frame]) {
    const share = (time - sprite.times[frame]) / (sprite.times[frame + 1] - sprite.times[frame]);
    now = now.map(
      (value, i) => value + share * (sprite.points[(frame + 1) * size + i] - value || 0),
    );
  }
  return rows(points(now, dimension), corners);
}
