"""A warning names the true cause and size of an error, and goes wherever its result goes."""

import re
from dataclasses import replace

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, Transition, from_equations

from .common import LORENZ, quiet

pytestmark = pytest.mark.filterwarnings("ignore::stickslip.StickslipWarning")

AT_REST = from_equations({"x": "v", "v": "-x"}, {"x": 0, "v": 0}, t_end=20)


def warnings_of(scenario, **settings):
    return "\n".join(stickslip.simulate(scenario, **settings).summary()["warnings"])


@pytest.mark.parametrize(("solver", "coarse"), [("euler", True), ("rk4", False)])
def test_a_derivative_is_checked_where_the_run_itself_is_exact(solver, coarse):
    settings = {"solver": solver, "step": 0.05}
    study = stickslip.sensitivity(AT_REST, "x", ranges=False, **settings)
    assert ("but 0.4081 with the solver event" in study.attrs["warnings"]) == coarse
    batch = stickslip.simulate_many(AT_REST, {"x": [0.0]}, wrt="x", **settings)
    assert ("a derivative is not to be trusted" in batch.warning.item()) == coarse


def test_a_start_near_the_smallest_double_keeps_its_digits():
    gompertz = from_equations({"x": "-x*log(x)"}, {"x": 1e-300}, t_end=10)
    assert quiet(gompertz).summary()["state"]["x"] == pytest.approx(1e-300 ** np.exp(-10), 1e-9)


@pytest.mark.parametrize("t_end", [100, 200])
def test_chaos_is_no_lost_deviation(t_end):
    lorenz = replace(LORENZ, t_end=t_end).with_values(dict.fromkeys("xyz", 1.0))
    assert "as chaos does" in warnings_of(lorenz, solver="event")


def test_a_huge_state_beside_others_is_no_stiffness():
    flow = {"x": "v", "v": "-x^3", "n": "-n/1000"}
    scenario = from_equations(flow, {"x": 1, "v": 0, "n": 6e23}, t_end=150)
    assert "stiff" not in warnings_of(scenario, solver="rk45")


def test_the_reset_after_a_spike_does_not_count_as_its_delay():
    spike = Transition("spike", "v - 20", +1, reset={"v": -70})
    flow = {"v": "(2*exp((v + 50)/2) - v - 45)/10"}
    neuron = from_equations(flow, {"v": -70}, transitions=[spike], t_end=200)
    delays = re.findall(r"about (\S+) early or late", warnings_of(neuron))
    assert all(float(delay) < 1e-9 for delay in delays)


def test_an_export_repeats_the_warnings_that_its_file_cannot_hold(tmp_path):
    run = stickslip.simulate(LORENZ, solver="event")
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        stickslip.export(run, tmp_path / "run.csv")


@pytest.mark.parametrize("settings", [{"solver": "radau"}, {"solver": "rk4", "step": 1}])
def test_a_short_unstable_phase_shows_whatever_the_solver(settings):
    flow = {"p": "(1 if t < 45 else -50 if t < 45.9 else 0)*p*(1 - p)"}
    scenario = from_equations(flow, {"p": 0.5}, t_end=1000)
    assert "too small for doubles" in warnings_of(scenario, **settings)


def test_spikes_are_no_stiffness():
    spike = Transition("spike", "v - 30", +1, reset={"v": 0})
    neuron = from_equations({"v": "exp(v)"}, {"v": 0}, transitions=[spike], t_end=5.5)
    assert "stiff" not in warnings_of(neuron, solver="rk45")


def test_lsoda_follows_a_pulse_whose_tail_underflows():
    pulse = from_equations({"c": "exp(-((t - 500)/0.1)^2)"}, {"c": 0}, t_end=1000)
    assert quiet(pulse, solver="lsoda").summary()["state"]["c"] == pytest.approx(np.pi**0.5 / 10)


def test_a_fourier_coefficient_of_zero_is_no_doubt():
    swing = replace(AT_REST, t_end=20 * np.pi)
    runs = stickslip.sweep(swing, {"x": [1]}, outputs="c=integral(x*cos(2*t))", workers=1)["runs"]
    assert abs(runs.c.item()) < 1e-12
    assert not runs.warning.item()


@pytest.mark.parametrize(
    ("rate", "start", "end"),
    [
        ("1/a", 1e-20, 2**0.5),
        ("1/a", 1e-100, 2**0.5),
        ("a^-7", 1e-5, 8**0.125),
        ("1/sqrt(t + 1e-60)", 0, 2),
    ],
)
def test_a_start_beside_a_pole_of_the_rate_is_followed(rate, start, end):
    run = quiet(from_equations({"a": rate}, {"a": start}, t_end=1), solver="event")
    assert run.summary()["state"]["a"] == pytest.approx(end, rel=1e-12)


@pytest.mark.parametrize(("rate", "right"), [("1/a^2", 2e30**0.5), ("1/(t + 1e-60)", np.log(1e60))])
def test_steps_that_no_series_follows_are_not_shared_by_both_solutions(rate, right):
    scenario = from_equations({"a": "v", "v": rate}, {"a": 1e-30, "v": 0}, t_end=1)
    end = stickslip.simulate(scenario, solver="event").summary()
    assert end["state"]["v"] == pytest.approx(right) or end["trusted_until"] < 1


