"""States that only resets change, each from the last: the iterates of a map.

Every solver rounds these alike, so a second solution shows their error only if it starts from
slightly different values.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import sympy

from ...core.model import Kind, Model
from ...core.motion import Floats
from ...core.scenario import Scenario, state_key

NUDGE = 4 * float(np.finfo(float).eps)
"""A relative change that the next rounding does not undo."""


@lru_cache(maxsize=256)
def iterated(model: Model) -> tuple[tuple[Kind, str], ...]:
    """Each such state with its kind. Counters and sums do not amplify errors, and are left out."""
    found = []
    for kind in model.kinds:
        modes = kind.modes.values()
        held = {s for s in kind.states if all(mode.flow.get(s, 0) == 0 for mode in modes)}
        resets = (reset for mode in modes for t in mode.transitions for reset in t.reset.items())
        for state, value in resets:
            read = sympy.sympify(value).free_symbols & held if state in held else set()
            if read and (value - state).free_symbols & held:
                found += [(kind, own.name) for own in kind.states if own in read]
    return tuple(dict.fromkeys(found))


def nudged(scenario: Scenario, values: Mapping[str, Floats]) -> dict[str, Floats]:
    """What replaces some of `values`, or of the scenario's own, to move those states' starts.

    Whole numbers stay exact, since they serve as flags.
    """
    given, starts = {**scenario.parameters, **scenario.values, **values}, {}
    for kind, state in iterated(scenario.model):
        for body in (body for body in scenario.bodies if body.kind is kind):
            key = state_key(body.name, state)
            own = sympy.Symbol(key) if key in given else sympy.sympify(body.initial.get(state, 0))
            if own.is_number:
                starts[key] = np.asarray(float(own))
            starts |= {
                s.name: np.asarray(given[s.name]) for s in own.free_symbols if s.name in given
            }
    moved = {name: x * (1 - NUDGE * (x % 1 != 0)) for name, x in starts.items()}
    return {name: np.where(scenario.valid(name, x), x, starts[name]) for name, x in moved.items()}
