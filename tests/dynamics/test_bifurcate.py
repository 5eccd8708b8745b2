import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.experiments.dynamics.bifurcate import summary
from stickslip.views import bifurcate, poincare

BRIEF = {"settle": 0, "keep": 1, "doublings": 0}


def points(study):
    return list(
        zip(*(study["points"][key].values.tolist() for key in ("kind", "value")), strict=True)
    )


def near(*expected, tolerance=1e-7):
    return [(kind, pytest.approx(value, abs=tolerance)) for kind, value in expected]


def test_the_ball_on_the_table_between_its_fold_and_its_period_doubling():
    table = stickslip.load("vibrating-table")
    least = np.pi * 0.2 / 1.8
    down = stickslip.bifurcate(table, "Gamma=0.7:0.3:3", period="2*pi", **BRIEF)
    up = stickslip.bifurcate(table, {"Gamma": [0.7, 1.1]}, period="2*pi", **BRIEF)
    assert points(down) == near(("fold", least))
    assert (down["branch"]["value"][-1], down["branch"]["stable"][-1]) == (
        pytest.approx(0.7),
        False,
    )
    assert points(up) == near(("period-doubling", np.hypot(least, 2 * 1.64 / 1.8**2)))


def test_grazing_turns_the_branch_back_and_makes_hysteresis():
    scenario = stickslip.load("impact-oscillator", {"zeta": 0.1, "gap": 0.5, "x": -0.3, "v": 0.1})
    study = stickslip.bifurcate(scenario, "omega=2:1.6:21", period="2*pi/omega", settle=80, keep=4)
    touching = np.sqrt(np.roots([1, 0.04 - 2, 1 - 4]).max())  # the free amplitude equals the gap
    (grazing, (kind, fold)) = points(study)
    assert [grazing] == near(("grazing", touching))
    assert kind == "fold"
    out, back = study["attractors"]["states"].values[..., -1, 0]
    omega = study["attractors"]["value"].values
    assert (np.abs(out - back) > 0.01).tolist() == ((touching < omega) & (omega < fold)).tolist()
    assert "at omega = 1.84 to 1.74: there" in bifurcate.findings(study)[-1]


@pytest.mark.parametrize(
    ("kind", "flow"),
    [
        ("torus", {"x": "(a - x^2)*x - y", "y": "a*y + x", "z": "cos(4*t) - z"}),
        ("branch-point", {"x": "(a - x^2)*x", "y": "-y", "z": "cos(4*t) - z"}),
    ],
)
def test_a_rest_state_beside_a_forced_one_loses_stability(equations, kind, flow):
    scenario = equations(flow, {"x": 0.01, "y": 0, "z": 0}, a=0.0)
    assert points(stickslip.bifurcate(scenario, "a=-0.3:0.2:2", period="pi/2", **BRIEF)) == near(
        (kind, 0)
    )


def test_sticking_is_born_where_den_hartog_says(equations):
    flow = {"x": "v", "v": "cos(omega*t) - x - F*sign(v)"}
    scenario = equations(flow, {"x": 2.3, "v": 0.9}, omega=0.8, F=0.4)
    study = stickslip.bifurcate(scenario, "F=0.4:0.85:2", period="2*pi/omega", **BRIEF)
    ratio, slope = 1 / (1 - 0.8**2), np.tan(np.pi / 1.6) / 0.8
    assert points(study) == near(("sliding", ratio / np.hypot(slope, 1 / 0.8**2)), tolerance=1e-6)


def test_sticking_lasts_the_whole_period_once_friction_exceeds_the_force(equations):
    flow = {"x": "v", "v": "cos(0.8*t) - x - F*sign(v)"}
    scenario = equations(flow, {"x": 0, "v": 0}, F=0.95)
    study = stickslip.bifurcate(scenario, "F=0.95:1.05:2", period="2*pi/0.8", **BRIEF)
    assert points(study) == near(("sliding", 1))


def test_a_range_may_end_at_a_parameters_limit():
    scenario = stickslip.load("impact-oscillator", {"omega": 2.5})
    study = stickslip.bifurcate(scenario, "r=0.9:1:2", period="2*pi/omega", **BRIEF)
    assert (points(study), study.attrs["ending"]) == ([], "")
    assert study["branch"]["largest"].values == pytest.approx(study["branch"]["value"].values)
    assert study["branch"]["value"][-1] == pytest.approx(1)


