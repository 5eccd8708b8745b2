"""Whether a run has read a measured curve beyond its last point, where no one said what holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from ...audit.balls import UNKNOWN, Ball, program
from ...core.curve import Curve, Samples
from ...core.model import TIME, Expr, Kind, Model
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario, state_key
from ...core.scene import Sampler
from ...storage.estimate import ROUNDING
from ..measures.bodies import BodySignals
from ..outputs import Output, measure
from .difference import GOLDEN

Call = tuple[Kind, str | None, Curve, Expr]
"""A kind, the mode that calls a curve or None for any, the call, and the condition for it."""


def run_out(scenario: Scenario, motion: Motion) -> list[str]:
    """A sentence for each curve without `beyond` that the run reads past its ends."""
    if not scenario.curves:
        return []
    found = _along(scenario, motion) | _at_events(scenario, motion) | _at_the_start(scenario)
    return list(found.values())


def outputs_beyond(
    outputs: Sequence[Output], after: float | None, scenario: Scenario, motion: Motion
) -> list[str]:
    """The like for outputs: at the end, and in their measures from the time `after`."""
    found, end = dict[str, str](), np.array([motion.t])
    for output in outputs if scenario.curves else ():
        times = motion.t_start + _steps(scenario, motion)[1]
        times = times[scenario.sense * (times - (motion.t_start if after is None else after)) >= 0]
        parts = [(each.of, np.append(times, end)) for each in output.measures]
        for part, at in [(output.expression, end), *parts]:
            signals = BodySignals(scenario, motion, at)
            for call, condition in _open_calls(part):
                curve, _, argument = call.args
                if (call.free_symbols | condition.free_symbols).isdisjoint(
                    each.symbol for each in output.measures
                ):
                    x, used = signals.total(argument)[0], signals.total(condition)[0]
                else:
                    own = (replace(output, expression=e) for e in (argument, condition))
                    x, used = measure([*own], scenario, motion, after)[:, 0]
                if np.any((used != 0) & _is_beyond(curve, x)):
                    found[curve.name] = _sentence(curve, f"the output {output.name}")
    return list(found.values())


def _steps(scenario: Scenario, motion: Motion) -> tuple[Floats, Floats]:
    """The start of each step and a time within it, both counted from the start of the run."""
    if motion.samples is not None:
        return motion.samples, motion.samples
    starts = np.unique(np.append(np.abs(motion.pieces.start), abs(motion.duration)))
    starts = scenario.sense * starts
    return starts, starts[:-1] + GOLDEN * np.diff(starts)


def _along(scenario: Scenario, motion: Motion) -> dict[str, str]:
    """By curve. A step ends at every point of one that moves anything, so one look each will do."""
    if not (calls := open_calls(scenario.model)) or not may_run_out(scenario, {}):
        return {}
    starts, elapsed = _steps(scenario, motion)
    starts, elapsed = (np.append(own[: len(elapsed)], motion.duration) for own in (starts, elapsed))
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
            # The curve of a mere quantity ends no step, so only the time of this look is known.
            passive = any(sympy.sympify(own).has(call) for own in kind.quantities.values())
            word, time = ("at", elapsed[step]) if passive else ("from", starts[step])
            reader = f"{word} t = {motion.t_start + time:.6g} the run"
            found.setdefault(curve.name, _sentence(curve, reader))
    return found


def _at_events(scenario: Scenario, motion: Motion) -> dict[str, str]:
    """By curve, where a reset or a restitution reads it at the states just before its event."""
    log, found = motion.log, dict[str, str]()
    for kind, name, call, condition in _event_calls(scenario.model):
        own = np.array([body.kind is kind for body in scenario.bodies])[log.bodies[:, 0]]
        own &= np.array([label == name for label in motion.labels])[log.label]
        if not own.any():
            continue
        curve, times = call.args[0], motion.t_start + log.time[own]
        states = {state.name: log.before[own, 0, i] for i, state in enumerate(kind.states)}
        known = {**scenario.parameters, **states, TIME.name: times}
        for time in times[np.broadcast_to(_reads_beyond(call, condition, known), times.shape)][:1]:
            found.setdefault(curve.name, _sentence(curve, f"at t = {time:.6g} the event {name}"))
    return found


def _at_the_start(scenario: Scenario) -> dict[str, str]:
    known = {**scenario.parameters, TIME.name: scenario.t_start}
    return {
        call.args[0].name: _sentence(call.args[0], f"the start of {key}")
        for body in scenario.bodies
        for name, value in body.initial.items()
        if (key := state_key(body.name, name)) not in scenario.values
        for call, condition in _open_calls(value)
        if _reads_beyond(call, condition, known).any()
    }


def _reads_beyond(call: Curve, condition: Expr, known: Mapping[str, Any]) -> NDArray[np.bool_]:
    """False where that depends on something that is not `known`."""
    curve, _, argument = call.args
    formulas = program([argument, condition])
    with np.errstate(all="ignore"):
        x, used = formulas({name: known.get(name, np.nan) for name in formulas.names}, plain=True)
    return np.asarray((used != 0) & _is_beyond(curve, x))


def steady_beyond(scenario: Scenario, mode: str, values: Mapping[str, Floats]) -> dict[str, str]:
    """By curve, the like for a lone body's steady states, which have these states and `values`."""
    known, found = {TIME.name: scenario.t_start, **scenario.parameters, **values}, {}
    for kind, shown, call, condition in open_calls(scenario.model) if scenario.curves else ():
        applies = shown in (None, kind.modes[mode].shown_as or mode)
        if applies and _reads_beyond(call, condition, known).any():
            found[call.args[0].name] = _sentence(call.args[0], "a steady state")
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
    """Of flows, guards, quantities and contacts: the `_open_calls` on what a motion records."""
    places: list[tuple[Kind, str | None, Expr]] = []
    for kind in model.kinds:
        places += [(kind, None, expression) for expression in kind.quantities.values()]
        for name, mode in kind.modes.items():
            shown = (mode.shown_as or name) if len(kind.modes) > 1 else None
            own = (*mode.flow.values(), *(transition.guard for transition in mode.transitions))
            places += [(kind, shown, expression) for expression in own]
    for contact in model.contacts:
        parts = (part for f in contact.frictions for part in (f.kinetic, f.static, *f.slip))
        places += [(contact.kinds[0], None, e) for e in (contact.gap, contact.load, *parts)]
    parameters = {TIME, *(parameter.symbol for parameter in model.parameters)}
    calls = (
        (kind, mode, call, condition)
        for kind, mode, expression in places
        for call, condition in _open_calls(expression)
        if call.free_symbols | condition.free_symbols <= {*parameters, *kind.states}
    )
    return tuple(dict.fromkeys(calls))


@lru_cache(maxsize=16)
def _event_calls(model: Model) -> tuple[tuple[Kind, str, Curve, Expr], ...]:
    """The `_open_calls` of resets and restitutions, each with the name of its event."""
    places = [
        (kind, transition.name, value)
        for kind in model.kinds
        for mode in kind.modes.values()
        for transition in mode.transitions
        for value in transition.reset.values()
    ]
    places += [(c.kinds[0], f"{c.name}_hit", c.restitution) for c in model.contacts]
    calls = ((kind, name, *call) for kind, name, value in places for call in _open_calls(value))
    return tuple(dict.fromkeys(calls))


def _open_calls(expression: Expr) -> Iterator[tuple[Curve, Expr]]:
    """Each call of a curve without `beyond`, with a formula that is 1 where it is made, else 0."""
    if isinstance(expression, sympy.Basic) and expression.has(Curve):
        for call, condition in _calls(expression, sympy.true):
            if call.args[0].beyond is None:
                yield call, sympy.Piecewise((1, condition), (0, True))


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
