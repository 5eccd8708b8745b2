"""Shapes evaluated along a motion, and the panels made of them."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import stickslip
from stickslip.core.scene import Drawing, Layer, Shape, draw
from stickslip.experiments.loading import from_tables
from stickslip.views.geometry import OBLIQUE, orientations, sprites
from stickslip.views.panels import Take, legend, panels


def panels_of(*runs):
    takes = [Take(str(number), run.drawing, run.motion) for number, run in enumerate(runs)]
    return {panel.name: panel for panel in panels(takes)}


def test_a_pendulum_is_drawn_at_its_angle_with_its_energy():
    run = stickslip.simulate(stickslip.load("pendulum"), rtol=1e-10)
    drawing = run.drawing
    theta = run.at(drawing.times).theta.values
    bob = drawing.layers[1].points[:, 0, 0]
    assert bob == pytest.approx(9.81 * np.column_stack([np.sin(theta), -np.cos(theta)]), abs=1e-5)
    assert drawing.quantities["energy"] == pytest.approx(9.81**2 / 2, rel=1e-7)


def test_frames_lie_on_both_sides_of_each_event(shot):
    times = shot.drawing.times
    assert (np.diff(times) > 0).all()
    events = shot.events.time.values
    assert np.isin(events, times).all()
    assert np.isin(np.nextafter(events[events > 0], 0), times).all()


@pytest.mark.parametrize(
    ("shape", "complaint"),
    [
        (Shape("disc", ((0, 0),), bodies=("whit",)), "Did you mean white"),
        (Shape("disc", ((sympy.Symbol("x"), 0),)), "uses x"),
    ],
)
def test_a_faulty_shape_is_named(shot, shape, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        draw(replace(shot.scenario, scene=(shape,)), shot.motion)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(2, 40), st.integers(0, 1000))
def test_orientation_is_the_product_of_the_turns(frames, seed):
    random = np.random.default_rng(seed)
    times, spin = np.sort(random.random(frames)), random.normal(0, 20, (frames, 1, 3))
    expected = Rotation.identity()
    for turn in (spin[1:, 0] + spin[:-1, 0]) / 2 * np.diff(times)[:, None]:
        expected = Rotation.from_rotvec(turn) * expected
    assert orientations(times, spin)[-1, 0] == pytest.approx(expected.as_matrix(), abs=1e-12)


def test_paths_are_coloured_by_phase_and_cover_the_whole_way(shot):
    scene = panels_of(shot)["scene"]
    curves = legend([scene])
    assert {"sliding", "rolling"} <= curves.keys()
    assert len({curve.colour for curve in curves.values()}) == len(curves)
    drawn = sum(np.nansum(np.hypot(*np.diff(c.points, axis=0).T)) for c in scene.curves)
    path = shot.at(np.linspace(0, shot.motion.t, 50_000))
    travelled = float(np.hypot(path.x.diff("time"), path.y.diff("time")).sum())
    assert drawn == pytest.approx(travelled, rel=1e-3)


def test_events_are_marked_where_they_happen(shot):
    marks = panels_of(shot)["scene"].marks
    for mark, event in zip(marks, shot.summary()["events"], strict=True):
        ball = shot.at(event["t"]).sel(body=event["bodies"][0])
        assert mark.point == pytest.approx([ball.x.item(), ball.y.item()], abs=1e-5)


def test_only_a_jump_gets_a_side_view(shot, named_shot):
    assert [*panels_of(shot)] == ["scene", "close-up", "energy (J)"]
    side = panels_of(named_shot)["side view"]
    top = max(np.nanmax(curve.points[:, 1], initial=0) for curve in side.curves)
    assert top == pytest.approx(float(named_shot.trajectory.z.max()), rel=1e-2)


def test_own_equations_get_series_and_a_portrait_of_position_and_rate(oscillator):
    shown = panels_of(oscillator)
    assert [*shown] == ["phase portrait", "x", "heat", "v"]
    portrait = shown["phase portrait"]
    assert portrait.labels == ("x", "v")
    assert np.hypot(*portrait.curves[0].points[:-1].T) == pytest.approx(1, abs=1e-3)


def test_a_run_that_blows_up_does_not_shrink_the_others(oscillator):
    wild = stickslip.simulate(replace(oscillator.scenario, t_end=300.0), solver="euler", step=3.0)
    assert panels_of(oscillator, wild)["phase portrait"].box.size < 3


def test_a_run_of_no_duration_can_be_shown(oscillator):
    instant = stickslip.simulate(replace(oscillator.scenario, t_end=0.0))
    assert all(panel.box.width > 0 < panel.box.height for panel in panels_of(instant).values())
    assert "phase portrait" in stickslip.replay(instant).html


def test_walls_lie_behind_their_faces_all_along_the_motion():
    tables = {
        "model": "particles",
        "t_end": 2.0,
        "particles": {"ball": {"position": [0, 1], "velocity": [30, 0]}},
        "walls": {"floor": {"normal": [0, 2]}, "far": {"normal": [-1, 0], "point": [1e4, 0]}},
    }
    scene = panels_of(stickslip.simulate(from_tables(tables)))["scene"]
    floor = scene.sprites[0].box()
    assert floor.top == 0 > scene.box.bottom > floor.bottom
    assert floor.left < scene.box.left < scene.box.right < min(floor.right, 70)


def test_a_solid_is_shaded_within_its_outline():
    corners = tuple(itertools.product((0, 1), (0, 2), (0, 3)))
    none = np.zeros((0, 0))
    layer = Layer(
        "solid", np.array([0]), np.float32([[corners]]), np.zeros(1), none, none, "", False
    )
    shade, _ = sprites(Drawing(np.zeros(1), (layer,), {}), OBLIQUE)
    x, y = shade.points[0].T
    area = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    assert area == pytest.approx(np.abs(OBLIQUE.basis[2]) @ [6, 3, 2], rel=1e-5)
