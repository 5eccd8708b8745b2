"""The replay, used with the mouse in Chromium."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables

pytestmark = pytest.mark.slow


@pytest.fixture
def replay(browse, tmp_path):
    def opened(*results):
        stickslip.replay(*results).save(tmp_path / "run.html", overwrite=True)
        return browse((tmp_path / "run.html").as_uri(), "replay")

    return opened


def test_it_plays_and_tells_what_happens(replay, named_shot, names, tmp_path):
    named_shot.save(tmp_path / "run.h5")
    user, events = replay(tmp_path / "run.h5"), named_shot.summary()["events"]
    assert user.text("h1") == "<i>mine.toml"
    user.press("Play")
    user.page.wait_for_function("script.player.time > 0.2")
    user.press("Pause")
    balls = named_shot.at(user.time).isel(time=0)
    assert user.balls() == pytest.approx(np.column_stack([balls.x, balls.y]), abs=1e-3)
    phases = named_shot.motion.modes_at(user.time)[0]
    assert user.text("#phases").split("\n") == np.ravel([names, phases], "F").tolist()

    hit = next(event["t"] for event in events if event["name"] == "ball_hit")
    for _ in range(2):  # The same entry again, after the clock has moved on.
        user.page.locator("#events button", has_text="ball hit").first.click()
        assert user.time == hit
        assert f"at {hit:.3f} s: ball hit: {names[0]} and {names[1]}" in user.text("#last-event")
        assert user.text("#clock") == f"t = {hit:.3f} s"
        assert np.hypot(*user.balls()[0] - user.balls()[1]) <= 2 * 0.03075 + 1e-5
        user.press("Next event")

    last = named_shot.at(events[-1]["t"]).sel(body=events[-1]["bodies"][0])
    user.page.mouse.click(*user.pixel(last.x.item(), last.y.item()))
    assert user.time == events[-1]["t"]


def test_previous_and_next_miss_no_event_of_a_long_run(replay):
    clock = {"initial": {"state": {"n": 0}}, "modes": {"waiting": {}}, "t_end": 1e6 + 0.7}
    ticks = [{"at": 1e6, "every": 1e-3, "reset": {"n": "n + 1"}}]
    run = stickslip.simulate(from_tables({**clock, "timed": ticks}), solver="event")
    user, times = replay(run), run.events.time.values.tolist()
    steps = """([id, count]) => Array.from({length: count}, () => {
      document.getElementById(id).click();
      return script.player.time;
    })"""
    assert user.page.evaluate(steps, ["next", len(times)]) == times
    assert user.page.locator("#events [aria-current]").count() == 1
    assert user.page.evaluate(steps, ["previous", len(times)]) == [*times[-2::-1], 0]


def test_a_comparison_names_its_steps_and_lists_each_solvers_events(replay):
    study = stickslip.compare(stickslip.load("draw"), ["euler", "event"], step=0.05)
    user, events = replay(study), study["events"].to_dataset()
    assert "euler, step 0.05 s" in user.text("figcaption")
    assert user.page.get_by_role("img", name="distance").is_visible()
    for number in (0, 1):
        user.page.get_by_label("Events of").select_option(index=number)
        user.page.locator("#events button").last.click()
        assert user.time == events["time"].values[events["run"] == number][-1]


def test_a_solid_opens_slowly_and_its_view_turns(replay):
    user = replay(stickslip.simulate(stickslip.load("gyroscope"), solver="event"))
    assert user.page.locator("#playback :checked").inner_text().startswith("0.05")
    picture = "script.views[0].canvas.toDataURL()"
    azimuth = "script.views[0].camera.angles.azimuth"
    first, angle = user.page.evaluate(picture), user.page.evaluate(azimuth)
    user.drag((0, 0), (0.05, 0))
    assert user.page.evaluate(azimuth) < angle - 5
    assert user.page.evaluate(picture) != first
    user.page.get_by_role("button", name="Reset").first.click()
    assert user.page.evaluate(picture) == first


def test_the_wheel_scrolls_and_zooms_only_with_ctrl(replay, named_shot):
    user, span = replay(named_shot), "script.views[0].camera.span[0]"
    whole = user.page.evaluate(span)
    user.page.mouse.move(*user.pixel(1.4, 0.4))
    user.page.mouse.wheel(0, 50)
    user.page.wait_for_function("scrollY > 0")
    assert user.page.evaluate(span) == whole
    user.page.keyboard.down("Control")
    user.page.mouse.wheel(0, -300)
    user.page.wait_for_function(f"{span} < {whole / 2}")
    for width in (1366, 880, 360):
        assert user.misfits(width) == []


def test_a_run_backwards_in_time_is_played_backwards(replay):
    flips = [{"guard": "sin(x)", "direction": 0, "name": "zero"}]
    modes = {"turning": {"flow": {"x": 1}, "transitions": flips}}
    tables = {"initial": {"state": {"x": -1}}, "modes": modes, "t_end": -7.0}
    user = replay(stickslip.simulate(from_tables(tables), solver="event"))
    assert (user.time, user.text("#last-event")) == (0, "No event yet.")
    user.press("Next event")
    assert user.time == pytest.approx(1 - np.pi)
    user.press("Play")
    user.page.wait_for_function("script.player.time < -2.2")


def test_a_sliding_box_shows_its_contacts_and_their_forces(replay, sliding_box):
    user = replay(sliding_box)
    assert user.text("#phases").split("\n") == ["box", "slipping on floor"]
    picture = "script.views[0].canvas.toDataURL()"
    with_arrows = user.page.evaluate(picture)
    user.page.get_by_label("Show forces").uncheck()
    assert user.page.evaluate(picture) != with_arrows
    user.page.locator("#events button").last.click()
    assert user.text("#phases").split("\n") == ["box", "stuck on floor"]


def ticking(count):
    clock = {"initial": {"state": {"n": 0}}, "modes": {"waiting": {}}, "t_end": count + 0.5}
    ticks = [{"at": 1, "every": 1, "reset": {"n": "n + 1"}}]
    return stickslip.simulate(from_tables({**clock, "timed": ticks}), solver="event")


IN_SIGHT = """() => {
  const row = document.querySelector("#events [aria-current]"), box = row.getBoundingClientRect();
  const isSeen = (y) => document.elementFromPoint(box.left + 2, y) === row;
  return isSeen(box.top + 2) && isSeen(box.bottom - 2);
}"""


def test_every_event_can_be_reached_and_the_present_one_is_in_sight(replay):
    assert replay(ticking(322)).page.locator("#events time").count() == 322
    user = replay(ticking(1700))
    user.press("700 later…")
    assert user.time == 1001
    assert user.page.locator("#events time").last.inner_text().startswith("1500")
    assert user.page.evaluate(IN_SIGHT)


def test_runs_are_compared_until_both_rest_and_each_has_its_marks(replay, shot):
    slower = stickslip.simulate(stickslip.load("three-cushion", {"mu_roll": 0.02}), solver="event")
    user = replay(slower, shot)
    user.page.get_by_label("Events of").select_option(index=1)
    last = shot.summary()["events"][-1]
    assert last["t"] > slower.motion.t
    place = shot.at(last["t"]).sel(body=last["bodies"][0])
    user.page.mouse.click(*user.pixel(place.x.item(), place.y.item()))
    assert user.time == last["t"]
    assert user.page.evaluate(IN_SIGHT)
    ends = [run.at(run.motion.t).isel(time=0) for run in (shot, slower)]
    apart = np.hypot(ends[0].x - ends[1].x, ends[0].y - ends[1].y).max().item()
    assert user.text("#distances dd") == f"{apart:#.3g} m now; {apart:#.3g} m at the end"


def test_on_paper_nothing_overlaps_and_every_event_is_listed(replay):
    user = replay(ticking(1100))
    user.page.emulate_media(media="print")
    user.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert user.misfits(700) == []
    events = user.page.locator("#events")
    assert events.locator("time").count() == 1100
    assert events.evaluate("list => list.scrollHeight <= list.clientHeight")
    assert not user.page.get_by_role("button", name="Play").is_visible()


def test_a_wheel_that_skids_is_called_locked(replay):
    user = replay(stickslip.simulate(stickslip.load("car-braking"), solver="event"))
    user.page.locator("#events button", has_text="front left wheel locks").first.click()
    user.page.evaluate("script.player.seek(script.player.time + 0.01)")
    assert "front left wheel locked" in user.text("#phases")
    assert " on f" not in user.text("body")
