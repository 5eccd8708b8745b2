import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stickslip
from stickslip import ScenarioError, SolverError
from stickslip.cli.app import main
from stickslip.experiments.loading import from_tables
from stickslip.experiments.steady.equilibrium import summary


def flow(rates, state, **parameters):
    tables = {"t_end": 20, "parameters": parameters, "initial": {"state": state}}
    return from_tables({**tables, "modes": {"main": {"flow": rates}}})


def machine(lagrangian, coordinates="x", state=None, **tables):
    start = {"initial": {"state": state or {}}, "coordinates": coordinates.split()}
    return from_tables({"t_end": 20, "lagrangian": lagrangian, **start, **tables})


def found(scenario):
    result = summary(stickslip.equilibrium(scenario))
    return {**result, "eigenvalues": result["eigenvalues"] @ [1, 1j]}


def points(study):
    return [(point["kind"], point["value"]) for point in summary(study)["points"]]


def near(*expected):
    return [(kind, pytest.approx(value, abs=1e-9)) for kind, value in expected]


def squeal_onset(kx, m=0.2, ky=4.4e7, kxy=6e6, kc=2e7, c=40):
    """With s^2 m + s c = -k on the imaginary axis, Im(k)^2 = c^2 Re(k)/m."""
    return (kxy + ((kx - ky) ** 2 / 4 + c**2 * (kx + ky) / 2 / m) / kxy) / kc


def test_the_brake_has_the_eigenvalues_of_its_stiffness_matrix(grounded):
    study = stickslip.equilibrium(stickslip.load("brake"))
    stiffness = np.array([[4e7, 0.45 * 2e7 - 6e6], [-6e6, 4.4e7]])
    roots = np.ravel([np.roots([0.2, 40, k]) for k in np.linalg.eigvals(stiffness)])
    result = summary(study)
    assert [*result["state"].values()] == pytest.approx(
        [*np.linalg.solve(stiffness, [900, 0]), 0, 0]
    )
    assert np.sort(np.round(result["eigenvalues"] @ [1, 1j], 6)) == pytest.approx(
        np.sort(roots.round(6))
    )
    assert (result["stable"], result["regime"]) == (False, "pad slipping")
    mode = study["modes"].to_dataset().isel(mode=0)
    shape, s = (
        (mode["amplitude"] * np.exp(1j * np.radians(mode["phase"])))[:2].values,
        result["eigenvalues"][0] @ [1, 1j],
    )
    assert stiffness @ shape == pytest.approx(-(0.2 * s**2 + 40 * s) * shape)
    assert "is unstable" in grounded(study)["stability"][0]


@pytest.mark.parametrize("c", [40, 0])
def test_the_brake_squeals_where_its_modes_have_merged(c, grounded):
    study = stickslip.equilibrium(stickslip.load("brake", {"c": c}), "mu=0.2:0.5:4")
    assert points(study) == near(("hopf", squeal_onset(4e7, c=c)))
    assert study["points"]["frequency"] == pytest.approx(np.sqrt(4.2e7 / 0.2) / (2 * np.pi))
    assert np.isin(np.linspace(0.2, 0.5, 4), study["branch"]["value"]).all()
    assert "(becoming unstable)" in grounded(study)["branch"][0]


def test_the_boundary_of_a_map_from_its_command_to_its_report(tmp_path, capsys, grounded):
    path, vary = tmp_path / "map.h5", ["--vary", "kx=3.6e7:5.2e7:5", "--vary", "mu=0.2:0.6:4"]
    assert main(["equilibrium", "brake", *vary, "--out", str(path), "--json"]) == 0
    (curve,) = json.loads(capsys.readouterr().out)["boundary"]
    assert len(curve["mu"]) >= 5
    assert curve["mu"] == pytest.approx(squeal_onset(np.array(curve["kx"])), abs=1e-8)
    assert stickslip.rerun(path).identical
    assert "boundary" in grounded(stickslip.open_study(path))
    assert "Map of stability" in stickslip.report(path).html


