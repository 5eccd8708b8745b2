"""Cycles that are born at Hopf points, and responses to a force."""

import numpy as np
import pytest

import stickslip
from stickslip.experiments.dynamics.bifurcate import summary
from stickslip.experiments.loading import from_tables

BRIEF = {"settle": 0, "keep": 1}
LOSS = "E=integral(pad.friction*pad.slip)"


def oscillator(force, pad, lagrangian="(x_dot^2 - x^2)/2", **parameters):
    tables = {"t_end": 60, "coordinates": ["x"], "lagrangian": lagrangian, "forces": {"x": force}}
    contacts = {"pad": {"load": 1, "slip": "x_dot", **pad}}
    return from_tables({**tables, "contacts": contacts, "parameters": parameters})


def points(study):
    return [(point["kind"], point["value"]) for point in summary(study)["points"]]


@pytest.mark.parametrize(("cubic", "onset"), [(-1, "gentle"), (1, "jump")])
def test_the_normal_form_of_a_hopf_point(equations, grounded, cubic, onset):
    growth = "(a + b*(x^2 + y^2) - (x^2 + y^2)^2)"
    flow = {"x": f"x*{growth} - y", "y": f"y*{growth} + x"}
    scenario = equations(flow, {"x": 0.1, "y": 0}, a=0.0, b=cubic)
    study = stickslip.bifurcate(scenario, "a=-0.4:0.1:2", **BRIEF)
    expected = [("hopf", 0), ("fold", -1 / 4)][: 1 + (cubic > 0)]
    assert points(study) == [(kind, pytest.approx(value, abs=1e-7)) for kind, value in expected]
    radius = study["branch"]["states"].values[:, 0, 0]
    assert study["branch"]["value"].values == pytest.approx(radius**4 - cubic * radius**2, abs=1e-8)
    assert summary(study)["onset"] == onset
    assert onset in grounded(study)["onset"][0]


def test_a_cycle_between_two_hopf_points_is_followed_once(equations):
    growth = "(1 - a^2 - x^2 - y^2)"
    scenario = equations({"x": f"x*{growth} - y", "y": f"y*{growth} + x"}, {"x": 1, "y": 0}, a=0.0)
    study = stickslip.bifurcate(scenario, "a=-2:2:2", **BRIEF)
    assert points(study) == [("hopf", pytest.approx(-1)), ("hopf", pytest.approx(1))]
    assert "branch_2" not in study.children
    assert study["branch"]["value"][-1] == pytest.approx(1, abs=1e-4)


def test_the_cycle_of_a_pulled_block_grows_until_it_sticks():
    pad = {"friction": "1 - c*x_dot + x_dot^3"}
    block = oscillator(0, pad, "x_dot^2/2 - (V*t - x)^2/2", V=0.1, c=0.0)
    study = stickslip.bifurcate(block, "c=0.02:0.045:2", outputs="slowest=min(x_dot)", **BRIEF)
    (hopf, sliding), branch = summary(study)["points"], study["branch"].to_dataset()
    # By averaging, the speed swings by u where c = 3 V^2 + 3 u^2/4.
    assert (hopf["value"], summary(study)["onset"]) == (pytest.approx(0.03), "gentle")
    assert (sliding["kind"], sliding["value"]) == ("sliding", pytest.approx(0.0375, rel=1e-3))
    assert branch["outputs"][branch["kind"] == "sliding"].item() == pytest.approx(0, abs=1e-7)


def test_den_hartogs_amplitude_phase_and_loss(grounded):
    damper = oscillator("cos(r*t)", {"friction": 0.3}, r=0.7)
    study = stickslip.bifurcate(
        damper, "r=0.7:0.9:2", period="2*pi/r", outputs=["A=max(x)", LOSS], **BRIEF
    )
    r, (amplitude, loss) = study["branch"]["value"].values, study["branch"]["outputs"].values.T
    free, drag = 1 / (1 - r**2), np.tan(np.pi / (2 * r)) / r
    assert amplitude == pytest.approx(np.sqrt(free**2 - (0.3 * drag) ** 2), rel=1e-9)
    assert loss == pytest.approx(4 * 0.3 * amplitude, rel=1e-9)
    # The force does the work that friction takes, through the first harmonic alone.
    first = study["branch"].to_dataset().sel(state="x")
    assert np.pi * first["amplitude"].values * np.sin(
        np.radians(first["phase"].values)
    ) == pytest.approx(loss)
    assert len(grounded(study)["peak"]) == 2


def test_a_resonance_without_bound_is_drawn_from_both_sides(equations):
    undamped = equations({"x": "v", "v": "cos(r*t) - x"}, {"x": 0, "v": 0}, r=1.0)
    study = stickslip.bifurcate(undamped, "r=0.99:1.01:2", period="2*pi/r", **BRIEF)
    for key, phase in (("branch", 0), ("branch_2", 180)):
        own = study[key].to_dataset().sel(state="x")
        assert own.attrs["ending"] == "it grows without bound"
        assert own["amplitude"].values == pytest.approx(
            1 / abs(1 - own["value"].values ** 2), rel=1e-4
        )
        assert np.abs(own["phase"].values) == pytest.approx(phase, abs=0.01)


def test_a_jenkins_damper_is_followed_from_stuck_into_slip():
    pad = {"law": "jenkins", "friction": 0.5, "stiffness": 1}
    damper = oscillator("cos(r*t)/2 - x_dot/50", pad, r=0.9)
    study = stickslip.bifurcate(
        damper, "r=0.9:1.1:2", period="2*pi/r", outputs=["A=(max(x) - min(x))/2", LOSS], **BRIEF
    )
    r, (amplitude, loss) = study["branch"]["value"].values, study["branch"]["outputs"].values.T
    stuck = amplitude < 0.5
    assert (study.attrs["ending"], r[-1], stuck[0], stuck[-1]) == ("", pytest.approx(1.1), 1, 0)
    assert amplitude[stuck] == pytest.approx(0.5 / np.hypot(2 - r**2, r / 50)[stuck])
    assert loss == pytest.approx(2 * np.maximum(amplitude - 0.5, 0), abs=1e-8)
