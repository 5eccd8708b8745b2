"""A scenario made ready to run, and kept so, since preparing costs more than a shot does."""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...core.errors import ScenarioError, suggestion
from ...core.motion import Floats, Layout
from ...core.scenario import Scenario, state_key
from .library import assign
from .program import program_of
from .recorder import Recorder
from .starts import Rows, Starts
from .world import World

KEPT_SYSTEMS = 8
MAX_DERIVATIVES = 64

_SYSTEMS: OrderedDict[tuple[Any, ...], "System"] = OrderedDict()
_LOCK = threading.Lock()


class InvalidStart(ScenarioError):
    """These values are refused, though others for the same scenario may do."""


@dataclass(frozen=True)
class Workspace:
    """What one thread needs for a run."""

    world: World
    recorder: Recorder


def system_of(scenario: Scenario, wrt: Sequence[str] = ()) -> "System":
    """Scenarios that differ only in values, span or settings share their system."""
    parts = scenario.model, scenario.bodies, scenario.links, scenario.setup, scenario.requirements
    key = (
        *map(id, parts),
        scenario.sense,
        *wrt,
    )  # the system keeps these alive, so no id is used again
    with _LOCK:
        if key not in _SYSTEMS:
            _SYSTEMS[key] = System(scenario, tuple(wrt))
            if len(_SYSTEMS) > KEPT_SYSTEMS:
                _SYSTEMS.popitem(last=False)
        _SYSTEMS.move_to_end(key)
        return _SYSTEMS[key]


class System:
    """The compiled model, its bodies, and the workspaces that are free for another run."""

    def __init__(self, scenario: Scenario, wrt: tuple[str, ...]) -> None:
        _check(scenario, wrt)
        self.scenario, self.wrt = scenario, wrt
        self.program = program = program_of(scenario.model, 1 + len(wrt), scenario.sense)
        rows = [program.rows[program.index[body.kind]] for body in scenario.bodies]
        self.starts = Starts(scenario, rows, wrt)
        kinds = [program.index[body.kind] for body in scenario.bodies]
        names = {kind: program.remembered(kind) for kind in set(kinds)}
        memory = [(i, name) for i, kind in enumerate(kinds) for name in names[kind]]
        places = [(i, rows[i].columns[name][0]) for i, name in memory]
        self.memory = tuple(np.array(places, dtype=np.intp).reshape(-1, 2).T)
        """The body and the column of each of `Layout.memory`."""
        self._first_columns = np.cumsum([0, *(row.width for row in rows)])
        self.layout = Layout(
            bodies=tuple(body.name for body in scenario.bodies),
            states=tuple(tuple(s.name for s in body.kind.states) for body in scenario.bodies),
            memory=tuple(state_key(scenario.bodies[i].name, name) for i, name in memory),
            units={
                name: unit for kind in scenario.model.kinds for name, unit in kind.units.items()
            },
        )
        sizes = [len(names) for names in self.layout.states]
        firsts = program.blocks * (np.cumsum(sizes) - sizes)
        self.order = np.hstack(
            [
                first + np.arange(program.blocks * size).reshape(program.blocks, size)
                for first, size in zip(firsts, sizes, strict=True)
            ]
        )
        """Picks from the kernel's flat vector the states, and then a row for each derivative."""
        self._rows: WeakKeyDictionary[Scenario, Rows] = WeakKeyDictionary()
        self._free: list[Workspace] = []

    @cached_property
    def smoothed(self) -> Scenario:
        """The scenario with the kinds that the kernel runs, whose switches are memory."""
        kinds = {kind: self.program.kinds[index] for kind, index in self.program.index.items()}
        bodies = tuple(replace(body, kind=kinds[body.kind]) for body in self.scenario.bodies)
        return replace(self.scenario, bodies=bodies)

    def own_start(self, scenario: Scenario) -> Rows:
        """The one row of a scenario's own values."""
        rows = self._rows.get(scenario)
        if rows is None:
            rows = self._rows[scenario] = self.starts.rows(scenario, {}, 1)
        for complaint, _ in rows.refusals:
            raise InvalidStart(complaint)
        return rows

    def with_memory(self, rows: Rows, memory: Mapping[str, float | Floats]) -> Rows:
        """A start in which `memory` replaces the scenario's."""
        starts, (bodies, columns) = rows.starts.copy(), self.memory
        for key, column in zip(
            self.layout.memory, self._first_columns[bodies] + columns, strict=True
        ):
            starts[:, column] = memory.get(key, starts[:, column])
        return Rows(rows.parameters, starts, [])

    def borrow(self) -> Workspace:
        try:
            return self._free.pop()
        except IndexError:
            world = World(self.program, self.scenario.bodies, self.scenario.links)
        for block, name in enumerate(self.wrt, start=1):
            if name in self.program.parameters:
                world.parameters[block, self.program.parameters.index(name)] = 1
        assign(world.batch, start_width=self.starts.width)
        return Workspace(world, Recorder(world))

    def give_back(self, workspace: Workspace) -> None:
        self._free.append(workspace)


def _check(scenario: Scenario, wrt: tuple[str, ...]) -> None:
    if len(wrt) > MAX_DERIVATIVES:
        raise ScenarioError(
            f"{len(wrt)} derivatives are asked for; the limit is {MAX_DERIVATIVES}."
        )
    known = [*scenario.declared, *scenario.state_keys] if wrt else []
    for name in wrt:
        if name not in known:
            hint = suggestion(name, known)
            raise ScenarioError(
                f"{name} is not a parameter or state of {scenario.model.name}. {hint}"
            )
    if len({body.name for body in scenario.bodies}) < len(scenario.bodies):
        raise ScenarioError("two bodies have the same name; give each its own.")
    for body in scenario.bodies:
        if body.kind not in scenario.model.kinds:
            raise ScenarioError(f"the kind of {body.name} is not one of the model's; add it there.")
