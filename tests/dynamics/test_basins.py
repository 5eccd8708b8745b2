import json

import numpy as np
import pytest

import stickslip
from stickslip import ScenarioError
from stickslip.cli.app import main
from stickslip.experiments.dynamics.basins import summary
from stickslip.experiments.dynamics.ensemble import Ensemble
from stickslip.experiments.dynamics.legs import prepared
from stickslip.experiments.dynamics.returns import return_map


def shares(study):
    return [(own["returns"], own["share"]) for own in summary(study)["attractors"]]


def test_two_wells_share_the_starts_by_their_symmetry(equations, grounded):
    wells = equations({"x": "v", "v": "x - x^3 - v/2"}, {"x": 1, "v": 0}, t_end=40)
    study = stickslip.basins(wells, ["x=-2:2:12", "v=-2:2:12"])
    assert shares(study) == [(0, 0.5), (0, 0.5)]
    numbers = study["map"]["attractor"].values
    assert (numbers + numbers[::-1, ::-1] == 3).all()
    rest = study["attractors"]["state_at_return"].values
    assert rest[numbers[8, 6] - 1] == pytest.approx([1, 0], abs=1e-5)  # too low to leave its well
    assert len(grounded(study)["attractor"]) == 2


def test_the_hill_between_two_wells_is_no_attractor(equations):
    wells = equations({"x": "v", "v": "x - x^3 - v/2"}, {"x": 1, "v": 0}, t_end=40)
    study = stickslip.basins(wells, ["x=-2:2:3", "v=-2:2:3"])
    assert shares(study) == [(0, 4 / 9), (0, 4 / 9)]
    assert study["map"]["ending"][1, 1] == "unstable"


def test_a_run_that_lingers_near_an_unstable_cycle_goes_on(equations):
    """The fixed point 2/3 has the multiplier -1.2, so these starts stay for over 100 returns."""
    step = {"at": 1, "every": 1, "reset": {"x": "2/3 - 1.2*sin(x - 2/3)"}}
    flip = equations({"y": "0"}, {"x": 0.5, "y": 0}, timed=[step])
    study = stickslip.basins(flip, {"x": [2 / 3 + 1e-9, 1.0], "y": [0, 1e-9]}, period=1)
    assert {returns for returns, _ in shares(study)} == {2}


@pytest.mark.parametrize(
    ("name", "period", "values"),
    [
        ("impact-oscillator", "2*pi/omega", {"omega": [0.2, 0.23, 0.3, 2.0], "r": [0.3] * 4}),
        ("slider-jenkins", 0.7, {"x": [0.0, 1e-3]}),
        ("belt", 1.3, {"x": [0.0, 0.3, 2.0]}),
    ],
)
def test_legs_go_on_in_their_modes_and_with_their_memory(name, period, values):
    scenario, chosen = return_map(prepared(stickslip.load(name), {}), None, period)
    values = {key: np.array(own) for key, own in values.items()}
    whole, pieced = (Ensemble(scenario, chosen, 1.0, 12, values) for _ in range(2))
    whole.advance(12, 1, 1)
    for returns in range(1, 13):
        pieced.advance(returns, 1, 1)
    everyone = whole.status == "finished"
    assert everyone.all()
    assert pieced.latest(everyone, 12) == pytest.approx(whole.latest(everyone, 12), abs=1e-9)


def test_an_unstable_circle_parts_rest_from_a_cycle(equations):
    growth = "(x^2 + y^2 - 1)*(4 - x^2 - y^2)/10"
    rings = equations({"x": f"x*{growth} - y", "y": f"y*{growth} + x"}, {"x": 1.5, "y": 0})
    study = stickslip.basins(rings, {"x": "-1.5:1.5:10", "y": "-1.5:1.5:10"})
    inside = np.hypot(study["map"]["first"], study["map"]["second"]).values < 1
    assert [returns for returns, _ in shares(study)] == [1, 0]
    assert (study["map"]["attractor"].values == 1 + inside).all()


@pytest.mark.parametrize("count", [4, 15])
def test_the_rest_states_of_a_stuck_block_are_one_attractor(equations, count):
    block = equations({"x": "v", "v": "-x - sign(v)/2"}, {"x": 1, "v": 0}, t_end=20)
    assert shares(stickslip.basins(block, [f"x=-2:2:{count}", f"v=-2:2:{count}"])) == [(0, 1)]


def test_a_swing_that_dies_away_without_sticking_is_no_cycle():
    pad = {"load": 1, "slip": "x_dot", "friction": 0.3, "static_friction": 1.3}
    tables = {"t_end": 100, "coordinates": ["x"], "lagrangian": "x_dot^2/2 - (t - x)^2/2"}
    block = stickslip.load(tables | {"forces": {"x": "-0.02*x_dot"}, "contacts": {"pad": pad}})
    study = stickslip.basins(block, ["x=-2:1:10", "x_dot=0:2:10"])
    assert [returns for returns, _ in shares(study)] == [1, 0]


