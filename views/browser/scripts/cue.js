// What the table draws before a shot: the cue, and the arrow of aim and speed.

import {circle, draw, drawArrow, pathOf} from "painter";

const ARROW = {least: 0.04, perSpeed: 0.03}; // as shares of the table's length

// Where each part of the cue ends, in metres from its tip, with its colour.
const PARTS = [
  [0.008, "#5b8fc9"],
  [0.03, "#fafaf5"],
  [0.74, "#e6c690"],
  [0.76, "#d9d9d9"],
  [1.42, "#4a2418"],
];
const thickness = (along) => 0.0065 + 0.006 * along;

export const cueBall = ({balls, cueBall: name}) => balls.find((ball) => ball.name === name);

/** The point so far ahead of the cue ball, and so far to its right. */
function fromBall(state, ahead, right = 0) {
  const {x, y} = cueBall(state),
    angle = (state.stroke.direction_deg * Math.PI) / 180;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [x + ahead * cos + right * sin, y + ahead * sin - right * cos, 0];
}

export function arrowTip(state) {
  return fromBall(state, state.length * (ARROW.least + ARROW.perSpeed * state.stroke.speed));
}

/** The stroke whose arrow ends at a point. */
export function strokeTowards(state, [x, y]) {
  const ball = cueBall(state),
    [across, up] = [x - ball.x, y - ball.y];
  const speed = (Math.hypot(across, up) / state.length - ARROW.least) / ARROW.perSpeed;
  const {top} = state.fields.find(({name}) => name === "speed");
  const rounded = (value) => Number(value.toFixed(2));
  return {
    direction_deg: rounded(((Math.atan2(up, across) * 180) / Math.PI + 360) % 360),
    speed: rounded(Math.min(top, Math.max(0, speed))),
  };
}

/** The cue is drawn back with the speed, set aside with the tip, and shortened as it is raised. */
export function drawCue(context, project, state) {
  const {speed, side, elevation_deg: elevation} = state.stroke,
    {radius} = cueBall(state);
  const level = Math.max(0.05, Math.cos((elevation * Math.PI) / 180));
  const edge = (along, sign) =>
    project(
      fromBall(
        state,
        -radius - (0.01 + 0.015 * speed + along) * level,
        side * radius + sign * thickness(along),
      ),
    );
  PARTS.forEach(([end, fill], part) => {
    const start = PARTS[part - 1]?.[0] ?? 0;
    const outline = pathOf([[edge(start, 1), edge(end, 1), edge(end, -1), edge(start, -1)]], {
      closed: true,
    });
    draw(context, outline, {fill, outline: "#00000070", width: 0.7});
  });
  const tip = project(arrowTip(state));
  draw(context, circle(tip, 10), {fill: "#000000", opacity: 0.25, outline: "#ffffffb0"});
  drawArrow(context, project(fromBall(state, radius)), tip, {fill: "white", width: 2.5});
}
