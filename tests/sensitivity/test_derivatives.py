"""Derivatives against closed forms and central differences."""

import numpy as np
import pytest
import sympy

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.models.carom.reading import LAWS

BALL = stickslip.load("bouncing-ball")
STUN = from_tables(
    {"model": "carom", "balls": {"white": {"position": [0.2, 0.7], "velocity": [0.8, 0.0]}}}
)
SOLVERS = pytest.mark.parametrize("solver", ["event", "rk45"])


def slopes(expression, values):
    return [float(expression.diff(symbol).subs(values)) for symbol in values]


def exactly(values):
    return pytest.approx(values, rel=1e-9, abs=1e-11)


@SOLVERS
def test_a_bouncing_ball(solver):
    g, e, height = sympy.symbols("g e height")
    values = {g: 9.81, e: 0.8, height: 1.0}
    fall = sympy.sqrt(2 * height / g)
    bounces = [fall * (1 + 2 * sum(e**k for k in range(1, n + 1))) for n in range(6)]

    def flight(t, n):
        since, speed = t - bounces[n - 1], e**n * g * fall
        return speed * since - g * since**2 / 2, speed - g * since

    study = stickslip.sensitivity(BALL, times=1.0, outputs="energy=v^2/2 + g*y", solver=solver)
    expected = dict(zip(["y", "v", "y@1", "v@1"], [*flight(3, 6), *flight(1, 1)], strict=True))
    expected |= {"energy": g * height * e**12, "energy@1": g * height * e**2, "t": 0 * g}
    for output, expression in expected.items():
        assert study["gradient"].sel(output=output).to_numpy() == exactly(
            slopes(expression, values)
        )
    assert study["events/gradient"].to_numpy() == exactly(
        np.array([slopes(bounce, values) for bounce in bounces])
    )
    assert study["elasticity"].sel(output="energy").to_numpy() == exactly([1, 12, 1])


@SOLVERS
def test_the_ball_comes_to_rest_when_its_bounces_accumulate(solver):
    g, e, height = sympy.symbols("g e height")
    rest = sympy.sqrt(2 * height / g) * (1 + e) / (1 - e)
    study = stickslip.sensitivity(stickslip.load("bouncing-ball", {"t_end": 5}), solver=solver)
    expected = slopes(rest, {g: 9.81, e: 0.8, height: 1.0})
    assert study["events/gradient"][-1].to_numpy() == pytest.approx(expected, rel=1e-6)


@SOLVERS
def test_the_stopping_distance_and_time_of_a_stun_shot(solver):
    slide, roll, v, g = symbols = sympy.symbols("mu_slide mu_roll white.vx g")
    values = dict(zip(symbols, [0.2, 0.01, 0.8, 9.81], strict=True))
    distance = v**2 / g * (12 / (49 * slide) + 25 / (98 * roll))
    duration = v / g * (2 / (7 * slide) + 5 / (7 * roll))
    gradient = stickslip.sensitivity(STUN, list(map(str, symbols)), solver=solver)["gradient"]
    assert gradient.sel(output="white.x").to_numpy() == exactly(slopes(distance, values))
    assert gradient.sel(output="t").to_numpy() == exactly(slopes(duration, values))


def law_sets():
    """As few sets of laws as hold every law once; the first has the options too."""
    count = max(map(len, LAWS.values()))
    sets = [
        {f"laws.{part}": [*laws][number % len(laws)] for part, laws in LAWS.items()}
        for number in range(count)
    ]
    return [sets[0] | {"laws.squirt": True, "laws.hops": True, "white.elevation_deg": 5}, *sets[1:]]


@pytest.mark.slow  # each set of laws is compiled, with its derivatives
@pytest.mark.parametrize("changes", law_sets(), ids=lambda changes: str([*changes.values()][:3]))
def test_every_law_agrees_with_central_differences(changes):
    shot = stickslip.load("three-cushion", {"t_end": 1.0, **changes})
    names = ["mu_slide", "mu_cushion", "white.side", "yellow.y"]
    nominal = np.array([shot.parameters.get(name, 0.71) for name in names])
    rows = nominal + 1e-6 * np.concatenate([np.eye(len(names)), -np.eye(len(names))])
    ends = stickslip.simulate_many(shot, dict(zip(names, rows.T, strict=True)), solver="event")
    for solver in ("event", "rk45"):
        study = stickslip.sensitivity(shot, names, ranges=False, solver=solver)
        assert {"ball_hit", "cushion_hit"} <= set(study["events/name"].to_numpy())
        assert not any(study["note"].to_numpy())
        for state in ("x", "y", "wz"):
            above, below = np.split(ends[state].to_numpy(), 2)
            found = study["gradient"].sel(output=[f"{b}.{state}" for b in ends["body"].values])
            expected = (above - below).T / 2e-6
            assert found.to_numpy() == pytest.approx(expected, abs=1e-5 * np.abs(expected).max())


@SOLVERS
def test_a_root_whose_argument_does_not_respond_at_first(solver):
    tables = {
        "t_end": 1.0,
        "parameters": {"a": 1},
        "initial": {"mode": "only", "state": {"x": 1, "y": 0}},
        "modes": {"only": {"flow": {"x": "a", "y": "sqrt(x)"}}},
    }
    study = stickslip.sensitivity(from_tables(tables), ranges=False, solver=solver)
    assert study["gradient"].sel(output="y").item() == exactly(2**0.5 - 2 / 3 * (2**1.5 - 1))


