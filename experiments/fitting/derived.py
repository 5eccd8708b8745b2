"""Expressions of the calibrated parameters, such as ``a - b``, with their intervals."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from ...core.errors import ScenarioError
from ...core.expressions import parse
from ...core.model import TIME, Expr
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.signals import chain_rule, meanings
from .calibration import Calibration


def read_derived(scenario: Scenario, text: str) -> Expr:
    """An expression of the parameters, and of definitions that hold nothing else."""
    names = dict.fromkeys((*scenario.declared, *scenario.state_keys)) | meanings(scenario)
    expr = parse(text, names, place="derive")
    for name in sorted({symbol.name for symbol in expr.free_symbols} - {*scenario.declared}):
        what = "time" if name == TIME.name else name
        raise ScenarioError(f"derive = {text!r} depends on {what}; use only parameters.")
    if expr.is_number:
        raise ScenarioError(f"derive = {text!r} is a number; give an expression of parameters.")
    return expr


def derived_group(
    scenario: Scenario, calibration: Calibration, expressions: Mapping[str, Expr]
) -> xr.Dataset:
    """Each value, with the interval that its linearisation gives."""
    names = list(calibration.values)

    def jet(name: str) -> Floats:
        return np.array([scenario.parameters[name], *(name == other for other in names)])

    jets = [chain_rule(expr, jet) for expr in expressions.values()]
    value = np.array([own[0] for own in jets])
    reach = np.array([calibration.uncertainty.reach(own[1:]) for own in jets])
    columns = {"value": value, "low": value - reach, "high": value + reach}
    variables = {name: ("expression", column) for name, column in columns.items()}
    return xr.Dataset(variables, {"expression": list(expressions)})
