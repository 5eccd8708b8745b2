"""What the table remembers, and its server."""

import json
from dataclasses import replace
from http.client import HTTPConnection

import pytest

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.shot import Shot
from stickslip.views.browser.server import TableServer
from stickslip.views.browser.session import Session


def field(session, name):
    return next(field for field in session.state()["fields"] if field["name"] == name)


def test_a_drag_is_undone_whole_and_a_refused_move_changes_nothing(session):
    start = session.now.shot
    for x in (1.0, 1.1, 99.0):
        session.move("red", x, 1.0, gesture="drag")
    session.move("red", *start.positions["white"], gesture="drag")
    assert session.now.shot.positions["red"] == (2.84 - 0.03075, 1.0)
    assert session.state()["refusals"][0].startswith("Moving red: ")
    session.undo()
    assert session.now.shot == start
    assert not session.state()["canUndo"]


@pytest.mark.parametrize("typed", ["0,15", " 0.15 ", ",15", "15e-2", "1,5E\N{MINUS SIGN}1"])
def test_a_number_is_read_as_people_type_it(session, typed):
    session.set("mu_slide", typed)
    assert session.now.scenario.parameters["mu_slide"] == 0.15


@pytest.mark.parametrize(
    ("name", "typed", "reason"),
    [
        ("mu_roll", "-1", "Rolling friction: it is -1; give a finite number of at least 0."),
        ("mu_roll", "1,000.5", 'Rolling friction: "1,000.5" is not a number; type a number such'),
        ("e_ball", "", "Ball restitution: it is empty"),
        ("speed", "nan", "is not a number"),
        ("speed", "-2", "Speed: it is -2"),
        ("elevation_deg", "95", "at most 90"),
        ("side", "0.9", "Side: the tip would slip off the ball; keep it within 0.57 radii"),
        ("x", "9", "ball white is off the table"),
        ("speed", "1e300", "Speed: 1e300 is too large"),
        ("length", "0", "Length: it is 0"),
    ],
)
def test_a_refusal_stays_in_the_forms_own_words_until_it_is_mended(session, name, typed, reason):
    valid = field(session, name)["value"]
    session.set(name, typed)
    session.set("direction_deg", "10")
    (shown,) = session.state()["refusals"]
    assert reason in shown
    assert "_" not in shown
    assert field(session, name)["refused"] == typed
    session.set(name, str(valid))
    assert session.state()["refusals"] == []


def test_a_refused_value_is_taken_once_another_change_makes_room_for_it(session):
    session.set("side", "0.55")
    assert session.now.shot.stroke["side"] == 0.4
    session.set("height", "0")
    assert (session.now.shot.stroke["side"], session.state()["refusals"]) == (0.55, [])


def test_the_solvers_on_offer_are_those_that_can_play(session):
    session.set("speed", "0.02")
    offered = field(session, "solver")["options"]
    assert {"event", "rk45", "euler"} <= {*offered}
    for name in offered:
        session.set("solver", name)
        assert (session.now.scenario.settings.name, session.now.failure) == (name, "")


def test_play_goes_on_from_rest_and_not_from_motion(session, shot, tmp_path):
    start, end = session.now.shot, shot.summary()["state"]
    session.play_on()
    assert session.now.shot.positions["red"] == (end["red.x"], end["red.y"])
    brief = Session(replace(start, t_end=1.0), tmp_path)
    brief.play_on()
    assert "do not all come to rest" in brief.state()["refusals"][0]


def test_balls_stay_on_a_shortened_table(session):
    session.set("length", "1.5")
    assert session.now.size == (1.5, 1.42)
    assert all(x < 1.5 for x, _ in session.now.shot.positions.values())


def test_a_potted_ball_is_named_and_leaves_the_table(tmp_path):
    shot = Shot.of(stickslip.load("corner-cut").with_settings(solver="event"))
    session, (ball,) = Session(shot, tmp_path), shot.positions.keys() - {shot.cue_ball}
    assert f"pots {ball}." in session.state()["verdict"]
    assert f"pot {ball}" in session.state()["goals"]
    session.set("ball", ball)
    session.play_on()
    assert [own["name"] for own in session.state()["balls"]] == [shot.cue_ball]


@pytest.mark.parametrize(
    ("words", "solver"),
    [([], "event"), (["--set", "solver.name=rk45"], "rk45"), (["--solver", "dop853"], "dop853")],
)
def test_play_takes_the_solver_that_is_named(words, solver, monkeypatch):
    served = []
    monkeypatch.setattr(TableServer, "serve_forever", lambda server: served.append(server.session))
    assert main(["play", "--no-browser", *words]) == 0
    assert field(served[0], "solver")["value"] == solver


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/set", {"name": "speed", "value": "1"}, {}, 200),
        ("/set", {"name": "speed", "value": "1"}, {"Origin": "http://example.invalid"}, 403),
        ("/set", {"name": "speed", "value": "1"}, {"Host": "example.invalid"}, 403),
        ("/set", {"name": "speed"}, {}, 400),
        ("/set", [], {}, 400),
        ("/state", {}, {}, 404),
    ],
)
def test_only_the_tables_own_page_can_change_it(server, path, body, headers, status):
    connection = HTTPConnection(*server.server_address)
    connection.request("POST", path, json.dumps(body), headers)
    assert connection.getresponse().status == status
    assert (server.session.now.shot.stroke["speed"] == 1) == (status == 200)
