"""The long-time studies of a [chain], whose two bodies move as one does alone."""

import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.experiments.loading import from_tables


def chain(spring="x", **tables):
    links = {"name": "b", "count": 2, "potential": "(next.x - x)^2/2"}
    body = {"coordinates": ["x"], "lagrangian": f"(x_dot^2 - ({spring})^2)/2"}
    return from_tables({"t_end": 100, "parameters": {"w": 2.0}, "chain": links, **body, **tables})


@pytest.mark.slow
def test_the_response_to_a_force():
    shaken = chain(forces={"x": "cos(w*t) - x_dot/5"})
    branch = stickslip.bifurcate(shaken, "w=2:3:2", period="2*pi/w", settle=1, keep=1)["branch"]
    w = branch["value"].values
    assert branch["amplitude"][:, 2].values == pytest.approx(1 / np.hypot(1 - w**2, w / 5))
    assert branch["largest"].values == pytest.approx(np.exp(-np.pi / 5 / w))


@pytest.mark.slow
def test_stick_and_slip_on_a_belt():
    belt = {"load": 1, "slip": "x_dot + 0.2", "friction": 0.6, "static_friction": 1}
    study = stickslip.orbit(chain(contacts={"belt": belt}, initial={"state": {"x_dot": -0.2}}))
    assert study["period"] == pytest.approx(4 + 2 * np.pi - 2 * np.arctan(2))


def test_refusals():
    with pytest.raises(ScenarioError, match=r"\[chain\]; write all their coordinates"):
        stickslip.equilibrium(chain())
    with pytest.raises(ScenarioError, match="add V to each slip"):
        stickslip.orbit(chain("x - t"))
    with pytest.raises(ScenarioError, match="has no event to return to"):
        stickslip.bifurcate(chain(initial={"state": {"x": 1}}), "w=1:2:2")
