"""A system's flow and its derivatives, as one compiled loop for each mode and each coupling.

The kernel keeps every body's series apart, which suits events. Here all values lie in one vector,
which suits thousands of links: the states, then all inputs, all memory and the links' constants.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, wraps
from typing import Any, NamedTuple, TypeVar, cast
from weakref import finalize

import numpy as np

from ...core.model import Assignments, Coupling, Expr, Kind, Mode, Symbol, other
from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ..codegen.slopes import Law, Starts

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cases(NamedTuple):
    """The bodies or links that share a law."""

    law: Law
    parameters: Floats
    starts: Starts


class LinkedFlow:
    """The flow while no mode and no memory changes. `modes` and `memory` have one for each body.

    Attributes
    ----------
    states, inputs
        How many the system has of each.
    """

    def __init__(
        self,
        scenario: Scenario,
        modes: Sequence[Mode],
        parameters: Mapping[str, float],
        memory: Sequence[Floats],
    ) -> None:
        layout = _layout(scenario)
        self.states, self.inputs = layout.states, layout.inputs
        self._values = np.concatenate(
            [np.zeros(self.states + self.inputs), *memory, *layout.constants]
        )
        members = defaultdict(list)
        for index, (body, mode) in enumerate(zip(scenario.bodies, modes, strict=True)):
            members[id(body.kind), id(mode)].append(index)
        flows = (
            layout.flow(scenario.bodies[own[0]].kind, modes[own[0]], own)
            for own in members.values()
        )
        self._flows = [_Cases(law, law.parameters(parameters), at) for law, at in flows]
        self._loads = [_Cases(law, law.parameters(parameters), at) for law, at in layout.loads]

    def __call__(self, t: float, y: Floats) -> Floats:
        self._load(t, y)
        return self._rates(t)

    def drift(self, t: float, y: Floats) -> Floats:
        """The flow without the links' loads, on which the rates of positions do not depend."""
        self._values[: self.states] = y
        return self._rates(t)

    def slopes(self, t: float, y: Floats) -> Floats:
        """The derivatives of rates and inputs by states and inputs, at the places of `pattern`."""
        self._load(t, y)
        cases = (*self._flows, *self._loads)
        return np.concatenate([law.slopes(t, p, self._values, at).ravel() for law, p, at in cases])

    @cached_property
    def pattern(self) -> tuple[Ints, Ints]:
        """The row and the column of each of the `slopes`. Those that share both are to be added."""
        rows, columns = zip(
            *(law.pattern(at) for law, _, at in (*self._flows, *self._loads)), strict=True
        )
        return np.concatenate(rows, axis=None), np.concatenate(columns, axis=None)

    def _load(self, t: float, y: Floats) -> None:
        values = self._values
        values[: self.states], values[self.states : self.states + self.inputs] = y, 0.0
        for law, parameters, starts in self._loads:
            law.add(t, parameters, values, starts, to=values)

    def _rates(self, t: float) -> Floats:
        rates = np.zeros(self.states)
        for law, parameters, starts in self._flows:
            law.add(t, parameters, self._values, starts, to=rates)
        return rates


class _Layout:
    """Where each body's states, inputs and memory begin, and the links grouped by coupling."""

    def __init__(self, scenario: Scenario) -> None:
        kinds = [body.kind for body in scenario.bodies]
        sizes = np.array([(len(k.states), len(k.inputs), len(k.memory)) for k in kinds]).T
        self._states, self._inputs, self._memory = sizes.cumsum().reshape(sizes.shape) - sizes
        self.states, self.inputs, _ = sizes.sum(axis=1).tolist()
        index = {body.name: i for i, body in enumerate(scenario.bodies)}
        links = defaultdict(list)
        for link in scenario.links:
            links[link.coupling].append(link)
        self.loads: list[tuple[Law, Starts]] = []
        self.constants: list[Floats] = []
        for coupling, own in links.items():
            ends = np.array([[index[name] for name in link.bodies] for link in own]).T
            first = sizes.sum() + sum(map(len, self.constants))
            constants = first + len(coupling.constants) * np.arange(len(own))
            starts = (*self._states[ends], *self._memory[ends], constants, *self._inputs[ends])
            self.loads.append((_load_law(coupling), _table(starts)))
            values = [link.constants[c.name] for link in own for c in coupling.constants]
            self.constants.append(np.array(values, dtype=float))

    def flow(self, kind: Kind, mode: Mode, bodies: Sequence[int]) -> tuple[Law, Starts]:
        blocks = (self._states, self._inputs, self._memory, self._states)
        return _flow_law(kind, mode), _table([starts[bodies] for starts in blocks])


_layout = lru_cache(maxsize=4)(_Layout)


def _table(columns: Sequence[Ints]) -> Starts:
    return np.ascontiguousarray(np.transpose(columns), dtype=np.int32)


def kept_with_mode(derive: Function) -> Function:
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


@kept_with_mode
def _flow_law(kind: Kind, mode: Mode) -> Law:
    return Law([listed(mode.flow, kind.states)], [kind.states, kind.inputs], [kind.memory])


@lru_cache(maxsize=64)
def _load_law(coupling: Coupling) -> Law:
    first, second = coupling.kinds

    def others(symbols: Iterable[Symbol]) -> list[Symbol]:
        return list(map(other, symbols))

    return Law(
        [listed(coupling.load, first.inputs), listed(coupling.load, others(second.inputs))],
        [first.states, others(second.states)],
        [first.memory, others(second.memory), coupling.constants],
    )


def listed(assignments: Assignments, symbols: Iterable[Symbol]) -> list[Expr]:
    """What is assigned to each of `symbols`, or zero."""
    named = {symbol.name: value for symbol, value in assignments.items()}
    return [named.get(symbol.name, 0) for symbol in symbols]
