"""Rigid bodies against closed forms and the conservation laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.special import ellipk

from stickslip.experiments.loading import from_tables

HAMMER = """
model = "rigid"
t_end = 3.0
parameters = { g = 0 }
[bodies.hammer]
position = [1, 2, 3]
velocity = [0.5, -1, 0.2]
axis = [1, 2, 2]
angle = 0.8
angular_momentum = [0.02, -0.03, 0.04]
[[bodies.hammer.parts]]
shape = "cylinder"
radius = 0.015
length = 0.3
density = 700
[[bodies.hammer.parts]]
shape = "box"
size = [0.1, 0.03, 0.03]
mass = 0.6
at = [0.02, 0, 0.15]
quaternion = [1, 0.1, 0.2, 0]
"""

BALL = """
model = "rigid"
t_end = 2.0
parameters = { g = 0 }
[bodies.ball]
parts = [{ shape = "sphere", radius = 0.5, mass = 10 }]
"""


def inertia_of(*parts):
    tables = {"model": "rigid", "t_end": 1, "bodies": {"body": {"parts": list(parts)}}}
    start = from_tables(tables).bodies[0].initial
    tensor = [[float(start[f"I{min(i, j)}{max(i, j)}"]) for j in "123"] for i in "123"]
    return float(start["mass"]), np.array(tensor)


@pytest.mark.parametrize(
    ("part", "volume", "moments"),
    [
        ({"shape": "box", "size": [1, 2, 3]}, 6, [13 / 12, 10 / 12, 5 / 12]),
        ({"shape": "sphere", "radius": 2}, 32 * np.pi / 3, [1.6] * 3),
        ({"shape": "cylinder", "radius": 2, "length": 3}, 12 * np.pi, [1.75, 1.75, 2]),
        ({"shape": "cone", "radius": 2, "length": 4}, 16 * np.pi / 3, [1.2, 1.2, 1.2]),
    ],
)
def test_the_textbook_solids(part, volume, moments):
    mass, tensor = inertia_of(part | {"density": 5})
    assert mass == pytest.approx(5 * volume)
    assert tensor / mass == pytest.approx(np.diag(moments))


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_a_turned_box_equals_point_masses_with_its_moments(seed):
    random = np.random.default_rng(seed)
    size, at, turn = random.uniform(0.1, 2, 3), random.normal(size=3), Rotation.random(rng=random)
    quaternion = turn.as_quat(scalar_first=True).tolist()
    box = {"shape": "box", "size": size.tolist(), "mass": 6, "quaternion": quaternion}
    faces = at + turn.apply(np.vstack([np.diag(size), -np.diag(size)]) / 2)
    points = [{"shape": "point", "mass": 1, "at": face} for face in faces.tolist()]
    assert inertia_of(box)[1] == pytest.approx(inertia_of(*points)[1], abs=1e-12)


@pytest.mark.parametrize("solver", ["event", "dop853"])
def test_the_flip_period_is_an_elliptic_integral(solved, times_of, solver):
    (a, b, c), spin = (moments := np.array([0.3, 0.35, 0.4])), np.array([0.1, 15, 0.1])
    energy2, momentum2 = moments @ spin**2, moments**2 @ spin**2
    scale = (c - b) * (momentum2 - energy2 * a)
    period = 4 * ellipk((b - a) * (energy2 * c - momentum2) / scale) * np.sqrt(a * b * c / scale)
    flips = times_of(solved("tumbling", {"t_end": 17}, solver, rtol=1e-12, atol=1e-12), "flip")
    assert flips[2] - flips[0] == pytest.approx(period, abs=1e-7)


def test_the_top_precesses_steadily(solved):
    times = np.linspace(0, 2, 9)
    path = solved("gyroscope", {"precession": 10, "t_end": 2}).at(times).sel(body="top")
    expected = 0.075 * np.sin(np.pi / 3) * np.array([np.sin(10 * times), -np.cos(10 * times)])
    assert np.array([path.x, path.y]) == pytest.approx(expected, abs=1e-9)
    assert path.z.values == pytest.approx(0.0375, abs=1e-9)


def test_the_released_top_nods_and_precesses(solved):
    """The period and the angle come from quadrature of the top's energy."""
    run = solved("gyroscope")
    top = run.at(0.3613500697752975).sel(body="top").squeeze()
    assert float(np.arctan2(top.x, -top.y)) == pytest.approx(2.261699714268756, abs=1e-7)
    assert float(top.z) == pytest.approx(0.0375, abs=1e-9)
    for name in ("energy", "angular_momentum_z"):
        assert np.ptp(run.drawing.quantities[name]) < 1e-9


def test_a_free_body_conserves(solved):
    totals = solved(HAMMER).drawing.quantities
    assert len(totals) == 7
    assert max(np.ptp(values) for values in totals.values()) < 1e-9


def test_the_given_angular_momentum_is_about_the_centre_in_world_axes(solved):
    totals = solved(HAMMER, {"bodies.hammer.velocity": [0, 0, 0]}).drawing.quantities
    found = [totals[f"angular_momentum_{axis}"][-1] for axis in "xyz"]
    assert found == pytest.approx([0.02, -0.03, 0.04])


def test_a_thruster_off_centre_spins_the_body_up(solved):
    thruster = 'loads = [{ force = [0, 3, 0], at = [0.5, 0, 0], frame = "body" }]'
    state = solved(BALL + thruster).summary()["state"]
    assert state["ball.w3"] == pytest.approx(1.5 * 2)
    assert 2 * np.arctan2(state["ball.qz"], state["ball.qw"]) == pytest.approx(1.5 * 2**2 / 2)


def test_a_force_off_centre_does_work_at_its_own_point(solved):
    run = solved(BALL + "loads = [{ force = [0, 3, 0], at = [0.5, 0, 0] }]")
    state = run.summary()["state"]
    angle = 2 * np.arctan2(state["ball.qz"], state["ball.qw"])
    assert state["ball.y"] == pytest.approx(0.3 * 2**2 / 2)
    work = 3 * (state["ball.y"] + 0.5 * np.sin(angle))
    assert run.drawing.quantities["energy"][-1] == pytest.approx(work)


def test_drag_slows_the_spin(solved):
    state = solved(BALL, {"drag_angular": 0.5, "ball.w1": 4}).summary()["state"]
    assert state["ball.w1"] == pytest.approx(4 / np.e)