def test_a_fault_has_ruinas_critical_stiffness():
    rates = {"age": "1 - V*age/D", "V": "(k*(Vp - V) - s*b*(1 - V*age/D)/age)/(s*a/V + eta)"}
    values = {"a": 0.01, "b": 0.015, "D": 0.01, "s": 5e7, "Vp": 1e-9, "eta": 4.6e6, "k": 1.0}
    study = stickslip.equilibrium(flow(rates, {"V": 2e-9, "age": 1e7}, **values), "k=4e7:1e7:2")
    assert points(study) == [("hopf", pytest.approx((5e7 * 0.005 - 4.6e-3) / 0.01, rel=1e-10))]


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(-9, 9), st.integers(-6, 6))
def test_a_pulled_block_slides_steadily_in_any_units(length, time):
    size, tick = 10.0**length, 10.0**time
    pad = {"load": "L/T^2", "slip": "x_dot", "friction": "1 + exp(-5*x_dot*T/L)/2"}
    block = machine(
        "x_dot^2/2 - (0.1*L*t/T - x)^2/T^2",
        contacts={"pad": pad},
        parameters={"L": size, "T": tick},
    )
    result, excess = found(block), np.exp(-0.5) / 2
    assert result["state"]["x"] / size == pytest.approx(-(1 + excess) / 2)
    assert result["drift"]["x"] == pytest.approx(0.1 * size / tick, 1e-12, 0)
    assert result["eigenvalues"] * tick == pytest.approx(np.roots([1, -5 * excess, 2]))


def test_two_rotors_turn_at_the_rate_that_balances_their_torques():
    forces = {"a": "3 - a_dot", "b": "-b_dot/2"}
    result = found(machine("(a_dot^2 + b_dot^2)/2 - 2*(a - b)^2", "a b", forces=forces))
    assert result["drift"] == pytest.approx({"a": 2, "b": 2})
    assert result["state"]["a"] - result["state"]["b"] == pytest.approx(1 / 4)
    assert (result["eigenvalues"][0], result["stable"]) == (0, True)


def test_a_stuck_block_has_a_set_of_rest_states(grounded):
    pad = {"load": 2, "slip": "x_dot", "friction": 0.2, "static_friction": 0.3}
    block = machine("x_dot^2/2 - 2*(x - 1)^2", state={"x": 5}, contacts={"pad": pad})
    result = found(block)
    assert result["extent"] == {"x": pytest.approx([0.85, 1.15])}
    assert (result["regime"], result["stable"], [*result["eigenvalues"]]) == (
        "pad stuck",
        True,
        [0],
    )
    assert "x from 0.85 to 1.15" in grounded(stickslip.equilibrium(block))["extent"][0]


@pytest.mark.parametrize("friction", ["sign(v)/2", "Piecewise((0.5, v > 0), (-0.5, True))"])
def test_a_switch_holds_a_pendulum_within_thirty_degrees(friction):
    result = found(flow({"x": "v", "v": f"-sin(x) - {friction}"}, {"x": 0.2, "v": 1}))
    assert result["extent"] == {"x": pytest.approx([-np.pi / 6, np.pi / 6])}


def test_a_sign_that_cannot_stick_or_that_repels():
    drag = found(flow({"x": "v", "v": "-x - v^2*sign(v)"}, {"x": 1, "v": 0}))
    assert (drag["eigenvalues"], drag["extent"]) == (pytest.approx([1j, -1j]), {})
    assert not found(flow({"x": "sign(x)"}, {"x": 0}))["stable"]
    assert found(flow({"x": "-sign(x)"}, {"x": 1}))["stable"]


@pytest.mark.parametrize(("y", "root"), [(-2, 1j), (2, 1)])
def test_a_constraint_gives_the_pendulum_both_ways_up(y, root):
    start, rod = {"x": 0, "y": y}, {"rod": "x^2 + y^2 - 4"}
    result = found(machine("(x_dot^2 + y_dot^2)/2 - 18*y", "x y", start, constraints=rod))
    assert result["eigenvalues"] == pytest.approx([3 * root, -3 * root])


def test_a_body_rests_on_its_floor_until_a_spring_lifts_it():
    floor, parameters = {"floor": {"gap": "y"}}, {"lift": 0.0}
    body = machine(
        "y_dot^2/2 - y - (y - lift)^2/2", "y", {"y": 1}, contacts=floor, parameters=parameters
    )
    assert found(body)["forces"] == pytest.approx({"floor.normal": 1})
    branch = stickslip.equilibrium(body, "lift=0:1.9:2")["branch"].to_dataset()
    assert branch["states"][:, 0].values == pytest.approx(np.maximum(branch["value"].values - 1, 0))
    assert branch["value"][branch["border"] == "floor opens"].item() == pytest.approx(1)


def test_a_ball_rests_in_the_mode_that_its_bounces_reach():
    assert found(stickslip.load("bouncing-ball"))["state"] == {"y": 0, "v": 0}


