"""The numbers with which runs start: parameters, states, memory, and their derivatives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from ...core.errors import ScenarioError, suggestion
from ...core.model import TIME
from ...core.motion import Floats
from ...core.scenario import Scenario, state_key
from ..codegen import calculus
from ..codegen.graph import Graph, Node, Place, Translator
from ..codegen.scope import Row
from ..codegen.vectorised import Vectorised

NOT_FINITE = "an initial value, or its derivative, is not finite."


@dataclass(frozen=True)
class Rows:
    """A row for each run. `refusals` holds each rule's complaint and the runs that break it."""

    parameters: Floats
    starts: Floats
    refusals: list[tuple[str, NDArray[np.bool_]]]

    @cached_property
    def addresses(self) -> tuple[int, int]:
        return self.parameters.ctypes.data, self.starts.ctypes.data


class Starts:
    """Evaluates the initial values of one set of bodies, whose first rows lie end to end."""

    def __init__(self, scenario: Scenario, rows: Sequence[Row], wrt: Sequence[str]) -> None:
        self._wrt = wrt
        self._known = {*scenario.declared, TIME.name}
        self._graph = graph = Graph()
        translate = Translator(graph, self._variable)
        self.width = sum(row.width for row in rows)
        self.columns: dict[str, range] = {}
        """For each state, its column and those of its derivatives."""
        self._numbers = np.zeros(self.width)
        computed: dict[Node, list[range]] = {}
        first = 0
        for body, row in zip(scenario.bodies, rows, strict=True):
            own = {
                n: range(first + c.start, first + c.stop, c.step) for n, c in row.columns.items()
            }
            self.columns |= {state_key(body.name, s.name): own[s.name] for s in body.kind.states}
            for name, value in body.initial.items():
                if name not in own:
                    raise ScenarioError(f"{name} is not a state. {suggestion(name, own)}")
                if isinstance(value, sympy.Basic) and not value.is_Number:
                    computed.setdefault(translate(value), []).append(own[name])
                else:
                    self._numbers[own[name][0]] = float(value)
            first += row.width
        nodes = list(computed)
        for name in wrt:
            seeds = {self._variable(name): graph.one} if name in self._known else {}
            nodes += calculus.tangents(graph, list(computed), lambda x: seeds.get(x, graph.zero))  # noqa: B023
        self._initial = Vectorised(nodes)
        self._targets = [
            [columns[block] for columns in places]
            for block in range(1 + len(wrt))
            for places in computed.values()
        ]
        self._known |= self.columns.keys()
        self._rules = Vectorised([translate(rule) for rule, _ in scenario.requirements])

    def _variable(self, name: str) -> Node:
        if name not in self._known:
            raise ScenarioError(f"{name} is not a parameter. {suggestion(name, self._known)}")
        return self._graph.load(Place(name, 0))

    def rows(self, scenario: Scenario, values: Mapping[str, Floats], count: int) -> Rows:
        """The start of `count` runs, in which `values` replace the scenario's."""
        given: dict[str, Any] = {**scenario.parameters, **scenario.values, **values}
        given[TIME.name] = scenario.t_start
        own = {i: given[p.name] for i, p in enumerate(scenario.model.parameters, start=1)}
        parameters = _table(np.zeros(1 + len(own)), own, count)

        computed = zip(self._targets, self._initial(given.__getitem__), strict=True)
        entries = {column: value for columns, value in computed for column in columns}
        for name in given.keys() & self.columns.keys():
            first, *derivatives = self.columns[name]
            entries |= {first: given[name]} | dict.fromkeys(derivatives, 0.0)
        for block, name in enumerate(self._wrt, start=1):
            if name in self.columns:
                entries[self.columns[name][block]] = 1.0
        starts = _table(self._numbers, entries, count)
        finite = np.isfinite(starts).all(axis=1)

        held = self._rules(lambda n: given[n] if n in given else starts[:, self.columns[n][0]])
        complaints = [NOT_FINITE, *(complaint for _, complaint in scenario.requirements)]
        refusals = [
            (complaint, np.broadcast_to(holds == 0, count))
            for complaint, holds in zip(complaints, [finite, *held], strict=True)
            if not (holds if isinstance(holds, float) else np.all(holds))
        ]
        return Rows(parameters, starts, refusals)


def _table(defaults: Floats, entries: Mapping[int, Any], count: int) -> Floats:
    """`count` rows, in which the `entries` fill whole columns. Most are the same in every row."""
    row, varying = defaults.copy(), {}
    for column, value in entries.items():
        if isinstance(value, float) or not np.ndim(value):
            row[column] = value
        else:
            varying[column] = value
    table = row[None].repeat(count, axis=0)
    for column, values in varying.items():
        table[:, column] = values
    return table