def test_the_logistic_map(equations):
    step = {"at": 1, "every": 1, "reset": {"x": "r*x*(1 - x)"}}
    scenario = equations({}, {"x": 0.5}, timed=[step], r=3.2)
    study = stickslip.bifurcate(
        scenario, "r=3.2:3.5:2", period=1, returns=2, settle=99, keep=2, doublings=0
    )
    assert points(study) == near(("period-doubling", 1 + np.sqrt(6)))
    fixed = stickslip.bifurcate(scenario.with_values({"x": 0.6}), "r=2.5:3.2:2", period=1, **BRIEF)
    assert points(fixed) == near(("period-doubling", 3))
    cycle = np.sort(study["attractors"]["states"].values[0, 0, :, 0])
    assert cycle == pytest.approx((4.2 + np.sqrt(0.2 * 4.2) * np.array([-1, 1])) / 6.4)


def test_the_orbits_that_split_off_double_in_turn(equations, grounded):
    step = {"at": 1, "every": 1, "reset": {"x": "r*x*(1 - x)"}}
    scenario = equations({}, {"x": 0.6}, timed=[step], r=3.0)
    study = stickslip.bifurcate(scenario, "r=2.9:3.55:2", period=1, **{**BRIEF, "doublings": 2})
    found = [(own["branch"], own["value"]) for own in summary(study)["points"]]
    assert found == near((1, 3), (2, 1 + np.sqrt(6)), (3, 3.5440903596))
    assert len(grounded(study)["branch"]) == 3


def test_a_doubled_orbit_ends_where_it_rejoins(equations):
    step = {"at": 1, "every": 1, "reset": {"x": "(3.2 - a^2)*x*(1 - x)"}}
    scenario = equations({}, {"x": 0.6}, timed=[step], a=0.0)
    study = stickslip.bifurcate(scenario, "a=-0.46:0.46:2", period=1, **{**BRIEF, "doublings": 1})
    assert "rejoins" in study["branch_2"].attrs["ending"]
    assert study["branch_2"]["value"][-1] == pytest.approx(np.sqrt(0.2), abs=1e-5)
    assert "branch_3" not in study.children


def test_a_walker_that_falls_does_not_fail_the_study():
    study = stickslip.bifurcate(
        stickslip.load("walker"), "slope=0.012:0.024:4", settle=60, keep=8, doublings=0
    )
    assert points(study)[:1] == near(("period-doubling", 0.0150884380))
    assert np.isnan(study["attractors"]["states"].values[0, :, 0, 0]).tolist() == [0, 0, 1, 1]
    assert "no attractor to draw at slope = 0.02 to 0.024" in bifurcate.findings(study)[-1]


def test_the_diagram_does_not_depend_on_the_workers(tmp_path):
    scenario, options = stickslip.load("impact-oscillator"), {"settle": 5, "keep": 5}
    study = stickslip.bifurcate(
        scenario, "omega=2:2.01:70", period="2*pi/omega", workers=1, **options
    )
    stickslip.save_study(study, tmp_path / "diagram.h5")
    assert stickslip.rerun(tmp_path / "diagram.h5").identical  # on all cores


def test_a_section_is_one_unbroken_run(equations):
    study = stickslip.poincare(equations({"x": "cos(t)"}, {"x": 0}), period=1, settle=700, keep=600)
    assert study["time"].values == pytest.approx(np.arange(701, 1301))
    assert study["states"].values[:, 0] == pytest.approx(np.sin(np.arange(701, 1301)), abs=1e-9)
    assert "no cycle" in poincare.findings(study)[0]


def test_a_section_shows_the_limp():
    study = stickslip.poincare(
        stickslip.load(
            "walker",
            {"slope": 0.016, "theta": 0.24, "phi": 0.48, "theta_dot": -0.233, "phi_dot": -0.026},
        ),
        keep=20,
    )
    assert "repeats after 2 returns" in poincare.findings(study)[0]