def test_a_car_that_has_stopped_may_be_anywhere_but_has_no_speed():
    assert {**found(stickslip.load("braking-car"))["extent"]} == {
        "x": pytest.approx([-np.inf, np.inf])
    }


def test_a_thrown_ball_falls_at_the_speed_at_which_drag_carries_it():
    result = found(flow({"y": "v", "v": "-9 - v*abs(v)"}, {"y": 0, "v": 5}))
    assert result["drift"] == pytest.approx({"y": -3})
    assert (result["eigenvalues"], result["stable"]) == (pytest.approx([0, -6]), True)


def test_a_jenkins_spring_slides_at_its_limit_or_holds_within_it():
    pad = {"load": 1, "slip": "x_dot - V", "law": "jenkins", "friction": 0.5, "stiffness": 3}
    block = machine("(x_dot^2 - x^2)/2", contacts={"pad": pad}, parameters={"V": 0.2})
    sliding, stuck = found(block), found(block.with_values({"V": 0}))
    assert (sliding["state"]["x"], *sliding["eigenvalues"]) == pytest.approx((0.5, 1j, -1j))
    assert stuck["extent"]["x"] == pytest.approx([-0.5, 0.5])
    assert stuck["frequencies"] == pytest.approx([1 / np.pi])


def test_a_branch_goes_around_its_folds():
    study = stickslip.equilibrium(flow({"x": "a + x - x^3"}, {"x": -2}, a=0.0), "a=-1:1:3")
    assert points(study) == near(("fold", 2 / 27**0.5), ("fold", -2 / 27**0.5))
    late = stickslip.equilibrium(flow({"x": "a - x^2"}, {"x": 1}, a=0.0), "a=-1:0.9:3")
    assert points(late) == near(("fold", 0))


