import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError, SolverError
from stickslip.views.lyapunov import findings


@pytest.mark.parametrize("start", [0, 1])
def test_a_linear_system_has_its_eigenvalues(equations, start):
    flow = {"x": "-20*x + y", "y": "-y/2"}
    study = stickslip.lyapunov(equations(flow, {"x": start, "y": start}, t_end=20), transient=5)
    assert study["exponent"].values == pytest.approx([-0.5, -20], abs=1e-6)
    assert "stable" in findings(study)[0]


def test_a_cycle_has_a_zero_and_its_floquet_exponent(circle):
    study = stickslip.lyapunov(circle, transient=50)
    assert study["exponent"].values == pytest.approx([0, -0.2], abs=2e-3)
    assert "one exponent is zero" in findings(study)[0]


def test_impacts_make_chaos_and_each_shrinks_areas_by_r_squared():
    scenario = stickslip.load("impact-oscillator", {"t_end": 3000})
    study = stickslip.lyapunov(scenario, transient=0)
    exponents, errors = study["exponent"].values, study["error"].values
    impacts = len(stickslip.simulate(scenario, solver="event").events.time)
    assert abs(exponents[0] - 0.1418) < 3 * errors[0] < 0.03
    assert exponents.sum() == pytest.approx(2 * np.log(0.8) * impacts / 3000, rel=0.03)
    assert "chaotic" in findings(study)[0]


def test_sticking_collapses_a_direction(belt):
    exponents = stickslip.lyapunov(belt)["exponent"].values
    assert exponents == pytest.approx([0, np.nan], abs=5e-3, nan_ok=True)


def test_a_collapse_in_the_transient_is_forgotten(equations):
    events = [{"at": 1, "reset": {"y": 0.5}}]
    scenario = equations({"x": "-x", "y": "-2*y"}, {"x": 1, "y": 1}, timed=events, t_end=40)
    assert stickslip.lyapunov(scenario, transient=20)["exponent"].values == pytest.approx([-1, -2])


def test_a_motion_that_ends_has_no_exponents():
    with pytest.raises(SolverError, match=r"ends at t = .*fallen"):
        stickslip.lyapunov(stickslip.load("walker", {"slope": 0.05}))
    with pytest.raises(ScenarioError, match="transient is 20"):
        stickslip.lyapunov(stickslip.load("walker"), transient=20)


def test_a_block_that_stays_stuck_keeps_only_its_place(equations):
    scenario = equations({"x": "v", "v": "cos(t/2) - x - 2*sign(v)"}, {"x": 3, "v": 0})
    exponents = stickslip.lyapunov(scenario, transient=50)["exponent"].values
    assert exponents == pytest.approx([0, np.nan], abs=1e-9, nan_ok=True)


def test_the_error_covers_the_shear_of_a_conservative_orbit(equations, grounded):
    flow = {"x": "-y*(x^2 + y^2)", "y": "x*(x^2 + y^2)"}
    study = stickslip.lyapunov(equations(flow, {"x": 1, "y": 0}, t_end=200))
    # Both exponents are zero, but neighbours part as t does.
    assert np.abs(study["exponent"].values) == pytest.approx(study["error"].values, rel=0.2)
    assert "no sign of chaos" in grounded(study)["chaos"][0]


@pytest.mark.parametrize(("surface", "start"), [("x", 1), ("x", 0), ("x - y", 2)])
def test_sliding_along_a_switch_collapses_the_direction_across_it(equations, surface, start):
    flow = {"x": f"sin(t) - 3*sign({surface})", "y": "cos(t) - y"}
    exponents = stickslip.lyapunov(equations(flow, {"x": start, "y": 1}))["exponent"].values
    assert exponents == pytest.approx([-1, np.nan], abs=1e-6, nan_ok=True)


def test_sliding_collapses_though_every_leg_ends_at_a_kick(equations):
    flow, kick = {"x": "sin(t) - 2*sign(x)", "y": "cos(t) - y"}, {"reset": {"y": "y/2"}}
    kicked = equations(flow, {"x": 1, "y": 1}, timed=[{"at": 1, "every": 1, **kick}], t_end=210)
    exponents = stickslip.lyapunov(kicked, transient=10)["exponent"].values
    assert exponents == pytest.approx([-1 - np.log(2), np.nan], nan_ok=True)


def test_a_short_run_of_one_state_is_not_taken_for_a_cycle(equations):
    study = stickslip.lyapunov(equations({"x": "1 - x"}, {"x": 0}, t_end=5))
    assert "cycle" not in findings(study)[0]