def test_a_variance_that_cancels_is_a_doubt():
    swing = from_equations({"x": "v", "v": "1e4 - x"}, {"x": 1e4, "v": 0}, t_end=2 * np.pi)
    study = stickslip.sweep(swing, {"v": [1e-3]}, outputs="s=sqrt(mean(x^2) - mean(x)^2)")
    assert study["runs"].warning.item().startswith("the output s is")


def test_an_output_that_an_error_leaves_without_a_value_is_a_doubt():
    decay = from_equations({"y": "-k*y"}, {"y": 1}, parameters={"k": 1}, t_end=100)
    study = stickslip.sweep(decay, {"k": [0.4, 0.5, 0.6]}, outputs="a=log(y)", solver="lsoda")
    assert all(text.startswith("the output a is") for text in study["runs"].warning.values)


def test_a_derivative_that_is_grown_rounding_error_is_no_effect():
    """y(T) = 2 for every k."""
    flow, span = {"y": "k*t*(y - 1)"}, {"t_start": -6.8, "t_end": 6.8}
    returning = replace(from_equations(flow, {"y": 2}, parameters={"k": 1}, t_end=1), **span)
    study = stickslip.sensitivity(returning, "k", ranges=False).sel(output="y")
    assert abs(study["gradient"].item()) < study["resolution"].item() < 1e-2


def test_an_unstable_rest_at_zero_has_its_vast_derivative():
    upright = from_equations({"x": "v", "v": "sin(x)"}, {"x": 0, "v": 0}, t_end=25)
    study = stickslip.sensitivity(upright, "x", ranges=False)
    assert study["gradient"].sel(output="x").item() == pytest.approx(np.cosh(25))


@pytest.mark.parametrize("settings", [{"solver": "lsoda"}, {"solver": "rk4", "step": 0.05}])
def test_a_solvers_error_in_a_conserved_amplitude_is_not_ranked(settings):
    pendulum = from_equations(
        {"q": "w", "w": "-g*sin(q)"}, {"q": 1, "w": 0}, parameters={"g": 9.81}, t_end=1.5
    )
    study = stickslip.sensitivity(pendulum, outputs="a=min(q)", ranges=False, **settings)
    assert "Every derivative by g is zero" in stickslip.findings(study)[0]


def test_a_derivative_that_is_missing_has_a_note():
    spring = from_equations(
        {"x": "v", "v": "-4*x/m"}, {"x": 0.5, "v": 0}, parameters={"m": 1}, t_end=10
    )
    study = stickslip.sensitivity(
        spring, outputs="E=max(m*v^2 + 4*x^2)", solver="rk45", ranges=False
    )
    assert abs(study["gradient"].sel(output="E").item()) < 1e-6 or study["note"].item()


@pytest.mark.parametrize("solver", ["event", "dop853"])
@pytest.mark.parametrize("force", ["12/x^13", "24*(2/x^13 - 1/x^7)"])
@pytest.mark.parametrize("distance", [100, 1e3, 1e4])
def test_a_particle_from_afar_rebounds_from_a_steep_core(distance, force, solver):
    head_on = from_equations({"x": "v", "v": force}, {"x": distance, "v": -1}, t_end=2 * distance)
    assert stickslip.simulate(head_on, solver=solver).summary()["state"]["v"] == pytest.approx(
        1, 1e-5
    )


def test_a_warning_names_every_output_whose_derivative_is_inexact():
    outputs = {"slight": "x + 1e-3*v", "gross": "v"}
    study = stickslip.sensitivity(
        AT_REST, "x", outputs=outputs, solver="euler", step=0.05, ranges=False
    )
    assert all(name in study.attrs["warnings"] for name in outputs)


@pytest.mark.parametrize("power", [6, 8])
def test_a_flat_topped_rational_pulse_is_not_stepped_over(power):
    pulse = from_equations({"x": f"1/(1 + ((t - 37)/0.01)^{power})"}, {"x": 1}, t_end=100)
    area = 0.02 * np.pi / power / np.sin(np.pi / power)
    assert quiet(pulse, solver="event").summary()["state"]["x"] == pytest.approx(1 + area, 1e-12)


@pytest.mark.parametrize("solver", ["event", "rk45"])
def test_a_mean_that_cancels_over_whole_periods_has_no_share_in_a_ranking(solver):
    flow, values = {"i": "(325*sin(100*pi*t) - R*i)/L"}, {"R": 10, "L": 0.01}
    circuit = from_equations(flow, {"i": 0}, parameters=values, t_end=0.2)
    study = stickslip.sensitivity(
        circuit, outputs=["rms(i)", "mean(i)"], after=0.1, ranges=False, solver=solver
    )
    assert f"R with {100 / (100 + np.pi**2):.0%}" in stickslip.findings(study)[0]
    assert not study.attrs["warnings"]


def test_crossings_that_die_away_are_no_change_of_a_runs_ending():
    flow, rise = {"x": "v", "v": "9*(1 - x) - 6*z*v"}, Transition("rise", "x - 1", +1)
    response = from_equations(
        flow, {"x": 0, "v": 0}, parameters={"z": 0.2}, transitions=[rise], t_end=60
    )
    study = stickslip.sensitivity(response, outputs="first(rise)", ranges=False, solver="rk45")
    assert "ends as finished" not in study["note"].item()