def test_lorenz_has_his_branch_point_and_hopf_point():
    rates = {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8*z/3"}
    lorenz = flow(rates, {"x": 3, "y": 3, "z": 4}, r=5.0)
    assert points(stickslip.equilibrium(lorenz, "r=5:30:2")) == near(("hopf", 470 / 19))
    origin = lorenz.with_values({"x": 0.1, "y": 0.1, "z": 0})
    assert points(stickslip.equilibrium(origin, "r=0.5:1.5:3")) == near(("branch-point", 1))


def test_a_corner_is_pointed_out():
    with pytest.warns(stickslip.StickslipWarning, match="corner"):
        stickslip.equilibrium(flow({"x": "abs(x) - 2*x"}, {"x": 1}))


def test_refusals():
    forced = flow({"x": "F*cos(t) - x"}, {"x": 1}, F=1.0)
    with pytest.raises(SolverError, match=r"depend on t.*orbit"):
        stickslip.equilibrium(forced)
    assert found(forced.with_values({"F": 0}))["state"] == {"x": 0}
    with pytest.raises(SolverError, match="no steady state"):
        stickslip.equilibrium(flow({"x": "2 + sin(x)"}, {"x": 1}))
    with pytest.raises(ScenarioError, match="built-in model carom"):
        stickslip.equilibrium(stickslip.load("draw"))
    with pytest.raises(ScenarioError, match="at most two"):
        stickslip.equilibrium(stickslip.load("brake"), ["mu=0,1", "c=0,1", "m=1,2"])


ROCK = {"friction": 0.6, "a": 0.01, "b": 0.015, "critical_distance": 0.01, "reference_speed": 1e-6}


@pytest.mark.parametrize(("law", "speed"), [("ruina", 1e-9), ("dieterich", -1e-9)])
def test_a_fault_is_found_to_slide_steadily_from_rest(law, speed):
    contact = ROCK | {"load": 5e7, "slip": "x_dot", "law": law}
    result = found(machine(f"500*x_dot^2 - 5e7*({speed}*t - x)^2", contacts={"fault": contact}))
    friction = np.sign(speed) * 5e7 * (0.6 - 0.005 * np.log(abs(speed) / 1e-6))
    assert result["forces"] == pytest.approx({"fault.normal": 5e7, "fault.friction": friction})
    assert result["state"]["x"] == pytest.approx(-friction / 1e8)
    assert result["state"]["fault_age"] == pytest.approx(0.01 / abs(speed))
    assert (result["stable"], result["regime"]) == (True, "")
    slow = np.roots([5e5, 1e6 - 2.5e5, 1e6]) * abs(speed) / 0.01  # inertia has no part in these
    assert np.sort(result["eigenvalues"][:2]) == pytest.approx(np.sort(slow), rel=1e-9, abs=0)


def test_a_creeping_fault_loses_its_stability_at_the_critical_stiffness():
    contact = ROCK | {"load": 5e7, "slip": "x_dot", "law": "dieterich"}
    energy = "500*x_dot^2 - k*(1e-9*t - x)^2/2"
    wear = {"wear": "1e-3*abs(fault.slip)"}
    fault = machine(energy, parameters={"k": 1e8}, contacts={"fault": contact}, flow=wear)
    assert points(stickslip.equilibrium(fault, "k=1e8:1e7:2")) == [("hopf", pytest.approx(2.5e7))]


@pytest.mark.filterwarnings("error::stickslip.StickslipWarning")
@pytest.mark.parametrize("law", [{}, {"law": "lugre", "stiffness": 100, "damping": 1}])
@pytest.mark.parametrize("normal", [{"load": 2}, {"gap": "y"}])
def test_the_forces_hold_the_whole_friction_under_any_law(law, normal):
    pad = {"slip": "x_dot - 3", "friction": 0.25, "viscous": 0.1} | law | normal
    energy = "(x_dot^2 + y_dot^2 - x^2 - y^2)/2 - 2*y"
    forces = found(machine(energy, "x y", contacts={"pad": pad}))["forces"]
    assert forces == pytest.approx({"pad.normal": 2, "pad.friction": -0.8})


@pytest.mark.parametrize("stiffness", [1, 1e9])
def test_a_body_that_is_stuck_in_a_plane_rests_within_an_ellipse(stiffness):
    pad = {"load": 1, "slip": ["x_dot", "y_dot"], "friction": 0.5}
    lagrangian = f"(x_dot^2 + y_dot^2)/2 - {stiffness}*(x^2 + 4*y^2)/2"
    extent = found(machine(lagrangian, "x y", contacts={"pad": pad}))["extent"]
    assert stiffness * extent["x"] == pytest.approx([-1 / 2, 1 / 2])
    assert stiffness * extent["y"] == pytest.approx([-1 / 8, 1 / 8])


@pytest.mark.parametrize("rate", ["1 - sin(x)", "(x - 2)^2", "-(x - 2)^3"])
def test_eigenvalues_do_not_decide_at_a_multiple_root(rate):
    study = stickslip.equilibrium(flow({"x": rate, "y": "-y"}, {"x": 1, "y": 1}))
    assert study.attrs["stability"] == "neutral"
    assert study["modes"]["real"].values.tolist() == [0, -1]


def test_a_branch_that_starts_at_a_fold_stays_on_it():
    branch = stickslip.equilibrium(flow({"x": "p - sin(x)"}, {"x": 1}, p=1.0), "p=1:0:3")["branch"]
    assert branch["states"][:, 0].values == pytest.approx(np.arcsin(branch["value"]), abs=1e-5)


def test_a_buckled_column_straightens_at_eulers_load():
    column = flow({"x": "v", "v": "p*sin(x) - x - v"}, {"x": 1, "v": 0}, p=1.7)
    assert points(stickslip.equilibrium(column, "p=1.7:0:6")) == near(("branch-point", 1))


@pytest.mark.slow
def test_a_branch_ends_at_a_pole_but_not_before_it():
    lever = flow({"x": "1 - (1 - p)*x"}, {"x": 1}, p=0.0)
    study = stickslip.equilibrium(lever, "p=0:2:4")
    assert study.attrs["ending"] == "it grows without bound"
    assert study["branch"]["value"][-1] == pytest.approx(1, abs=1e-4)
    study = stickslip.equilibrium(lever, "p=0:0.9999999:2")
    assert study["branch"]["states"][-1, 0] == pytest.approx(1e7, rel=1e-4)


@pytest.mark.parametrize(("mu", "sign", "stable"), [(1, 1, True), (2.5, -1, False)])
def test_a_rod_cannot_slide_steadily_in_painleves_paradox(mu, sign, stable):
    """The tip's mass is negative for mu > 4/3. With the spring and the damper negative too, the
    rigid rod's eigenvalues are all stable, but any compliance at the tip lets it jam."""
    tip = {"gap": "y - sin(q)/2", "slip": "x_dot + sin(q)*q_dot/2 - 1", "friction": mu}
    rod = machine(
        f"(x_dot^2 + y_dot^2 + q_dot^2/12)/2 - y - 5*x^2 - ({sign})*5*(q - 0.9)^2",
        "x y q",
        {"q": 0.9, "y": "sin(0.9)/2"},
        contacts={"tip": tip},
        forces={"x": "-x_dot", "q": f"-({sign})*q_dot/5"},
    )
    result = found(rod)
    assert (result["eigenvalues"].real < 0).all()
    assert result["stable"] == stable


@pytest.mark.parametrize(
    ("damping", "vary", "window"),
    [
        ("(p - 0.5)^2 - 1e-6", "p=0:1.03:2", (0.499, 0.501)),
        ("(p - 1e-3)*(p - 1e-2)/(p^2 + 1e-6)", "p=0:10:2", (1e-3, 1e-2)),
    ],
)
def test_a_narrow_window_of_instability_is_not_passed_over(damping, vary, window):
    swing = flow({"x": "v", "v": f"-x - ({damping})*v"}, {"x": 0, "v": 0}, p=0.0)
    assert points(stickslip.equilibrium(swing, vary)) == near(*(("hopf", p) for p in window))


def test_undamped_modes_flutter_in_the_narrow_window_in_which_they_merge():
    forces = {"x": "y/1000", "y": "-x/1000"}
    energy = "(x_dot^2 + y_dot^2 - x^2 - p*y^2)/2"
    pair = machine(energy, "x y", forces=forces, parameters={"p": 0.5})
    study = stickslip.equilibrium(pair, "p=0.5:1.53:2")
    assert points(study) == near(("hopf", 0.998), ("hopf", 1.002))


@pytest.mark.parametrize(
    ("rate", "fold"),
    [
        ("p + x/1e4 - x^3", 2e-6 / 27**0.5),
        ("p - x + abs(x + 0.1) - abs(x - 0.1)", 0.1),
        ("p - x + sign(x)/2", 0.5),
    ],
)
def test_a_branch_goes_around_narrow_and_sharp_folds(rate, fold):
    study = stickslip.equilibrium(flow({"x": rate}, {"x": -1}, p=-1.0), "p=-1:1:4")
    assert points(study) == near(("fold", fold), ("fold", -fold))


def test_an_undamped_pendulum_has_a_fold_at_its_greatest_torque():
    pendulum = machine("x_dot^2/2 + cos(x) + p*x", parameters={"p": 0.0})
    assert points(stickslip.equilibrium(pendulum, "p=0:2:4")) == near(("fold", 1))


def test_a_plate_that_is_pulled_in_does_not_leap_to_another_branch():
    energy = "1e-9*x_dot^2/2 - x^2/2 + 8.85e-20*V^2/2/(2e-6 - x)"
    plate = machine(energy, parameters={"V": 0.0}, forces={"x": "-1e-5*x_dot"})
    study = stickslip.equilibrium(plate, "V=0:10:5")
    assert points(study) == near(("fold", np.sqrt(8 * 2e-6**3 / 27 / 8.85e-20)))
    assert (np.diff(study["branch"]["states"][:, 0]) >= 0).all()


@pytest.mark.parametrize("vary", [("a=-1:1.5:6", "b=0.01:1:4"), ("a=0.5:1.5:3", "b=-1:1:21")])
def test_a_map_stays_on_the_stable_sheets_of_a_cusp(vary):
    cusp = flow({"x": "b + a*x - x^3"}, {"x": -1}, a=1.0, b=-1.0)
    assert summary(stickslip.equilibrium(cusp, vary))["stable"].all()


@pytest.mark.parametrize(
    ("lagrangian", "coordinates", "forces", "stability"),
    [
        ("x_dot^2/2", "x", {}, "neutral"),
        ("x_dot^2/2", "x", {"x": "1 - x_dot"}, "stable"),
        (
            "(x_dot^2 + y_dot^2 - (x - y)^2)/2",
            "x y",
            {"x": "y_dot - x_dot", "y": "x_dot - y_dot"},
            "neutral",
        ),
    ],
)
def test_a_drift_is_stable_only_if_its_speed_returns(lagrangian, coordinates, forces, stability):
    study = stickslip.equilibrium(machine(lagrangian, coordinates, forces=forces))
    assert study.attrs["stability"] == stability
    assert study["modes"]["trivial"].sum() == 1


def test_a_free_mass_keeps_its_speed():
    assert found(flow({"x": "v", "v": 0}, {"x": 0, "v": 3}))["drift"] == {"x": pytest.approx(3)}


@pytest.mark.slow
def test_a_pole_at_one_of_the_values_is_named():
    study = stickslip.equilibrium(flow({"x": "p*(1 + x)/2 - x"}, {"x": 0}, p=0.0), "p=0:3:4")
    assert "without bound" in study.attrs["ending"]
