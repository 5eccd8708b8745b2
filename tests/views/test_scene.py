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
from stickslip.core.scene import Drawing, Layer, draw
from stickslip.core.shapes import Shape, solid
from stickslip.experiments.loading import from_tables
from stickslip.views.browser.film import opening_speed
from stickslip.views.motion.geometry import OBLIQUE
from stickslip.views.motion.painter import lit
from stickslip.views.motion.panels import panels
from stickslip.views.motion.scenes import scenes
from stickslip.views.motion.solids import orientations, surface
from stickslip.views.motion.sprites import sprites
from stickslip.views.motion.take import Take
from stickslip.views.overlay import takes_of


def panels_of(*runs):
    return {panel.name: panel for panel in panels(takes_of(runs))}


def layer_of(form, points, body=0):
    none = np.zeros((0, 0))
    return Layer(form, np.array([body]), np.float32(points), np.zeros(1), none, none, "", False)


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


def test_paths_have_their_balls_colours_show_their_phases_and_cover_the_whole_way(shot):
    scene = panels_of(shot)["scene"]
    dashes = {key.label: key.pen.dashes for key in scene.keys}
    assert dashes["sliding"] != dashes["rolling"] == ()
    balls = {sprite.fill for sprite in scene.sprites if sprite.form == "ball"}
    assert {curve.pen.colour for curve in scene.curves} == balls
    assert len(balls) == 3
    drawn = sum(np.nansum(np.hypot(*np.diff(c.points, axis=0).T)) for c in scene.curves)
    path = shot.at(np.linspace(0, shot.motion.t, 50_000))
    travelled = float(np.hypot(path.x.diff("time"), path.y.diff("time")).sum())
    assert drawn == pytest.approx(travelled, rel=1e-3)


def test_events_are_marked_where_they_happen(shot):
    marks = panels_of(shot)["scene"].marks[0]
    for point, event in zip(marks.points, shot.summary()["events"], strict=True):
        ball = shot.at(event["t"]).sel(body=event["bodies"][0])
        assert point[:2] == pytest.approx([ball.x.item(), ball.y.item()], abs=1e-5)


def test_only_a_jump_gets_a_side_view(shot, named_shot):
    assert [*panels_of(shot)] == ["scene", "close-up", "energy (J)"]
    side = panels_of(named_shot)["side view"]
    top = max(np.nanmax(side.viewpoint.project(curve.points)[:, 1]) for curve in side.curves)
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
    floor = scene.sprites[0].box(scene.viewpoint)
    assert floor.top == 0 > scene.box.bottom > floor.bottom
    assert floor.left < scene.box.left < scene.box.right < min(floor.right, 70)


def test_a_long_run_has_its_arcs_drawn_and_its_marks_on_the_floor():
    tables = {
        "t_end": 4000.5,
        "initial": {"state": {"y": 1.0, "v": 0.0}},
        "modes": {
            "flight": {
                "flow": {"y": "v", "v": -2},
                "transitions": [{"guard": "y", "direction": -1, "reset": {"v": "-v"}}],
            }
        },
    }
    height = panels_of(stickslip.simulate(from_tables(tables), solver="event"))["y"]
    assert height.marks[0].times[[0, -1]] == pytest.approx([1, 3999])
    assert height.marks[0].points[:, 1] == pytest.approx(0, abs=1e-9)
    assert height.keys[-1].label == "event (500 of 2,000)"
    times, heights = height.curves[0].points[:-1].T
    assert np.interp(np.arange(0, 4000, 2), times, heights) == pytest.approx(1, abs=1e-6)


def test_an_overlay_plots_the_distance_between_its_runs(oscillator, shot):
    ball = stickslip.load("draw").with_settings(solver="event")
    far, near = (stickslip.simulate(ball.with_values({"mu_slide": mu})) for mu in (0.2, 0.25))
    apart = panels_of(far, near)["distance"]
    time, height = apart.curves[0].points[-1]
    gap = far.at(time) - near.at(time)
    assert 10**height == pytest.approx(np.hypot(gap.x, gap.y).max().item())
    assert apart.labels[1] == "distance from the first run (m)"
    assert "distance" not in panels_of(oscillator, oscillator) | panels_of(shot)


@given(st.floats(-9, 9))
def test_any_run_opens_at_a_speed_that_can_be_watched(power):
    assert 3 <= 10**power / opening_speed(10**power) <= 60


def test_a_model_counts_time_in_its_own_unit(tmp_path):
    stickslip.simulate(stickslip.load("rabbits")).save(tmp_path / "run.h5")
    run = stickslip.open_run(tmp_path / "run.h5")
    assert (
        run.trajectory.time.units == run.events.time.units == run.quantities.time.units == "month"
    )
    assert panels_of(run)["rabbits"].labels[0] == "time (month)"
    assert "from 0 month to 24.5 month" in stickslip.report(run).html


