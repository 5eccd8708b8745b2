"""pint's quantities among the arguments of functions."""

import numpy as np
import pint
import pytest

from stickslip import ScenarioError, fit, from_equations, from_function, simulate
from stickslip.core.units import converted

u = pint.get_application_registry()


def drift(t, y, speed, more):
    return [speed + more["gusts"][1]]


@pytest.mark.parametrize("y0", [[10] * u.cm, [10 * u.cm]])
def test_from_function_converts_to_si_and_declares_the_units(y0):
    args = (36 * u.kph, {"gusts": [0, 50] * u("cm/s")})
    scenario = from_function(drift, (0, 500 * u.ms), y0, args=args)
    assert scenario.parameters == pytest.approx({"speed": 10, "gusts_0": 0, "gusts_1": 0.5})
    assert [*map(scenario.unit, ("t", "y0", "gusts_1"))] == ["s", "m", "m/s"]
    run = simulate(scenario, solver="rk4", step=100 * u.ms)
    assert run.trajectory.y0[-1] == pytest.approx(0.1 + 10.5 * 0.5)
    assert scenario.with_settings(step=100 * u.ms).settings.step == pytest.approx(0.1)


def test_a_span_must_be_a_time():
    with pytest.raises(ScenarioError, match="t_span"):
        from_function(lambda t, y: [1], [0, 5] * u.cm, [0])


def test_curves_are_converted_only_for_a_model_in_si():
    given = {"curves": {"c": ([0, 1000] * u.ms, [0, 2] * u.mm)}, "t_end": 1}
    curve = from_equations({"x": "c(t)"}, {"x": 0}, **given).curves["c"]
    assert [*curve.x, *curve.y] == pytest.approx([0, 1, 0, 0.002])
    with pytest.raises(ScenarioError, match="SI"):
        from_equations({"x": "c(t)"}, {"x": 0}, units={"x": "mm"}, **given)


@pytest.mark.parametrize("between", [[5000, 6000] * u.ms, (5000 * u.ms, 0.1 * u.min)])
def test_the_window_of_a_fit(between):
    scenario = from_function(lambda t, y, k: [k], [0, 1] * u.s, [0], args=(1,))
    dates = np.datetime64("2024-01-01T12:00:00") + np.arange(3)
    tracks = {"t": dates, "y0": [0, 1, 2]}
    with pytest.raises(ScenarioError, match="t = 5 and 6; the tracks run from 0 to 2"):
        fit(scenario, tracks, calibrate="k", between=between, from_first_sample=True)


@pytest.mark.parametrize(
    ("unit", "wanted", "size"),
    [("r/min", "rad/s", np.pi / 30), ("10^-3 m", "m", 1e-3), ("10⁻³ m", "mm", 1)],
)
def test_units_of_data_sheets(unit, wanted, size):
    assert converted(1, unit, wanted) == pytest.approx(size)


@pytest.mark.parametrize("unit", ["rpm", "turn / s", "cycle"])
def test_a_function_may_count_turns_or_radians(unit):
    with pytest.raises(ScenarioError, match=r"f is .* radians or whole turns"):
        from_function(lambda t, y, f: [f], (0, 1), [0], args=(u.Quantity(60, unit),))


def test_a_rate_is_told_why_it_is_no_angular_one():
    with pytest.raises(ScenarioError, match="radians or whole turns"):
        converted(20, "1/s", "rad/s")


def test_mils_are_a_length_only_where_one_is_wanted():
    assert converted(1000, "mils", "mm") == pytest.approx(25.4)
    with pytest.raises(ScenarioError, match="several sizes"):
        converted(1, "mils", "rad")
