"""What a newcomer tries first is refused with its cure."""

import pytest

from stickslip import ScenarioError, from_equations
from stickslip.experiments.loading import from_tables


def test_a_function_as_for_solve_ivp_is_refused_with_an_example():
    with pytest.raises(ScenarioError, match=r"equations is a Python function.* such as"):
        from_equations(lambda t, y: -y, {"y": 1}, t_end=1)


def test_initial_values_need_names():
    with pytest.raises(ScenarioError, match=r"initial is \[1, 0\]; give each state by name"):
        from_equations({"x": "v", "v": "-x"}, [1, 0], t_end=1)


def test_a_missing_direction_is_told_its_choices():
    modes = {"fall": {"flow": {"y": "-1"}, "transitions": [{"guard": "y"}]}}
    with pytest.raises(ScenarioError, match=r"\[0\].direction is missing; give 1 \(rising\)"):
        from_tables({"t_end": 1, "initial": {"state": {"y": 1}}, "modes": modes})
