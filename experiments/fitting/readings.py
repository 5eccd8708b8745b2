"""What an instrument would read along many runs: states, quantities and the contacts' forces."""

from collections.abc import Mapping, Sequence

import numpy as np
import sympy

from ...core.model import TIME, Expr
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.signals import Signals, chain_rule, meanings
from ...solvers.batch import solve_many
from ..measures.bodies import is_recorded


def readings(
    scenario: Scenario,
    values: Mapping[str, Floats],
    wrt: Sequence[str],
    times: Floats,
    names: Sequence[str],
) -> Floats:
    """By run, value and then each derivative, time and name; NaN where a run failed.

    `times` has a row for each run.
    """
    keys = scenario.state_keys
    if {*names} <= {*keys}:
        batch = solve_many(scenario, values, wrt=wrt, times=times, states=names)
        return batch.sampled.transpose(0, 2, 1, 3)
    if needs_whole_motions(scenario, names):
        return _from_whole_motions(scenario, values, wrt, times, names)
    exprs, used = _expressions(scenario, names)
    needed = [key for key in keys if key in used] or [keys[0]]
    states = readings(scenario, values, wrt, times, needed).swapaxes(0, 1)

    def jet(name: str) -> Floats:
        if name in needed:
            return states[..., needed.index(name)]
        own = np.zeros((len(states), len(times), times.shape[1] if name == TIME.name else 1))
        if name == TIME.name:
            own[0] = times
        else:
            own[0] = np.reshape(values.get(name, scenario.parameters[name]), (-1, 1))
            own[1:][np.array(wrt, dtype=str) == name] = 1
        return own

    found = np.zeros((*states.shape[:3], len(names)))
    for place, expr in enumerate(exprs):
        for row, part in enumerate(chain_rule(expr, jet)):
            found[row, ..., place] = part
    found[:, np.isnan(states[0, :, 0, 0])] = np.nan
    return found.swapaxes(0, 1)


def needs_whole_motions(scenario: Scenario, names: Sequence[str]) -> bool:
    """The forces and holding values that the solver finds are in a run's record alone."""
    known = {TIME.name, *scenario.state_keys, *scenario.declared}
    if {*names} <= known:
        return False
    held = (is_recorded(scenario, body, name) for body in scenario.bodies for name in names)
    return not _expressions(scenario, names)[1] <= known or any(held)


def _expressions(scenario: Scenario, names: Sequence[str]) -> tuple[list[Expr], set[str]]:
    """What the names stand for, and the names of the symbols in that."""
    named = meanings(scenario)
    exprs = [named.get(name, sympy.Symbol(name, real=True)) for name in names]
    return exprs, {symbol.name for expr in exprs for symbol in expr.free_symbols}


def _from_whole_motions(
    scenario: Scenario,
    values: Mapping[str, Floats],
    wrt: Sequence[str],
    times: Floats,
    names: Sequence[str],
) -> Floats:
    found = np.full((len(times), 1 + len(wrt), times.shape[1], len(names)), np.nan)

    def visit(run: int, own: Scenario, motion: Motion) -> None:
        signals = Signals(own, motion, times[run])
        found[run] = np.stack([signals.read(name) for name in names], axis=-1)

    solve_many(scenario, values, wrt=wrt, visit=visit)
    return found
