"""The event-based solver on smooth flows, against closed forms."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy import special

from stickslip import SolverError, from_equations, load, sensitivity, simulate, simulate_many
from stickslip.solvers.runtime import world
from stickslip.solvers.runtime.system import system_of

t = sympy.Symbol("t")


def final(flow, initial, t_end, solver="event", **more):
    scenario = from_equations(flow, initial=initial, t_end=t_end, **more)
    return simulate(scenario, solver=solver).summary()["state"]


def test_a_flow_that_is_compiled_again_for_speed_gives_the_same_bits():
    flow = {"x": "u", "y": "v", "u": "sin(y) - x/sqrt(1 + x^2)", "v": "cos(t) - y^3/(2 + x^2)^0.3"}
    scenario = from_equations(flow, {"x": 1, "y": 0, "u": 0, "v": 0}, t_end=500)
    first, second = (simulate(scenario, solver="event").motion for _ in range(2))
    assert first.steps > world.BUSY
    assert system_of(scenario).program.mode_table.jets.any()
    assert np.array_equal(first.pieces.coefficients, second.pieces.coefficients)


def test_every_function_has_the_right_series():
    u = t / 3 + sympy.Rational(1, 10)
    names = "exp log sin cos tan asin acos atan sinh cosh tanh asinh atanh erf sqrt sec cot"
    exact = [getattr(sympy, name)(u) for name in names.split()]
    exact += [sympy.acosh(u + 2), sympy.atan2(u, 1 - u), u**-2.5, 2**u, u**u, 1 / (1 + u**2)]
    flow = {f"y{i}": each for i, each in enumerate(exact)}
    found = final(flow, dict.fromkeys(flow, 0), 2)
    for name, rate in flow.items():
        integral = mpmath.quad(sympy.lambdify(t, rate, "mpmath"), [0, 0.5, 2])
        assert found[name] == pytest.approx(float(integral), rel=1e-13), rate


@pytest.mark.parametrize(
    ("rate", "exact"),
    [
        ("t^30", 2**31 / 31),
        ("cos(t) + t^30", math.sin(2) + 2**31 / 31),
        ("1 + (t/2)^60", 2 + 2 / 61),
        ("cos(t^4)", float(mpmath.quad(lambda s: mpmath.cos(s**4), [0, 1, 1.5, 2]))),
        ("t^1.5", 2**2.5 / 2.5),
        ("sqrt(t)", 2**1.5 / 1.5),
        ("exp(-((t - 1)/0.01)^2)", 0.01 * math.sqrt(math.pi)),
        ("atan2(sin(2*t), cos(2*t))", math.pi**2 / 4 + ((4 - 2 * math.pi) ** 2 - math.pi**2) / 4),
    ],
)
def test_terms_that_the_first_series_cannot_show(rate, exact):
    assert final({"x": rate}, {"x": 0}, 2)["x"] == pytest.approx(exact, rel=1e-10)


def test_a_release_from_the_horizontal_has_gaps_in_its_series():
    scenario = load("double-pendulum")
    ours = simulate(scenario, solver="event").at([0.5, 3])
    theirs = simulate(scenario, solver="dop853", rtol=1e-12, atol=1e-13).at([0.5, 3])
    np.testing.assert_allclose(ours.to_dataarray(), theirs.to_dataarray(), atol=1e-9)


@pytest.mark.parametrize("rtol", [1e-5, 1e-9, 1e-13])
def test_the_error_follows_the_tolerance_between_steps_too(rtol):
    scenario = from_equations(
        {"a": "b*c", "b": "-a*c", "c": "-a*b/2"}, initial={"a": 0, "b": 1, "c": 1}, t_end=20
    )
    times = np.linspace(0, 20, 97)
    found = simulate(scenario, solver="event", rtol=rtol, atol=rtol).at(times)
    assert abs(found.a - special.ellipj(times, 0.5)[0]).max() < 20 * rtol


def test_a_polynomial_flow_takes_one_step():
    scenario = from_equations({"x": "v", "v": "t"}, initial={"x": 0, "v": 1}, t_end=6)
    summary = simulate(scenario, solver="event").summary()
    assert summary["state"] == {"x": 42, "v": 19}
    assert summary["steps"] <= 1


@pytest.mark.parametrize("scale", [1e-18, 1e15])
@pytest.mark.parametrize("solver", ["event", "dop853", "lsoda"])
def test_any_scale_of_time(scale, solver):
    flow, initial = {"x": "y/s", "y": "-x/s"}, {"x": 0, "y": 1}
    found = final(flow, initial, 5 * scale, solver, parameters={"s": scale})
    assert found["x"] == pytest.approx(math.sin(5), abs=1e-7)


def test_a_stiff_problem_goes_on_implicitly():
    flow = {"x": "-1e9*(x - cos(t))"}
    exact = math.cos(10) + 1e-9 * math.sin(10)
    assert final(flow, {"x": 1}, 10)["x"] == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize("solver", ["event", "rk45", "radau", "bdf", "lsoda", "rk4"])
@pytest.mark.parametrize(("rate", "end"), [("x^2", 1), ("sqrt(1 - t)", 1), ("log(-x)", 0)])
def test_a_flow_that_stops_being_finite_fails_with_the_run_so_far(solver, rate, end):
    with pytest.raises(SolverError) as caught:
        final({"x": rate}, {"x": 1}, 3, solver)
    summary = caught.value.run.summary()
    assert summary["status"] == "failed"
    assert summary["t"] == pytest.approx(end, abs=0.01)


@pytest.mark.parametrize("stiffness", [1e2, 1e6])
def test_a_bounce_on_hertzs_spring_keeps_its_speed_and_its_derivative(stiffness):
    flow = {"x": "v", "v": f"-{stiffness}*Max(x, 0)^1.5"}
    scenario = from_equations(flow, {"x": -0.5, "v": 1}, t_end=3)
    runs = simulate_many(scenario, {"v": [1.0]}, wrt=["v"], check=False)
    assert runs.v.item() == pytest.approx(-1, abs=1e-12)
    assert runs.gradient.sel(output="v").item() == pytest.approx(-1, abs=1e-11)


@pytest.mark.parametrize(("power", "width"), [(26, 1e-4), (30, 1e-2)])
def test_rk45_finds_a_pulse_of_a_higher_power_than_a_series_has(power, width):
    scenario = from_equations({"v": f"exp(-((t - 97)/{width})^{power})"}, {"v": 0}, t_end=100)
    state = simulate(scenario, solver="rk45", check=False).summary()["state"]
    assert state["v"] == pytest.approx(2 * width * math.gamma(1 + 1 / power))


@pytest.mark.parametrize("speed", [0.7, 1.0, 1.3])
def test_hertzs_time_of_contact_has_its_derivative(speed):
    flow = {"x": "v", "v": "-100*Max(x, 0)^1.5"}
    scenario = from_equations(flow, {"x": -0.3, "v": speed}, t_end=1.2)
    study = sensitivity(scenario, ["v"], outputs={"tc": "integral(1 if x>0 else 0)"}, ranges=False)
    time = 2.943275184325 * (1.25 / 100) ** 0.4 * speed**-0.2
    assert study["gradient"].sel(output="tc").item() == pytest.approx(-time / (5 * speed))
