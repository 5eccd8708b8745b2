"""The size of each state, beside which its error is judged.

The components of a body's position, velocity or spin share one size. A state that contacts or
constraints keep at zero, to six digits, takes the size of those that it is tied to. One that a
``sign`` holds at zero counts as zero up to 1e-12 of the sign's jump times the length of the run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audit.balls import HALF_THE_DIGITS, program
from ...core.model import TIME, Inertia
from ...core.motion import Floats, Ints, Layout
from ...core.scenario import Body, Scenario, state_key

SIX_DIGITS = 1e-6
"""What a user gets who names no solver and no tolerance, as a share of each state's size."""


def sizes_of(
    scenario: Scenario,
    layout: Layout,
    states: Floats,
    errors: Floats,
    real: Callable[[], NDArray[np.bool_]],
) -> tuple[Floats, NDArray[np.bool_]]:
    """The size of each state, over the rows of `states` and of their `errors`, and which are zero.

    Contacts and constraints pass errors from one state to another. So a state of which no digit is
    known, and which vanishes to six digits beside those that it is tied to, is zero and takes
    their size. Below half the digits of a double, both solutions may share much of such an error,
    so there any state with fewer than six digits is zero. Those that are `real` never are.
    """
    sizes, worst = largest(states, layout), np.fmax.reduce(errors, axis=0, initial=0.0)
    doubtful, zero = worst > SIX_DIGITS * sizes, np.zeros(len(sizes), dtype=bool)
    if scenario.model.contacts and doubtful.any():
        doubtful &= ~real()
        limit = np.where(sizes <= 10 * worst, SIX_DIGITS, HALF_THE_DIGITS)
        for columns, weights in _tied(scenario, layout, states[0], doubtful):
            tied = np.fmax.reduce(weights * sizes[columns], initial=0.0) / weights
            lost = doubtful[columns] & (sizes[columns] <= limit[columns] * tied)
            sizes[columns[lost]], zero[columns[lost]] = tied[lost], True
    return sizes, zero


def starts_of(scenario: Scenario, values: Mapping[str, Floats]) -> Floats:
    """A lone body's states at the start, with the axes run and state. NaN if it is not known."""
    (body,) = scenario.bodies
    known = {TIME.name: scenario.t_start, **scenario.parameters, **scenario.values, **values}
    names = [state.name for state in body.kind.states]
    formulas = program(body.initial.get(name, 0) for name in names)
    given = formulas({name: known.get(name, np.nan) for name in formulas.names}, plain=True)
    columns: Any = (
        known.get(state_key(body.name, k), x) for k, x in zip(names, given, strict=True)
    )
    return np.stack(np.broadcast_arrays(*columns), axis=-1).astype(float)


def constants_of(
    scenario: Scenario, bodies: Sequence[Body], values: Mapping[str, Floats]
) -> dict[str, Any]:
    """The parameters, and the first memory of some bodies of one kind, on the axes run and body."""
    known: dict[str, Any] = {TIME.name: scenario.t_start, **scenario.parameters}
    known |= {name: own[:, None] for name, own in values.items() if name in known}
    for name in (symbol.name for symbol in bodies[0].kind.memory):
        starts = [body.initial.get(name, 0) for body in bodies]
        for i, start in enumerate(starts):
            if not isinstance(start, int | float):
                formula = program([start])
                (starts[i],) = formula({k: known.get(k, np.nan) for k in formula.names}, plain=True)
        known[name] = np.hstack(np.broadcast_arrays(*starts)).astype(float)
    return known


def masses_of(inertia: Inertia, known: Mapping[str, Any]) -> list[Any]:
    """The diagonal of the mass matrix. NaN where it depends on what is not `known`."""
    diagonal = program(inertia.matrix.get((i, i), 0) for i in range(len(inertia.speeds)))
    return diagonal({name: known.get(name, np.nan) for name in diagonal.names}, plain=True)


def largest(states: Floats, layout: Layout) -> Floats:
    """The largest absolute value of each state, over the rows of `states`; see `shared`."""
    return shared(np.fmax.reduce(np.abs(states), axis=0, initial=0.0), layout)


def shared(sizes: Floats, layout: Layout) -> Floats:
    """The sizes along the last axis, with each component given that of its vector.

    A named body's states of one unit are components of a vector. They share its size, since a
    component may be zero only by the choice of axes, or by a symmetry that rounding breaks.
    """
    if layout.bodies == ("",):
        return sizes.copy()
    order, firsts, vector = _vectors(layout.states, tuple(layout.units.items()))
    return np.maximum.reduceat(sizes[..., order], firsts, axis=-1)[..., vector]


@lru_cache(maxsize=16)
def _vectors(
    states: tuple[tuple[str, ...], ...], units: tuple[tuple[str, str], ...]
) -> tuple[Ints, Ints, Ints]:
    """The states sorted by vector, where each vector begins there, and each state's vector."""
    unit, numbers = dict(units), dict[tuple[int, str], int]()
    keys = ((body, unit.get(name, "")) for body, names in enumerate(states) for name in names)
    vector = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    order = np.argsort(vector, kind="stable")
    return order, np.searchsorted(vector[order], np.arange(len(numbers))), vector


def _tied(
    scenario: Scenario, layout: Layout, state: Floats, doubtful: NDArray[np.bool_]
) -> Iterator[tuple[Ints, Floats]]:
    """Sets of states, with weights that give them one unit.

    They have it already, or are the speeds or the coordinates of a body that has a `doubtful`
    state, and are weighted by the roots of their masses.
    """
    if not (scenario.model.declared and len(scenario.bodies) == 1):
        units = np.array([layout.units.get(name, "") for name in layout.variables])
        for unit in set(units.tolist()):
            columns = layout.columns[:, units == unit]
            yield columns[columns >= 0], np.ones((columns >= 0).sum())
    first = 0
    for body, names in zip(scenario.bodies, layout.states, strict=True):
        own, first = np.arange(first, first + len(names)), first + len(names)
        if not ((inertia := body.kind.inertia) and doubtful[own].any()):
            continue
        place = dict(zip(names, own, strict=True))
        known = constants_of(scenario, [body], {}) | dict(zip(names, state[own], strict=True))
        masses = zip(inertia.speeds, masses_of(inertia, known), strict=True)
        roots = {u: np.sqrt(m).item() for u, m in masses if 0 < m < np.inf}
        coordinates = {q: roots[rate] for q, rate in inertia.kinematics.items() if rate in roots}
        for group in (roots, coordinates):
            yield np.array([place[state.name] for state in group], int), np.array([*group.values()])
