"""Steep changes, which may come a little early or late."""

import math
import warnings

import numpy as np
import pytest

import stickslip
from stickslip import StickslipWarning, from_equations
from stickslip.core.settings import Settings
from stickslip.experiments.checking import second
from stickslip.experiments.checking.steep import delay_at


def relaxing(t_end, mu=1e6):
    return from_equations({"x": "v", "v": f"{mu}*(1 - x^2)*v - x"}, {"x": 2, "v": 0}, t_end=t_end)


def test_a_spike_that_comes_a_little_late_leaves_the_end_its_digits():
    pull = {"u": "-x/(x^2 + y^2)^1.5", "w": "-y/(x^2 + y^2)^1.5"}
    start = {"x": 1, "y": 0, "u": 0, "w": 1e-3}
    period = 2 * np.pi / (2 - 1e-6) ** 1.5
    comet = from_equations({"x": "u", "y": "w", **pull}, start, t_end=4 * period)
    with warnings.catch_warnings(action="ignore", category=StickslipWarning):
        end = stickslip.simulate(comet, solver="event").summary()
    assert max(abs(end["state"]["u"]), end["error"]["u"]) < 1e-5


def test_a_pulse_with_a_flat_top():
    pushed = from_equations({"v": "exp(-((t - 50)/0.1)^8)"}, {"v": 0}, t_end=100)
    end = stickslip.simulate(pushed, solver="event").summary()
    assert end["state"]["v"] == pytest.approx(0.2 * math.gamma(9 / 8), rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_a_stiff_bounce_keeps_its_energy():
    flow = {"x": "v", "v": "-9.81 + 1e10*Max(-x, 0)^1.5"}
    end = stickslip.simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=10)).summary()["state"]
    assert end["v"] ** 2 / 2 + 9.81 * end["x"] == pytest.approx(9.81)


def test_the_digits_lost_in_a_stiff_impact_are_not_put_down_to_chaos():
    flow = {"x": "v", "v": "-9.81 + 1e20*Max(-x, 0)^1.5"}
    with pytest.warns(
        StickslipWarning, match="digits of v are right near .* There it changes steeply"
    ):
        stickslip.simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=10))


def test_a_steep_change_that_comes_a_little_late_does_not_end_trust():
    """Between its jumps van der Pol's oscillator has t/mu = log(x/2) + (4 - x^2)/2."""
    end = stickslip.simulate(relaxing(1e6), solver="event").summary()
    assert end["trusted_until"] == 1e6
    assert not end["warnings"]
    x, jump = -end["state"]["x"], 1.5 - math.log(2)
    assert jump + math.log(x / 2) + (4 - x**2) / 2 == pytest.approx(1, rel=1e-6)
    with pytest.warns(StickslipWarning, match="steep change of . near t = 8.06853e.06 comes"):
        assert stickslip.simulate(relaxing(1e7, mu=1e7)).summary()["trusted_until"] == 1e7


def test_the_delay_that_is_named_is_measured_within_the_change():
    """A flame ignites near t = 1e12 in about a unit of time, and doubles there are 1e-4 apart."""
    flame = from_equations({"y": "y^2 - y^3"}, {"y": 1e-12}, t_end=2e12)
    with pytest.warns(StickslipWarning, match="about .e-0[345] early or late"):
        stickslip.simulate(flame)


def test_a_spike_of_another_height_is_no_delay():
    def spike(height):
        flow = {"x": f"{height}*(1 - 2*((t - 1)/1e-8)^2)*exp(-((t - 1)/1e-8)^2)"}
        return second.Problem(from_equations(flow, {"x": 0}, t_end=2)).solved(
            Settings(solver="event")
        )

    own, other = spike(1.0).motion, spike(0.9).motion
    assert np.isnan(delay_at(1 + 7e-9, own, other, np.array([4e-9])))
    assert abs(delay_at(1 + 3e-9, own, own, np.array([4e-9]))) < 1e-10


def test_a_damped_hertz_bounce():
    flow = {"x": "v", "v": "-9.81 + 1e6*Max(-x, 0)^1.5*(1 - 0.1*v)"}
    run = stickslip.simulate(from_equations(flow, {"x": 1, "v": 0}, t_end=10), solver="event")
    assert run.summary()["state"]["v"] == pytest.approx(0.10462, abs=1e-4)  # SciPy's DOP853


def test_the_error_of_a_state_without_a_right_digit_is_no_delay():
    """Each step spans two periods of the forcing, and takes it for a constant."""
    forced = from_equations({"x": "cos(200*pi*t) - x"}, {"x": 0}, t_end=1)
    with pytest.warns(StickslipWarning, match="not to be trusted"):
        assert stickslip.simulate(forced, solver="rk4", step=0.02).summary()["trusted_until"] < 0.02
