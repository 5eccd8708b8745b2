"""What implicit and symplectic methods need to know of a flow: its Jacobian, and its positions."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from scipy import sparse

from ...core.errors import ScenarioError
from ...core.model import TIME, Expr, Kind, Mode, Symbol
from ...core.motion import Floats
from ...core.scenario import Scenario
from ..codegen.slopes import are_linear
from .linked import LinkedFlow, kept_with_mode, listed

DENSE_STATES = 100
"""Larger systems get a sparse Jacobian."""


def jacobian(
    scenario: Scenario,
    modes: Sequence[Mode],
    parameters: Mapping[str, float],
    memory: Sequence[Floats],
) -> Callable[[float, Floats], Any]:
    """The derivative of the flow with respect to the bodies' states, laid end to end.

    A flow f depends on the states y directly and through the inputs u that links supply, so the
    matrix is ``df/dy + df/du du/dy``. `modes` and `memory` have an entry for each body.
    """
    flow = LinkedFlow(scenario, modes, parameters, memory)
    states, assembler = flow.states, cache(lambda: _assembler(flow))

    def matrix(t: float, y: Floats) -> Any:
        entries = flow.slopes(t, y)
        # An infinite slope (a root at zero) would stop Newton's iteration, which can do without.
        entries[~np.isfinite(entries)] = 0
        slopes = assembler()(entries)
        direct = slopes[:states, :states]
        if not scenario.links:
            return direct
        return direct + slopes[:states, states:] @ slopes[states:, :states]

    return matrix


def positions(scenario: Scenario, modes: Sequence[Mode]) -> NDArray[np.bool_]:
    """Which of the bodies' states, laid end to end, are positions in these modes."""
    kinds = [body.kind for body in scenario.bodies]
    mask = np.concatenate([_positions(*pair) for pair in zip(kinds, modes, strict=True)])
    if not mask.any() and not any(
        _positions(kind, mode).any() for kind in set(kinds) for mode in kind.modes.values()
    ):
        raise ScenarioError(
            f"{scenario.name}: this solver needs a position and its velocity (x' = v), and the "
            "flow has no such pair; use euler, heun or rk4."
        )
    return mask


@kept_with_mode
def _positions(kind: Kind, mode: Mode) -> NDArray[np.bool_]:
    """A position's rate is a constant combination of other states, which are its velocities."""
    states = [_real(state) for state in kind.states]
    varying = {TIME, *states, *map(_real, kind.inputs)}
    given = listed(mode.flow, kind.states)
    linear = are_linear(given, [symbol.name for symbol in varying])
    rates = {s: _real(rate) for s, rate, keep in zip(states, given, linear, strict=True) if keep}
    chosen: set[Symbol] = set()
    velocities: set[Symbol] = set()
    # In x' = v, v' = -k x either could be the position; the plainer, positive rate decides.
    for state in sorted(
        rates, key=lambda s: (not rates[s].is_Symbol, rates[s].could_extract_minus_sign())
    ):
        used = rates[state].free_symbols & varying
        if used and state not in velocities and used <= set(states) - chosen - {state}:
            chosen.add(state)
            velocities |= used
    return np.array([state in chosen for state in states], dtype=bool)


def _assembler(flow: LinkedFlow) -> Callable[[Floats], Any]:
    """From the slopes of a flow to their matrix, whose structure is worked out only once."""
    size = flow.states + flow.inputs
    places = np.ravel_multi_index(flow.pattern[::-1], (size, size))
    if flow.states <= DENSE_STATES:
        return lambda slopes: (
            np.bincount(places, slopes, size**2).astype(float).reshape(size, size).T
        )
    filled, which = np.unique(places, return_inverse=True)
    structure = filled % size, np.searchsorted(filled, size * np.arange(size + 1))
    return lambda slopes: sparse.csc_array((np.bincount(which, slopes), *structure), (size, size))


def _real(expression: Expr) -> Expr:
    """With every symbol real, so that symbols match by name."""
    expression = sympy.sympify(expression, strict=True)
    return expression.xreplace(
        {s: sympy.Symbol(s.name, real=True) for s in expression.free_symbols}
    )