def test_friction_holds_a_block_in_either_well_and_on_the_hill_between(equations):
    block = equations({"x": "v", "v": "x - x^3 - sign(v)/20"}, {"x": 1.5, "v": 0}, t_end=100)
    study = stickslip.basins(block, ["x=-1.5:1.5:10", "v=-1:1:10"])
    assert sorted(round(own["state"]["x"]) for own in summary(study)["attractors"]) == [-1, 0, 1]


@pytest.mark.parametrize(("r", "returns"), [(2.99, 0), (3.5, 4), (3.83, 3), (3.9, None)])
def test_the_logistic_map_repeats_or_escapes(equations, r, returns):
    step = {"at": 1, "every": 1, "reset": {"x": "r*x*(1 - x)"}}
    logistic = equations({"y": "-y"}, {"x": 0.5, "y": 0}, timed=[step], r=r)
    study = stickslip.basins(logistic, {"x": [0.11, 0.35, 0.77, 1.2], "y": [0, 1]}, period=1)
    assert shares(study) == [(returns, 0.75)]
    assert sum(summary(study)["endings"].values()) == 0.25


def test_the_impact_oscillator_from_its_command_to_its_report(tmp_path, capsys):
    path, grid = tmp_path / "basins.h5", ["--vary", "x=-2:-0.05:8", "--vary", "v=-2:2:8"]
    options = ["--period", "2*pi/omega", "--set", "omega=2.62", "--workers", "1", "--json"]
    assert main(["basins", "impact-oscillator", *grid, *options, "--out", str(path)]) == 0
    found = json.loads(capsys.readouterr().out)["attractors"]
    assert {own["returns"] for own in found[:2]} == {1, 12}
    assert stickslip.rerun(path).identical  # on all cores
    assert "cycle of 12 returns" in stickslip.report(path).html


@pytest.mark.parametrize(
    ("vary", "complaint"),
    [
        ("x=0:1:3", "twice"),
        (["x=0:1:3", "w=0:1:3"], "w is not a state"),
        (["x=0:1:9000", "v=0:1:9000"], "at most"),
    ],
)
def test_refusals(vary, complaint):
    with pytest.raises(ScenarioError, match=complaint):
        stickslip.basins(stickslip.load("impact-oscillator"), vary, period="2*pi/omega")


@pytest.mark.slow
@pytest.mark.parametrize(("force", "returns"), [(0, 0), (0.1, 1)])
def test_attractors_are_told_apart_on_a_grid_that_dwarfs_them(equations, force, returns):
    flow = {"x": "v", "v": f"x - x^3/(1 + x^2/2) - v/2 + {force}*cos(t)"}
    grid = ["x=-1000:1000:6", "v=-1000:1000:6"]
    study = stickslip.basins(equations(flow, {"x": 1, "v": 0}), grid, period=2 * np.pi)
    assert [own for own, _ in shares(study)] == [returns, returns]
    places = np.sort(study["attractors"]["state_at_return"][:, 0])
    assert places == pytest.approx(np.sqrt(2) * np.array([-1, 1]), abs=force + 0.01)


@pytest.mark.slow
@pytest.mark.parametrize("force", ["-v/2000 - x", "v/3000 - x", "-v - x^3"])
def test_a_slow_transient_is_no_attractor(equations, grounded, force):
    dying = equations({"x": "v", "v": force}, {"x": 1, "v": 0})
    study = stickslip.basins(dying, ["x=-3:3:6", "v=-4:4:6"])
    assert summary(study) == {"attractors": [], "endings": {"unsettled": 1}}
    assert "settle" in grounded(study)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("force", "period"),
    [("-x - x^3", None), ("-(x + x*v^2)/(1 + x^2)", None), ("cos(2^0.5*t) - x", "2^0.5*pi")],
)
def test_without_losses_there_is_no_attractor(equations, grounded, force, period):
    swing = equations({"x": "v", "v": force}, {"x": 1, "v": 0})
    study = stickslip.basins(swing, ["x=-3:3:4", "v=-4:4:4"], period=period)
    assert summary(study) == {"attractors": [], "endings": {"neutral": 1}}
    assert "neutral" in grounded(study)


def test_a_curve_that_runs_out_only_in_the_transient_is_named():
    flow = {"x": "v", "v": "-spring(x) - 0.5*v + 0.05*cos(t)"}
    curves = {"spring": ([-2, 2], [-4, 4])}
    scenario = stickslip.from_equations(flow, {"x": 0, "v": 0}, curves=curves, t_end=100)
    grid = {"x": "-1:1:2", "v": "-6:6:3"}
    with pytest.warns(stickslip.StickslipWarning, match="the curve spring"):
        stickslip.basins(scenario, grid, period="2*pi", workers=1)
