"""A block in a V-groove. Friction across the groove must turn along it before the block can go."""

import numpy as np
import pytest

import stickslip

pytestmark = pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")

G = 9.81


def first_slip(potential, slope, kinetic, static, t_end):
    rubs = {"point": ["x", "y", "z"], "friction": kinetic, "static_friction": static}
    normals = {
        "left": [0, np.sin(slope), np.cos(slope)],
        "right": [0, -np.sin(slope), np.cos(slope)],
    }
    tables = {
        "t_end": t_end,
        "coordinates": ["x", "y", "z"],
        "lagrangian": f"(x_dot^2 + y_dot^2 + z_dot^2)/2 - ({potential})",
        "contacts": {name: rubs | {"normal": normal} for name, normal in normals.items()},
    }
    run = stickslip.simulate(stickslip.load(tables), solver="event", max_steps=5000)
    return run.summary()["events"][0]["t"]


@pytest.mark.xfail(reason="the preload that narrower cones leave outlasts the limit")
def test_a_block_leaves_a_tilting_groove_on_time():
    time = first_slip(f"{G}*(z*cos(t) - x*sin(t))", np.pi / 3, 0.2, 0.3, 0.59)
    assert time == pytest.approx(np.arctan(0.3 / np.cos(np.pi / 3)), rel=1e-6)


@pytest.mark.xfail(raises=stickslip.SolverError, reason="the cones narrow for ever at the limit")
def test_a_growing_push_moves_a_block_along_a_groove():
    slope = np.radians(70)
    time = first_slip(f"{G}*z - t*x", slope, 0.2, 0.2, 7)
    assert time == pytest.approx(G * 0.2 / np.cos(slope), rel=1e-6)
