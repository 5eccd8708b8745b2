// A run in words: the last event, each body's phase, and the list of events.

import {byId, element, refill} from "dom";
import {countWhile} from "film";

const LISTED = 1000; // A longer list shows so many events at a time, and buttons lead to the rest.
const FEW_BODIES = 6,
  NAMED_BODIES = 32;

export class Story {
  most = LISTED;

  /** `goTo` is called with the time of an event that is chosen from the list. */
  constructor(goTo) {
    this.goTo = goTo;
    new ResizeObserver(() => this.run && this.#showList()).observe(byId("events"));
  }

  load({start, end, unit}, run) {
    const count = run.events.times.length;
    Object.assign(this, {run, unit, sense: end < start ? -1 : 1, current: null, first: null});
    const finest = (Math.abs(end - start) || 1) / Math.max(1000, 20 * count);
    this.decimals = Math.min(20, Math.max(0, -Math.floor(Math.log10(finest))));
    byId("event-count").textContent =
      `${count.toLocaleString("en")} event${count === 1 ? "" : "s"}`;
  }

  timeText(time) {
    return `${time.toFixed(this.decimals)} ${this.unit}`.trim();
  }

  /** The time of the last event before `time`, if there is one. */
  before(time) {
    const {times} = this.run.events;
    return times[countWhile(times, (t) => this.sense * (t - time) < 0) - 1];
  }

  after(time) {
    const {times} = this.run.events;
    return times[this.#countUpTo(times, time)];
  }

  /** All that happens at `time`. */
  eventsAt(time) {
    const {times, which, texts} = this.run.events,
      last = this.#countUpTo(times, time);
    const first = countWhile(times, (t) => this.sense * (t - time) < 0);
    const told = Array.from(which.subarray(first, last).subarray(0, 3), (text) => texts[text]);
    return told.join("; ") + (last - first > 3 ? `; and ${last - first - 3} more` : "");
  }

  show(time) {
    this.#showPhases(time);
    const {times} = this.run.events,
      current = this.#countUpTo(times, time) - 1;
    if (current === this.current) return;
    this.current = current;
    byId("last-event").textContent =
      current < 0
        ? "No event yet."
        : `Last event, at ${this.timeText(times[current])}: ${this.eventsAt(times[current])}`;
    this.#showList();
  }

  #countUpTo(times, time) {
    return countWhile(times, (t) => this.sense * (t - time) <= 0);
  }

  /** List every event at once, as for printing, or go back to so many at a time. */
  listAll(isWhole) {
    Object.assign(this, {most: isWhole ? Infinity : LISTED, first: null});
    this.#showList();
  }

  #showList() {
    const list = byId("events"),
      {times, which, texts} = this.run.events,
      half = LISTED / 2;
    const centred = half * Math.round(this.current / half - 1);
    const first = Math.max(0, Math.min(times.length - this.most, centred));
    const end = Math.min(times.length, first + this.most);
    if (first !== this.first) {
      const button = (i, ...text) =>
        element("button", {onclick: () => this.goTo(times[i])}, ...text);
      const more = (i, count, word) =>
        count ? [button(i, `${count.toLocaleString("en")} ${word}…`)] : [];
      this.rows = Array.from(times.subarray(first, end), (time, i) => {
        const when = element("time", {}, time.toFixed(this.decimals));
        return button(first + i, when, texts[which[first + i]]);
      });
      list.replaceChildren(...more(first - 1, first, "earlier"));
      for (const row of [...this.rows, ...more(end, times.length - end, "later")]) list.append(row);
    }
    this.first = first;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = this.rows[this.current - first];
    if (!row) return list.scrollTo(0, 0);
    row.ariaCurrent = "true";
    const below = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, below));
  }

  /** For each body, the last text of a list of changes. */
  #textsAt(changes, time) {
    const now = [];
    for (let i = 0, count = changes ? this.#countUpTo(changes.times, time) : 0; i < count; i++) {
      now[changes.bodies[i]] = changes.texts[changes.which[i]];
    }
    return now;
  }

  /** A few bodies have a line each. Many are gathered by their phase. */
  #showPhases(time) {
    const {bodies, modes, touches} = this.run;
    const touching = this.#textsAt(touches, time);
    // Where no mode ever changes, it says less than the contacts do.
    const now = this.#textsAt(modes, time).map((mode, body) => {
      if (!touching[body]) return mode;
      return modes.times.length > bodies.length ? `${mode}; ${touching[body]}` : touching[body];
    });
    const line = (term, text) => [element("dt", {}, ...term), element("dd", {}, text)];
    refill(byId("phases"), [now, bodies.slice(0, NAMED_BODIES)], () => {
      if (bodies.length <= FEW_BODIES) {
        return now.flatMap((phase, body) => line(named(bodies[body]), phase));
      }
      return [...new Set(now)].flatMap((phase) => {
        const names = bodies.filter((_, body) => now[body] === phase).map(({name}) => name);
        const isNamed = bodies.length <= NAMED_BODIES;
        return line([phase], isNamed ? names.join(", ") : `${names.length} of ${bodies.length}`);
      });
    });
  }
}

function named({name, colour}) {
  return colour
    ? [element("i", {style: `background: ${colour}`}), name || "phase"]
    : [name || "phase"];
}
