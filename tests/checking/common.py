"""The problems that several tests of the checks share."""

import warnings

import stickslip
from stickslip import StickslipWarning, Transition, from_equations

SPRING = from_equations({"x": "v", "v": "-x"}, {"x": 1, "v": 0}, t_end=20)
BALL = from_equations(
    {"y": "v", "v": "-2"},
    {"y": 1, "v": 0},
    transitions=[Transition("bounce", "y", -1, reset={"v": "-v"})],
    t_end=10.5,
)
LORENZ = from_equations(
    {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"},
    {"x": 1, "y": 1, "z": 1},
    t_end=60,
)
STIFF = from_equations({"x": "-1e6*(x - cos(t)) - sin(t)"}, {"x": 1}, t_end=20)


def quiet(scenario, **settings):
    with warnings.catch_warnings(action="error", category=StickslipWarning):
        return stickslip.simulate(scenario, **settings)


def beside_a_block(speed, swing):
    tables = {"t_end": 30, "coordinates": ["s", "x"], "lagrangian": "(s_dot^2 + x_dot^2 - x^2)/2"}
    tables |= {"contacts": {"pad": {"load": 1, "slip": "s_dot", "friction": 0.1}}}
    return stickslip.load(tables, {"s_dot": speed, "x": swing})