@pytest.mark.parametrize(
    ("vary", "complaint"),
    [
        ("", "give --vary"),
        ("slop=0:1:5", "Did you mean slope"),
        ("slope=0:1", "lacks a count"),
        ("slope=1,3,2", "keep rising"),
        ("slope=0:1:1000000", "fewer values"),
    ],
)
def test_refusals(vary, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        stickslip.bifurcate(stickslip.load("walker"), vary)


@pytest.mark.slow
def test_a_lopsided_orbit_passes_the_point_at_which_symmetry_breaks(equations):
    """The symmetric orbit meets the same point, where its multiplier passes 1."""
    flow = {"x": "v", "v": "p*x - x^3 - v/2 + 2*cos(2*t)"}
    values = []
    for x, vary in ((0.5, "p=0.55:0:2"), (0.0, "p=0:0.7:2")):
        wells = equations(flow, {"x": x - 0.5, "v": 0.25}, p=0.0)
        points = stickslip.bifurcate(wells, vary, period="pi", settle=1, keep=1)["points"]
        assert points["kind"].values.tolist() == ["branch-point"]
        values.append(points["value"].item())
    assert values[0] == pytest.approx(values[1], abs=1e-6)


def test_a_narrow_tongue_of_parametric_resonance_is_not_passed_over(equations):
    """Mathieu's equation is unstable for a within 1 +- q - q^2/8."""
    q = 0.002
    mathieu = equations({"x": "v", "v": f"-(a - 2*{q}*cos(2*t))*x"}, {"x": 0, "v": 0}, a=0.5)
    options = {"period": "pi", "doublings": 0, "settle": 1, "keep": 1}
    points = stickslip.bifurcate(mathieu, "a=0.5:1.53:2", **options)["points"]
    assert points["kind"].values.tolist() == ["period-doubling"] * 2
    assert points["value"].values == pytest.approx(1 + np.array([-q, q]) - q**2 / 8, abs=1e-8)


def test_a_narrow_combination_resonance_is_not_passed_over(equations):
    """To first order it lies within e/(2 sqrt(w1 w2)) of w1 + w2."""
    flow = {"x": "v", "v": "-x - cos(w*t)*y/100", "y": "u", "u": "-2.89*y - cos(w*t)*x/100"}
    pair = equations(flow, dict.fromkeys(flow, 0), w=2.2)
    points = stickslip.bifurcate(pair, "w=2.2:3.23:2", period="2*pi/w", settle=1, keep=1)["points"]
    assert points["kind"].values.tolist() == ["torus"] * 2
    assert points["value"].values - 2.7 == pytest.approx([-0.00383, 0.00383], abs=5e-5)


@pytest.mark.slow
def test_a_cascade_is_followed_to_its_grazings_and_no_doubling_is_passed_over():
    options = {**BRIEF, "period": "2*pi/omega", "doublings": 3}
    study = stickslip.bifurcate(stickslip.load("impact-oscillator"), "omega=2:3.5:2", **options)
    found = summary(study)["points"]
    firsts = [next(own for own in found if own["branch"] == branch) for branch in (1, 2, 3, 5)]
    assert [own["kind"] for own in firsts] == 4 * ["period-doubling"]
    gaps = np.diff([own["value"] for own in firsts])
    assert gaps[:-1] / gaps[1:] == pytest.approx([4.669, 4.669], rel=0.3)  # Feigenbaum
    assert all("grazing" in study[f"branch_{branch}"].attrs["ending"] for branch in (2, 3, 4, 5))
    # The orbit of period 2 becomes stable again just before that of period 4 ends.
    regained = [own["value"] for own in found if own["branch"] == 2][1]
    assert study["branch_4"]["value"][0] == pytest.approx(regained, abs=1e-3)


@pytest.mark.slow
def test_the_cycles_of_the_slip_law_grow_at_the_critical_stiffness(equations):
    """They form a conservative family at k = (b - a)/L (Gu, Rice, Ruina and Tse, 1984)."""
    speed = "exp(100*f - 1.5*log(age/10))"
    rates = {"f": f"k*1e-6*(1 - {speed})", "age": f"-{speed}*age/10*log({speed}*age/10)"}
    scenario = equations(rates, {"f": 1e-4, "age": 10}, k=600.0)
    branch = stickslip.bifurcate(scenario, "k=600:400:2", **BRIEF)["branch"]
    assert branch["value"].values == pytest.approx(500, rel=1e-5)
    assert np.diff(branch["period"]).min() > -1e-6
    assert branch["period"][-1] > 200
