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
        parameters = np.zeros((count, 1 + len(scenario.model.parameters)))
        for column, parameter in enumerate(scenario.model.parameters, start=1):
            parameters[:, column] = given[parameter.name]

        starts = np.tile(self._numbers, (count, 1))
        for columns, value in zip(self._targets, self._initial(given.__getitem__), strict=True):
            starts[:, columns] = np.reshape(value, (-1, 1))
        for name in given.keys() & self.columns.keys():
            starts[:, self.columns[name][0]] = given[name]
            starts[:, list(self.columns[name][1:])] = 0
        for block, name in enumerate(self._wrt, start=1):
            if name in self.columns:
                starts[:, self.columns[name][block]] = 1
        finite = np.isfinite(starts.sum(axis=1))

        held = self._rules(lambda n: given[n] if n in given else starts[:, self.columns[n][0]])
        refusals = [("an initial value, or its derivative, is not finite.", ~finite)]
        refusals += [
            (complaint, np.broadcast_to(np.equal(holds, 0), count))
            for (_, complaint), holds in zip(scenario.requirements, held, strict=True)
        ]
        return Rows(parameters, starts, [refusal for refusal in refusals if refusal[1].any()])
