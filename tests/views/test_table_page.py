"""The table, used with the mouse in Chromium."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.shot import Shot
from stickslip.views.browser.session import Session

pytestmark = pytest.mark.slow


@pytest.fixture
def user(browse, server):
    assert server.address.startswith("http://127.0.0.1:")
    return browse(server.address, "table")


def test_a_shot_is_set_up_and_survives_a_reload(user, session):
    user.drag((0.71, 0.53), (0.5, 0.25))
    assert user.number("x (m)") == pytest.approx(0.5, abs=0.01)
    user.page.mouse.click(*user.pixel(1.0, 0.75))
    assert user.number("Aim") == pytest.approx(45, abs=2)
    user.drag(
        user.page.evaluate("import('cue').then((cue) => cue.arrowTip(script.state))"), (0.5, 0.5)
    )
    assert user.number("Aim") == pytest.approx(90, abs=3)
    assert user.number("Speed") == pytest.approx(1.6, abs=0.1)
    user.page.locator("#face").click(position={"x": 1, "y": 62})
    assert user.number("Side") == -0.57
    user.type("Sliding friction", "0,15")
    assert user.number("Sliding friction") == 0.15

    shot, balls = session.now.shot, user.balls()
    user.reload()
    assert (user.number("Sliding friction"), user.number("Side")) == (0.15, -0.57)
    assert (user.balls() == balls).all()
    assert session.now.shot == shot
    for _ in range(5):
        user.press("Undo")
    assert (user.number("x (m)"), user.number("Aim")) == (0.71, 5.9)


def test_a_refusal_stays_in_sight_until_it_is_mended(user):
    user.page.set_viewport_size({"width": 700, "height": 500})
    user.type("Rolling friction", "-1")
    user.type("Ball friction", "0.06")
    alert = user.page.get_by_role("alert")
    assert alert.inner_text().startswith("Rolling friction: it is -1")
    assert user.page.evaluate("scrollY") > 500
    assert 0 < alert.bounding_box()["y"] < 200
    assert user.page.locator("[aria-invalid=true]").input_value() == "-1"
    user.type("Rolling friction", "0.02")
    assert alert.inner_text() == ""


def test_play_just_after_a_change_plays(user):
    for speed in np.linspace(2, 3, 5):
        user.page.get_by_label("Speed").fill(f"{speed:.2f}")
        user.press("Play")  # Leaving the field sends the change.
        assert user.number("Speed") == round(speed, 2)
        user.page.wait_for_function("script.player.isPlaying && script.player.time > 0")
        user.press("Pause")


def test_a_ball_is_dragged_from_where_it_has_stopped(user, session):
    user.page.locator("#events button").last.click()
    user.drag(user.balls()[1], (1.5, 1.0))
    assert user.number("Aim") == 5.9
    assert user.balls()[1] == pytest.approx([1.5, 1.0], abs=0.01)


def test_a_shot_is_found_saved_and_played_on(user, tmp_path):
    user.type("Rolling friction", "0.02")
    user.press("Find a shot")
    user.page.get_by_label("2. Scores").check()
    user.press("Save scenario")
    user.page.get_by_text("Saved.").wait_for()
    saved = stickslip.simulate(stickslip.load(tmp_path / "shot.toml"))
    assert saved.summary()["three_cushion"]
    assert saved.scenario.parameters["mu_roll"] == 0.02
    assert user.page.get_by_label("2. Scores").is_checked()
    user.press("Play on from rest")
    assert user.number("x (m)") == pytest.approx(saved.summary()["state"]["white.x"], abs=1e-5)


def test_the_page_scrolls_and_fits_any_window(user):
    assert user.page.get_by_label("Speed").count() == 1
    user.page.mouse.move(*user.pixel(1.4, 0.7))
    user.page.mouse.wheel(0, 100)
    user.page.wait_for_function("scrollY > 0")
    for width in (1920, 1200, 920, 880, 360):
        assert user.misfits(width) == []


@pytest.mark.parametrize("button", ["Play on from rest", "Find a shot"])
def test_a_refused_value_is_dropped_with_its_shot(user, session, button):
    user.type("Height", "0.56")
    assert "slip off" in user.text("#refusals")
    user.press(button)
    assert user.text("#refusals") == ""
    height = session.now.shot.stroke["height"]
    user.type("Side (radii)", "0")  # which would make room for it
    assert session.now.shot.stroke["height"] == height != 0.56


def test_the_verdict_and_the_clock_stay_after_saving(user):
    verdict = user.text("#verdict")
    user.press("Next event")
    user.press("Save scenario")
    assert user.time > 0
    assert (user.text("#verdict"), user.text("#notice")[:6]) == (verdict, "Saved.")
    user.reload()
    assert user.text("#verdict") == verdict


def test_each_tab_keeps_and_saves_its_own_shot(user, server, chromium, tmp_path):
    user.type("Speed", "2")
    other = type(user)(chromium.new_page(), None)
    other.page.goto(server.address)
    assert other.number("Speed") == 2
    other.type("Speed", "3")
    other.page.close()
    user.reload()
    user.press("Save scenario")
    assert stickslip.load(tmp_path / "shot.toml").parameters["white.speed"] == 2


def test_a_reload_during_a_search_is_no_error(user, server, capfd):
    with server.lock:  # as a search holds it
        with user.page.expect_request("**/find*"):
            user.page.get_by_role("button", name="Find a shot").click()
        user.page.reload()
        user.page.mouse.click(50, 110)  # Play
        user.page.mouse.click(400, 400)
    user.reload()
    assert user.text("#refusals") == ""
    assert "At rest" in user.text("#verdict")
    assert capfd.readouterr().err == ""


def test_the_form_shows_the_parameters_of_the_laws_in_use_and_remembers_the_others(
    browse, server, tmp_path
):
    shot = Shot.of(stickslip.load("nine-ball-break").with_settings(solver="event"))
    session = server.session = Session(shot, tmp_path)
    user, verdict = browse(server.address, "table"), session.now.verdict()
    assert user.page.get_by_label("Ball friction", exact=True).count() == 0
    for law, is_shown in (("impulse", False), ("gripping", True)):
        user.page.get_by_label("Cushion law").select_option(law)
        user.wait()
        assert user.page.get_by_label("Slip reversed along").is_visible() == is_shown
    assert (session.now.shot, user.text("#verdict")) == (shot, verdict)
    before = session.now.motion.final
    user.type("Ball friction at fast slip", "0.05")
    assert np.abs(session.now.motion.final - before).max() > 0.01
