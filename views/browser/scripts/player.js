// The clock of a page, with the controls that play, scrub and go from event to event.

import {byId, refill} from "dom";
import {Story} from "story";

export class Player {
  isPlaying = false;
  /** While held, the clock stands still but stays ready to go on. */
  isHeld = false;
  #request;

  /** `show` is called with the time whenever that changes. */
  constructor(show) {
    this.show = show;
    this.story = new Story((time) => this.stopAt(time));
    byId("play").onclick = () => (this.isPlaying ? this.pause() : this.play());
    byId("time").oninput = ({target: {valueAsNumber: share}}) =>
      this.stopAt((1 - share) * this.film.start + share * this.film.end);
    byId("previous").onclick = () => this.stopAt(this.story.before(this.time) ?? this.film.start);
    byId("next").onclick = () => this.stopAt(this.story.after(this.time) ?? this.film.end);
  }

  /** Go to the start of another film. A clock that is playing goes on playing. */
  load(film, speed = film.speed) {
    this.film = film;
    const options = () => film.speeds.map(([value, text]) => new Option(text, value));
    refill(byId("playback"), film.speeds, options);
    byId("playback").value = film.speeds.some(([value]) => value === speed) ? speed : film.speed;
    this.story.load(film, film.runs[0]);
    this.seek(film.start);
  }

  get speed() {
    return Number(byId("playback").value);
  }

  seek(time) {
    const {start, end} = this.film;
    this.time = time;
    byId("time").value = (time - start) / (end - start) || 0;
    byId("time").ariaValueText = byId("clock").value = `t = ${this.story.timeText(time)}`;
    this.story.show(time);
    this.show(time);
  }

  stopAt(time) {
    this.pause();
    this.seek(time);
  }

  play() {
    if (this.time === this.film.end) this.seek(this.film.start);
    this.#setPlaying(true);
    let last = performance.now();
    const tick = () => {
      const {start, end} = this.film,
        now = performance.now();
      const step = this.isHeld ? 0 : (this.speed * (now - last)) / 1000;
      last = now;
      if (!this.isHeld && step >= Math.abs(end - this.time)) return this.stopAt(end);
      this.seek(this.time + Math.sign(end - start) * step);
      this.#request = requestAnimationFrame(tick);
    };
    this.#request = requestAnimationFrame(tick);
  }

  pause() {
    cancelAnimationFrame(this.#request);
    this.#setPlaying(false);
  }

  #setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    byId("play").textContent = isPlaying ? "Pause" : "Play";
  }
}
