"""Changes that give a model of one body a return map: a moving frame, and an event at peaks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import sympy

from ...core.model import TIME, Expr, Kind, Process, Transition
from ...core.scenario import Scenario
from ..steady.drift import drift_rates

PEAK = "_peak"
"""After the name of a state, the event at each of its maxima."""

_WATCHING = ("quantities", "definitions", "place")
"""The parts of a model that do not act on the motion."""


def names_in_model(scenario: Scenario) -> set[str]:
    """The symbols in all flows, guards, resets and contacts."""
    seen: set[sympy.Basic] = set()
    waiting = list(_expressions(scenario.model))
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.args
    return {node.name for node in seen if node.is_Symbol}


def peaking_states(scenario: Scenario) -> list[str]:
    """The states whose rate the model gives outright. For a speed it may give only a force."""
    if not _is_plain(scenario):
        return []
    kind = scenario.bodies[0].kind
    speeds = kind.inertia.speeds if kind.inertia else ()
    return [state.name for state in kind.states if state not in speeds]


def with_peak(scenario: Scenario, name: str) -> Scenario:
    """The scenario with an event wherever the rate of that state falls through zero."""
    kind, modes = scenario.bodies[0].kind, {}
    for key, mode in kind.modes.items():
        rates = [sympy.S(rate) for state, rate in mode.flow.items() if state.name == name]
        peaks = [Transition(name + PEAK, rate, -1) for rate in rates if rate.has(*kind.states)]
        modes[key] = replace(mode, transitions=(*peaks, *mode.transitions))
    return _with_kind(scenario, replace(kind, modes=modes), lambda expression: expression)


def but_of_peaks(warnings: Counter[str], given: Scenario) -> Counter[str]:
    """Whether a motion that has died away still has a peak is in doubt, and changes nothing."""
    marks, kept = [f" {state}{PEAK} " for state in peaking_states(given)], Counter[str]()
    for text, count in warnings.items():
        lines = (line for line in text.splitlines() if not any(mark in line for mark in marks))
        kept["\n".join(lines)] += count
    return kept


def in_moving_frame(scenario: Scenario) -> Scenario | None:
    """The scenario for the states less their steady drift, if that takes ``t`` out of it.

    Behind a spring whose end is at ``V*t``, x then stands for ``x - V*t``. Speeds are unchanged.
    """
    if not _is_plain(scenario):
        return None
    kind = scenario.bodies[0].kind
    resets = (own.reset for mode in kind.modes.values() for own in mode.transitions)
    jumps = [value - state for reset in resets for state, value in reset.items()]
    drift = drift_rates([*_expressions(scenario.model), *jumps], kind.states, {})
    if drift is None:
        return None
    pairs = zip(kind.states, drift[0], strict=True)
    rates = {state: rate.xreplace(dict.fromkeys(drift[1], sympy.S.Zero)) for state, rate in pairs}
    if kind.inertia and any(rates[speed] != 0 for speed in kind.inertia.speeds):
        return None

    def stopped(expression: Expr) -> Expr:
        return expression.xreplace({TIME: sympy.S(scenario.t_start or 0)})

    def slowed(flow: Mapping[Any, Expr], states: Any) -> dict[Any, Expr]:
        return {state: flow.get(state, 0) - rates[state] for state in states}

    kind = _mapped(kind, stopped)
    modes = {name: replace(m, flow=slowed(m.flow, kind.states)) for name, m in kind.modes.items()}
    inertia = kind.inertia and replace(
        kind.inertia, kinematics=slowed(kind.inertia.kinematics, kind.inertia.kinematics)
    )
    return _with_kind(scenario, replace(kind, modes=modes, inertia=inertia), stopped)


def _is_plain(scenario: Scenario) -> bool:
    model = scenario.model
    return len(scenario.bodies) == 1 and (model.declared or not model.contacts)


def _with_kind(scenario: Scenario, kind: Kind, change: Callable[[Expr], Expr]) -> Scenario:
    """The scenario with another kind of body, and with `change` made to its contacts."""
    model = scenario.model
    contacts = (replace(_mapped(own, change), kinds=(kind,)) for own in model.contacts)
    return replace(
        scenario,
        model=replace(model, kinds=(kind,), contacts=tuple(contacts)),
        bodies=(replace(scenario.bodies[0], kind=kind),),
    )


def _mapped(part: Any, change: Callable[[Expr], Expr]) -> Any:
    """A part of a model with `change` made to each of its expressions."""
    if isinstance(part, sympy.Basic):
        return change(part)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(
            part, **{f.name: _mapped(getattr(part, f.name), change) for f in fields(part)}
        )
    if isinstance(part, Mapping):
        return {key: _mapped(value, change) for key, value in part.items()}
    return tuple(_mapped(value, change) for value in part) if isinstance(part, tuple) else part


def _expressions(part: Any) -> Iterator[sympy.Basic]:
    """Those that act on the motion. The ``t`` of an impact's process is its own."""
    if isinstance(part, sympy.Basic):
        yield part
    elif is_dataclass(part):
        for field in fields(part):
            value = getattr(part, field.name)
            own_time = isinstance(part, Process) and isinstance(value, Kind)
            if field.name not in (*_WATCHING, "states", "speeds", "extent") and not own_time:
                yield from _expressions(value)
    elif isinstance(part, Mapping | tuple):
        for value in part.values() if isinstance(part, Mapping) else part:
            yield from _expressions(value)
