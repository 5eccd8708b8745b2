"""Whether a run has read a measured curve beyond its last point, where no one said what holds."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np
import sympy
from numpy.typing import NDArray

from ...audit.balls import UNKNOWN, Ball, program
from ...core.curve import Curve, Samples
from ...core.model import TIME, Expr, Kind, Model
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.scene import Sampler
from ...storage.estimate import ROUNDING
from .difference import GOLDEN

Call = tuple[Kind, str | None, Curve, Expr]
"""A kind, the mode that calls a curve or None for any, the call, and the condition for it."""


def run_out(scenario: Scenario, motion: Motion) -> list[str]:
    """A sentence for each curve without `beyond` whose ends the motion passes.

    A step ends at every point of a curve, so one look within each step misses nothing.
    """
    calls = open_calls(scenario.model) if scenario.curves else ()
    if not calls or not may_run_out(scenario, {}):
        return []
    if motion.samples is not None:
        starts = elapsed = motion.samples
    else:
        starts = np.unique(np.append(np.abs(motion.pieces.start), abs(motion.duration)))
        starts = scenario.sense * starts
        elapsed = starts[:-1] + GOLDEN * np.diff(starts)
    sampler = Sampler(scenario, motion, motion.t_start + elapsed)
    modes = motion.modes_at(sampler.times) if any(call[1] for call in calls) else None
    found = dict[str, str]()
    for kind, mode, call, condition in calls:
        curve, _, argument = call.args
        bodies = np.flatnonzero([body.kind is kind for body in scenario.bodies])
        if not len(bodies):
            continue
        x = sampler.evaluate(argument, bodies)
        used = np.ones((len(elapsed), len(bodies)), dtype=bool)
        if modes is not None and mode is not None:
            used &= modes[:, bodies] == mode
        used &= sampler.evaluate(condition, bodies) != 0
        for step in np.flatnonzero((used & _is_beyond(curve, x)).any(1))[:1]:
            reader = f"from t = {motion.t_start + starts[step]:.6g} the run"
            found.setdefault(curve.name, _sentence(curve, reader))
    return list(found.values())


def steady_beyond(scenario: Scenario, mode: str, values: Mapping[str, Floats]) -> dict[str, str]:
    """By curve, the like for a lone body's steady states, which have these states and `values`."""
    known, found = {TIME.name: scenario.t_start, **scenario.parameters, **values}, {}
    for kind, shown, call, condition in open_calls(scenario.model) if scenario.curves else ():
        curve, _, argument = call.args
        if shown in (None, kind.modes[mode].shown_as or mode):
            with np.errstate(all="ignore"):
                x, used = program([argument, condition])(known, plain=True)
            if np.any((used != 0) & _is_beyond(curve, x)):
                found[curve.name] = _sentence(curve, "a steady state")
    return found


def _is_beyond(curve: Samples, x: Floats) -> NDArray[np.bool_]:
    low, high = curve.x[[0, -1]]
    slack = ROUNDING * max(abs(low), abs(high))
    return np.asarray((x < low - slack) | (x > high + slack))


def _sentence(curve: Samples, reader: str) -> str:
    return (
        f"the curve {curve.name} has points from {curve.x[0]:g} to {curve.x[-1]:g}, and {reader} "
        'reads it beyond them, where its end value was held. Give the curve beyond = "hold", '
        '"zero" or "repeat".'
    )


def may_run_out(scenario: Scenario, values: Mapping[str, Floats]) -> bool:
    """False if the span and the parameters alone keep these runs within their curves."""
    calls = open_calls(scenario.model) if scenario.curves else ()
    if not calls or scenario.t_end is None:
        return bool(calls)
    known = {name: Ball(values.get(name, x)) for name, x in scenario.parameters.items()}
    known[TIME.name] = Ball.between(*sorted((scenario.t_start, scenario.t_end)))
    for _, _, call, _ in calls:
        curve, _, argument = call.args
        formula, (low, high) = program([argument]), curve.x[[0, -1]]
        (x,) = formula({name: known.get(name, UNKNOWN) for name in formula.names})
        slack = ROUNDING * max(abs(low), abs(high))
        if not np.all((x.low >= low - slack) & (x.high <= high + slack)):
            return True
    return False


@lru_cache(maxsize=16)
def open_calls(model: Model) -> tuple[Call, ...]:
    """Where flows, guards and contacts call a curve without `beyond`, on what a motion records."""
    places: list[tuple[Kind, str | None, Expr]] = []
    for kind in model.kinds:
        for name, mode in kind.modes.items():
            shown = (mode.shown_as or name) if len(kind.modes) > 1 else None
            own = (*mode.flow.values(), *(transition.guard for transition in mode.transitions))
            places += [(kind, shown, expression) for expression in own]
    for contact in model.contacts:
        parts = (part for f in contact.frictions for part in (f.kinetic, f.static, *f.slip))
        places += [(contact.kinds[0], None, e) for e in (contact.gap, contact.load, *parts)]
    parameters = {TIME, *(parameter.symbol for parameter in model.parameters)}
    calls = (
        (kind, mode, call, sympy.Piecewise((1, condition), (0, True)))
        for kind, mode, expression in places
        if isinstance(expression, sympy.Basic) and expression.has(Curve)
        for call, condition in _calls(expression, sympy.true)
        if call.args[0].beyond is None
        and call.free_symbols | condition.free_symbols <= {*parameters, *kind.states}
    )
    return tuple(dict.fromkeys(calls))


def _calls(expression: Expr, condition: Expr) -> Iterator[tuple[Curve, Expr]]:
    """Each call of a curve, with the condition under which the choices around it lead to it."""
    if isinstance(expression, Curve):
        yield expression, condition
    if isinstance(expression, sympy.Piecewise):
        for value, case in expression.args:
            yield from _calls(case, condition)
            yield from _calls(value, condition & case)
            condition &= ~case
    else:
        for part in expression.args:
            yield from _calls(part, condition)
