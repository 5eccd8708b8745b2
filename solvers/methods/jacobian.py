"""What implicit and symplectic methods need to know of a flow: its Jacobian, and its positions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast
from weakref import finalize

import numpy as np
import sympy
from numpy.typing import NDArray
from scipy import sparse

from ...core.errors import ScenarioError
from ...core.model import TIME, Assignments, Coupling, Expr, Kind, Mode, Symbol, other
from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ..codegen.slopes import Slopes, are_linear

DENSE_STATES = 100
"""Larger systems get a sparse Jacobian."""

Function = TypeVar("Function", bound=Callable[..., Any])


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
    system = _system(scenario)
    states, inputs = int(system.states[-1]), int(system.inputs[-1])
    constants = np.concatenate([*memory, system.link_constants])
    members = defaultdict(list)
    for index, (body, mode) in enumerate(zip(scenario.bodies, modes, strict=True)):
        members[body.kind, id(mode)].append(index)
    flows = [system.flows(kind, modes[own[0]], np.array(own)) for (kind, _), own in members.items()]

    def matrix(t: float, y: Floats) -> Any:
        values = np.concatenate([y, np.zeros(inputs), constants])
        for group in system.loads:
            np.add.at(values, group.rows, group.law.values(t, values[group.arguments], parameters))
        slopes = _assemble([*flows, *system.loads], t, values, parameters, states, inputs)
        direct = slopes[:states, :states]
        if not system.loads:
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


def _kept_with_mode(derive: Function) -> Function:
    """Cache a function of a kind and a mode, which cannot be hashed, while the mode lives."""
    kept: dict[Hashable, Any] = {}

    @wraps(derive)
    def cached(kind: Kind, mode: Mode) -> Any:
        key = id(kind), id(mode)
        if key not in kept:
            kept[key] = derive(kind, mode)
            for owner in (kind, mode):
                finalize(owner, kept.pop, key, None)
        return kept[key]

    return cast(Function, cached)


@_kept_with_mode
def _positions(kind: Kind, mode: Mode) -> NDArray[np.bool_]:
    """A position's rate is a constant combination of other states, which are its velocities."""
    states = [_real(state) for state in kind.states]
    varying = {TIME, *states, *map(_real, kind.inputs)}
    given = _listed(mode.flow, kind.states)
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


@dataclass(frozen=True)
class _Group:
    """The bodies or links that share a law, with one column for each.

    `arguments` and `rows` give the places of the law's symbols and results among the system's
    values: all states, then all inputs, all memory and the links' constants.
    """

    law: Slopes
    arguments: Ints
    rows: Ints


class _System:
    """Where each body's states, inputs and memory begin, and the links grouped by coupling."""

    def __init__(self, scenario: Scenario) -> None:
        kinds = [body.kind for body in scenario.bodies]
        sizes = [(0, 0, 0), *((len(k.states), len(k.inputs), len(k.memory)) for k in kinds)]
        self.states, self.inputs, self.memory = np.cumsum(sizes, axis=0).T
        index = {body.name: i for i, body in enumerate(scenario.bodies)}
        links = defaultdict(list)
        for link in scenario.links:
            links[link.coupling].append(link)
        self.loads: list[_Group] = []
        self.link_constants = np.empty(0)
        for coupling, own in links.items():
            ends = np.array([[index[name] for name in link.bodies] for link in own]).T
            constants = [[link.constants[c.name] for link in own] for c in coupling.constants]
            self._add_links(coupling, ends, np.reshape(constants, (-1, len(own))))

    def flows(self, kind: Kind, mode: Mode, bodies: Ints) -> _Group:
        states, inputs, memory = self._places(kind, bodies)
        return _Group(_flow_law(kind, mode), np.vstack([states, inputs, memory]), states)

    def _add_links(self, coupling: Coupling, ends: Ints, constants: Floats) -> None:
        states, inputs, memory = zip(*map(self._places, coupling.kinds, ends), strict=True)
        first = self.states[-1] + self.inputs[-1] + self.memory[-1] + len(self.link_constants)
        own = first + np.arange(constants.size).reshape(constants.shape)
        self.link_constants = np.append(self.link_constants, constants)
        arguments = np.vstack([*states, *memory, own])
        self.loads.append(_Group(_load_law(coupling), arguments, np.vstack(inputs)))

    def _places(self, kind: Kind, bodies: Ints) -> tuple[Ints, Ints, Ints]:
        def block(symbols: Sequence[Symbol], starts: Ints) -> Ints:
            return np.arange(len(symbols))[:, None] + starts

        return (
            block(kind.states, self.states[bodies]),
            block(kind.inputs, self.states[-1] + self.inputs[bodies]),
            block(kind.memory, self.states[-1] + self.inputs[-1] + self.memory[bodies]),
        )


_system = lru_cache(maxsize=4)(_System)


def _assemble(
    groups: Sequence[_Group],
    t: float,
    values: Floats,
    parameters: Mapping[str, float],
    states: int,
    inputs: int,
) -> Any:
    """The derivatives of the rates and the inputs with respect to the states and the inputs."""
    entries = np.concatenate([g.law(t, values[g.arguments], parameters).ravel() for g in groups])
    # An infinite slope (a square root at zero) would stop Newton's iteration, which can do without.
    entries[~np.isfinite(entries)] = 0
    rows = np.concatenate([g.rows[g.law.rows].ravel() for g in groups])
    columns = np.concatenate([g.arguments[g.law.columns].ravel() for g in groups])
    size = states + inputs
    if states > DENSE_STATES:
        return sparse.csc_array((entries, (rows, columns)), shape=(size, size))
    return np.bincount(rows * size + columns, entries, size**2).astype(float).reshape(size, size)


@_kept_with_mode
def _flow_law(kind: Kind, mode: Mode) -> Slopes:
    return Slopes(_listed(mode.flow, kind.states), [*kind.states, *kind.inputs], kind.memory)


@lru_cache(maxsize=64)
def _load_law(coupling: Coupling) -> Slopes:
    first, second = coupling.kinds
    return Slopes(
        _listed(coupling.load, [*first.inputs, *map(other, second.inputs)]),
        [*first.states, *map(other, second.states)],
        [*first.memory, *map(other, second.memory), *coupling.constants],
    )


def _listed(assignments: Assignments, symbols: Iterable[Symbol]) -> list[Expr]:
    """What is assigned to each of `symbols`, or zero."""
    named = {symbol.name: value for symbol, value in assignments.items()}
    return [named.get(symbol.name, 0) for symbol in symbols]


def _real(expression: Expr) -> Expr:
    """With every symbol real, so that symbols match by name."""
    expression = sympy.sympify(expression, strict=True)
    return expression.xreplace(
        {s: sympy.Symbol(s.name, real=True) for s in expression.free_symbols}
    )