@pytest.mark.parametrize(
    ("form", "reach", "volume"),
    [
        ("box", (1, 2, 3), 48),
        ("sphere", (2, 2, 2), 32 * np.pi / 3),
        ("cylinder", (1, 1, 3), 6 * np.pi),
        ("cone", (1, 1, 3), np.pi),
        ("capsule", (1, 1, 3), 4 * np.pi + 4 * np.pi / 3),
    ],
)
def test_a_solids_surface_faces_outward_and_encloses_its_volume(form, reach, volume):
    turned = sympy.Matrix(Rotation.from_rotvec([1, 2, 3]).as_matrix())
    shape = solid(form, "", sympy.Matrix([5, 6, 7]), turned, reach)
    mesh, poses = surface(layer_of(form, [[shape.points]]), 0)
    corners = mesh.placed(poses[0])
    areas = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]) / 2
    assert (areas * corners.mean(axis=1)).sum() / 3 == pytest.approx(volume, rel=0.02)


def test_the_hull_of_stored_points_is_shaded_over_its_whole_outline():
    corners = np.array([*itertools.product((0, 1), (0, 2), (0, 3))])
    layer = layer_of("solid", [[corners], [np.roll(corners, 1, axis=1)]])
    (box,) = sprites(Drawing(np.arange(2.0), (layer,), {}))
    for time, faces in enumerate([(6, 3, 2), (2, 6, 3)]):
        x, y, _ = lit(box, OBLIQUE.seen(box.at(time)))[0].T
        area = (x * np.roll(y, -1, axis=0) - y * np.roll(x, -1, axis=0)).sum() / 2
        assert area == pytest.approx(np.abs(OBLIQUE.basis[2]) @ faces, rel=1e-5)


def test_a_solid_stands_on_its_floor_with_its_shadow_below_it():
    pose = np.vstack([np.zeros(3), np.eye(3)])
    cube = layer_of("box", [[pose + np.array([x, 0, z])] for x, z in ((0, 9), (7, 3))])
    floor = layer_of("wall", [[[(50, 50, 2), (50, 50, 3)]]], body=-1)
    (scene,) = scenes([Take("", Drawing(np.arange(2.0), (floor, cube), {}))])
    shown = {sprite.form: sprite for sprite in scene.sprites}
    assert scene.viewpoint.turns
    assert shown["shadow"].at(1)[0, 0] == pytest.approx([7, 0, 2])
    x, _, z = shown["polygon"].cloud().T
    assert z == pytest.approx(2)
    assert -3 < x.min() < -1 < 8 < x.max() < 10


def test_arrows_at_a_sliding_boxs_corners_add_up_to_its_weight_and_friction(sliding_box):
    shown = {sprite.form: sprite for sprite in panels_of(sliding_box)["scene"].sprites}
    tails, tips = shown["arrow"].at(0.2).swapaxes(0, 1)
    centre = sliding_box.at(0.2).x.item()
    assert np.abs(tails - [centre, 0, 0]) == pytest.approx(np.tile([0.1, 0.1, 0], (4, 1)), abs=1e-5)
    total = (tips - tails).sum(axis=0)
    assert total / total[2] == pytest.approx([-0.25, 0, 1], abs=1e-5)
    assert np.isnan(shown["stuck"].at(0.2)).all()
    assert np.isnan(shown["slipping"].at(1.0)).all()
    normal, friction = stickslip.plot(sliding_box)["forces"].axes
    for axes, expected in ((normal, 2 * 9.81), (friction, 0.25 * 2 * 9.81)):
        drawn = [line.get_ydata()[5] for line in axes.lines if len(line.get_ydata())]
        assert sum(drawn) == pytest.approx(expected)


def test_contacts_are_drawn_only_where_the_scene_shares_their_axes():
    def has_arrows(name):
        run = stickslip.simulate(stickslip.load(name, {"t_end": 0.3}), solver="event")
        return any(sprite.form == "arrow" for sprite in panels_of(run)["scene"].sprites)

    assert has_arrows("rocking-block")
    assert not has_arrows("incline")  # Its scene is tilted, and its coordinates are not.


def test_more_phases_than_colours_get_no_legend():
    modes = {
        f"m{n}": {
            "flow": {"x": 1},
            "transitions": [{"guard": f"x - {n + 1}", "direction": 1, "to": f"m{(n + 1) % 9}"}],
        }
        for n in range(9)
    }
    tables = {"initial": {"state": {"x": 0}}, "modes": modes, "t_end": 8.5}
    graph = panels_of(stickslip.simulate(from_tables(tables)))["x"]
    assert [key.label for key in graph.keys] == ["event"]
    assert graph.curves[0].points[-1] == pytest.approx([8.5, 8.5])


def test_the_legend_of_forces_names_contacts_by_their_bodies(sliding_box):
    (legend,) = stickslip.plot(sliding_box)["forces"].legends
    labels = [text.get_text() for text in legend.get_texts()]
    assert labels == [f"box on floor, contact {number}" for number in (1, 2, 3, 4)]
