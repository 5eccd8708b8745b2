// Advances the slider by the wall clock while the button is down. Arguments: play, speed, time.
play.label = play.active ? "Pause" : "Play";
cancelAnimationFrame(play.request);
if (play.active) {
  if (time.value >= time.end) time.value = time.start;
  let last = performance.now();
  const tick = () => {
    const now = performance.now();
    time.value = Math.min(time.end, time.value + Number(speed.value) * (now - last) / 1000);
    last = now;
    if (time.value < time.end) play.request = requestAnimationFrame(tick);
    else play.active = false;
  };
  play.request = requestAnimationFrame(tick);
}
