// The ticks, the grid and the labels about a panel.

import {FONT, INK, draw, pathOf} from "painter";

export const MARGIN = {left: 52, right: 10, top: 22, bottom: 36};

const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

/** About `count` round numbers from `low` to `high`, at least `least` apart. */
function ticks(low, high, count, least = 0) {
  const rough = Math.max(least, (high - low) / Math.max(1.5, count));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({length: Math.floor(high / step) - first + 1}, (_, i) => (first + i) * step);
}

function numeral(tick) {
  const value = Number(tick.toPrecision(12));
  const isPlain = Math.abs(Math.log10(Math.abs(value) || 1)) < 5;
  return (isPlain ? String(value) : value.toExponential()).replace("e+", "e").replace(/^-/, "−");
}

function powerOfTen(tick) {
  return `10${String(tick)
    .replace("-", "⁻")
    .replace(/\d/g, (digit) => SUPERSCRIPTS[digit])}`;
}

export function drawAxes(context, camera) {
  const {
    panel,
    frame: {left, top, width, height},
    scale,
  } = camera;
  const bottom = top + height;
  const [low, high] = [camera.at([left, bottom]), camera.at([left + width, top])];
  const reach = panel.kind === "scene" ? 0 : 1; // A scene has no grid.
  const write = (text, x, y, textAlign, textBaseline, room) =>
    Object.assign(context, {textAlign, textBaseline, fillStyle: INK}).fillText(text, x, y, room);
  const rule = (from, to) => draw(context, pathOf([[from, to]]), {outline: "#dde1e6"});
  context.font = `12px ${FONT}`;
  for (const tick of ticks(low[0], high[0], width / 80)) {
    const x = left + (tick - low[0]) * scale[0];
    rule([x, bottom + 4], [x, bottom - reach * height]);
    write(numeral(tick), x, bottom + 6, "center", "top");
  }
  for (const tick of ticks(low[1], high[1], height / 28, panel.logarithmic ? 1 : 0)) {
    const y = bottom - (tick - low[1]) * scale[1];
    rule([left - 4, y], [left + reach * width, y]);
    write((panel.logarithmic ? powerOfTen : numeral)(tick), left - 6, y, "right", "middle", 46);
  }
  draw(
    context,
    pathOf([
      [
        [left, top],
        [left, bottom],
        [left + width, bottom],
      ],
    ]),
    {outline: "#8a929c"},
  );
  write(panel.labels[0], left + width / 2, bottom + MARGIN.bottom - 1, "center", "bottom");
  write(panel.labels[1], 0, 2, "left", "top");
}
