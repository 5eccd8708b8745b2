"""Expressions of the calibrated parameters, such as ``a - b``, with their intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy
import xarray as xr

from ...core.errors import ScenarioError
from ...core.expressions import parse
from ...core.model import TIME, Expr
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.signals import chain_rule, meanings
from .calibration import Calibration


def read_derived(scenario: Scenario, text: str, free: Sequence[str] = ()) -> Expr:
    """An expression of the parameters, and of definitions that hold nothing else."""
    names = dict.fromkeys((*scenario.declared, *scenario.state_keys)) | meanings(scenario)
    expr = parse(text, names, place="derive")
    for name in sorted({symbol.name for symbol in expr.free_symbols} - {*scenario.declared}):
        what = "time" if name == TIME.name else name
        raise ScenarioError(f"derive = {text!r} depends on {what}; use only parameters.")
    for name in sorted({symbol.name for symbol in expr.free_symbols} & {*free}):
        raise ScenarioError(
            f"derive = {text!r} depends on {name}, which is free in each recording; calibrate it."
        )
    if expr.is_number:
        raise ScenarioError(f"derive = {text!r} is a number; give an expression of parameters.")
    return expr


def derived_group(
    scenario: Scenario, calibration: Calibration, expressions: Mapping[str, Expr]
) -> xr.Dataset:
    """Each value with its interval."""
    rows = np.array([_estimate(scenario, calibration, expr) for expr in expressions.values()])
    columns = zip(("value", "low", "high"), rows.T, strict=True)
    variables = {name: ("expression", column) for name, column in columns}
    return xr.Dataset(variables, {"expression": list(expressions)})


def _estimate(scenario: Scenario, calibration: Calibration, expr: Expr) -> tuple[float, ...]:
    """The interval is the linearisation's, widened to what `expr` takes between the same ends."""
    names, best = list(calibration.values), scenario.parameters

    def jet(name: str) -> Floats:
        return np.array([best[name], *(name == other for other in names)])

    value, *gradient = chain_rule(expr, jet)
    step = calibration.uncertainty.step(np.array(gradient))
    if step is None:
        return value, -np.inf, np.inf
    moves, line = dict(zip(names, step, strict=True)), np.linspace(-1, 1, 21)

    def along(part: Expr) -> Floats:
        return np.ravel(chain_rule(part, lambda n: best[n] + moves.get(n, 0) * line[None])[0])

    divisors = (power.base for power in expr.atoms(sympy.Pow) if power.exp.is_negative)
    if any(np.ptp(np.sign(along(own))) > 0 for own in divisors):
        return value, -np.inf, np.inf
    taken = np.append(along(expr), value + np.dot(gradient, step) * line)
    return value, np.fmin.reduce(taken), np.fmax.reduce(taken)
