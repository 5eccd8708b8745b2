// Small helpers for the page. Text is only ever set as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Fill `parent` with what `make` gives, unless `content` is what it was last filled for. */
export function refill(parent, content, make) {
  const key = JSON.stringify(content);
  if (parent.filledFor !== key) parent.replaceChildren(...make());
  parent.filledFor = key;
}

/**
 * Follow the pointer while it is down on `target`. `begin` gets the pixel and returns the handlers
 * `move(pixel, step)` and `end(pixel, hasMoved)`.
 */
export function onDrag(target, begin) {
  target.addEventListener("pointerdown", (down) => {
    if (down.button !== 0) return;
    const start = pixelOf(target, down),
      {move, end} = begin(start, down);
    const drag = new AbortController(),
      {signal} = drag;
    let last = start,
      hasMoved = false;
    target.setPointerCapture(down.pointerId);
    target.addEventListener(
      "pointermove",
      (event) => {
        const pixel = pixelOf(target, event);
        hasMoved ||= Math.hypot(pixel[0] - start[0], pixel[1] - start[1]) > 3;
        if (!hasMoved) return;
        move?.(pixel, [pixel[0] - last[0], pixel[1] - last[1]]);
        last = pixel;
      },
      {signal},
    );
    target.addEventListener("pointerup", () => end?.(last, hasMoved), {signal});
    target.addEventListener("lostpointercapture", () => drag.abort(), {signal});
  });
}

export function pixelOf(target, event) {
  const {left, top} = target.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}