@SOLVERS
def test_the_final_state_follows_the_moment_of_rest(solver):
    stop = {"name": "stop", "guard": "v", "direction": -1, "to": "rest"}
    tables = {
        "parameters": {"a": 2},
        "initial": {"mode": "slow", "state": {"v": 1, "clock": 0}},
        "modes": {
            "slow": {"flow": {"v": "-a", "clock": "1"}, "transitions": [stop]},
            "rest": {"flow": {"clock": "1"}, "ending": "stopped"},
        },
    }
    study = stickslip.sensitivity(from_tables(tables), ranges=False, solver=solver)
    assert study["gradient"].sel(output=["t", "clock"]).to_numpy().ravel() == exactly([-0.25] * 2)


def test_the_default_parameters_are_the_friction_coefficients():
    study = stickslip.sensitivity(STUN, solver="event", ranges=False)
    assert set(study["parameter"].to_numpy()) == {
        *("mu_slide", "mu_roll", "mu_spin", "mu_ball", "mu_cushion")
    }


@pytest.mark.parametrize(
    ("expression", "slope"),
    [
        ("abs(height - 2) + max(height, 0.5)^2 + floor(2.5*height) + Mod(3*height, 2)", 4),
        ("height if g > 5 else 0", 1),
        ("abs(g - 9.81) + hypot(e - 0.8, 0)", 0),
        ("abs(height - 1)", np.nan),
        ("min(height, 1)", np.nan),
        ("floor(height)", np.nan),
        ("hypot(height - 1, e - 0.8)", np.nan),
        ("sqrt(height - 1)", np.nan),
        ("1 if height > 1 else 0", np.nan),
    ],
)
def test_an_output_has_no_derivative_at_its_own_corners(expression, slope):
    study = stickslip.sensitivity(BALL, "height", outputs=expression, ranges=False, solver="event")
    assert study["gradient"][0, 0].item() == pytest.approx(slope, nan_ok=True)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"wrt": "hieght"}, "Did you mean height"),
        ({"wrt": []}, "--wrt"),
        ({"method": "sobel"}, "Did you mean sobol"),
        ({"samples": 8}, "--method"),
        ({"times": [4]}, "outside the run"),
        ({"times": 1, "method": "morris"}, "t_end"),
        ({"outputs": "yy"}, "yy is not defined"),
        ({"method": "morris", "vary": {"e": "normal:0.8:0.01"}}, "low:high"),
        ({"method": "sobol", "samples": 10**8}, "fewer samples"),
    ],
)
def test_refusals(options, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        stickslip.sensitivity(BALL, **options)


@SOLVERS
def test_errors_that_an_unstable_motion_magnifies_are_not_taken_for_corners(solver):
    study = stickslip.sensitivity(stickslip.load("tumbling"), ranges=False, solver=solver)
    assert not any(study["note"].to_numpy())
    assert study["gradient"].sel(output="box.w1", parameter="drag_linear").item() == 0


def test_a_derivative_that_a_loose_tolerance_spoils_is_named():
    """x stays 0 and is exact, so only its derivative, sin(t)/2 - t cos(t)/2, can be off."""
    flow = {"x": "v", "v": "-x + a*sin(t)"}
    made = stickslip.from_equations(flow, {"x": 0, "v": 0}, parameters={"a": 0.0}, t_end=30)
    options = {"wrt": "a", "ranges": False, "solver": "rk23"}
    loose = stickslip.sensitivity(made, rtol=0.03, atol=0.03, **options)
    assert f"but {np.sin(30) / 2 - 15 * np.cos(30):.4g} at rtol = 1e-09" in loose.attrs["warnings"]
    assert not stickslip.sensitivity(made, rtol=1e-7, **options).attrs["warnings"]


def test_a_decayed_state_has_the_linear_range_of_its_own_size():
    """exp(-30 d) - 1 is within 10% of -30 d for d from -0.00626 to 0.00715."""
    decay = stickslip.from_equations({"y": "-k*y"}, {"y": 1}, parameters={"k": 1}, t_end=30)
    ranges = stickslip.sensitivity(decay, outputs={"end": "y"})["linear_range"]
    for output in ("y", "end"):
        shares = (ranges.sel(output=output).values[0] - 1) / [-0.00626, 0.00715]
        assert ((shares > 1 / 1.1) & (shares <= 1)).all()


def test_a_small_rise_above_a_large_offset_keeps_its_derivatives_and_range():
    flow, values = {"T": "-k*(T - 300) + p"}, {"k": 1, "p": 1e-6}
    warm = stickslip.from_equations(flow, {"T": 300}, parameters=values, t_end=5)
    rise = stickslip.sensitivity(warm, outputs={"rise": "max(T) - 300"}).dataset.sel(output="rise")
    expected = [1e-6 * (6 * np.exp(-5) - 1), 1 - np.exp(-5)]
    assert rise["gradient"].values == pytest.approx(expected, rel=1e-6)
    assert rise["linear_range"].sel(parameter="p").values.tolist() == [0, 2e-6]
