"""A scenario of one long body as a scenario of its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
import sympy

from ...core.errors import ScenarioError
from ...core.motion import Ints, Layout
from ...core.scenario import Scenario, state_key
from ...core.settings import Settings
from ..registry import EVENT
from ..runtime.program import program_of
from .bodies import Assembly, assembly_of
from .patterns import renamed

Value = TypeVar("Value")


class Split:
    """Translates between scenarios that share one body, and the scenarios of its parts.

    Attributes
    ----------
    keys
        For each state of the whole, its key among the parts.
    memory
        For the key of each part's memory, its name in the whole.
    """

    def __init__(self, whole: Scenario, assembly: Assembly) -> None:
        self.assembly, (body,) = assembly, whole.bodies
        self._kind = body.kind
        keys = {
            name: state_key(part.name, own.name)
            for part, names in zip(assembly.bodies, assembly.names, strict=True)
            for name, own in names.items()
        }
        self.keys = {state.name: keys[state.name] for state in body.kind.states}
        self.memory = {keys[symbol.name]: symbol.name for symbol in body.kind.memory}
        self.rests = assembly.model.kinds[0].rests
        speeds = set(body.kind.inertia.speeds if body.kind.inertia else ())
        self.speeds = [i for i, state in enumerate(body.kind.states) if state in speeds]
        bodies = []
        for part, names in zip(assembly.bodies, assembly.names, strict=True):
            start = {own.name: body.initial[n] for n, own in names.items() if n in body.initial}
            bodies.append(replace(part, initial={**part.initial, **start}))
        self._bodies = tuple(bodies)
        symbols = {name: sympy.Symbol(key, real=True) for name, key in self.keys.items()}
        rules = dict.fromkeys(rule for rule, _ in whole.requirements)
        self._requirements = tuple((renamed(rule, symbols), "") for rule in rules)

    def scenario(self, whole: Scenario, settings: Settings) -> Scenario:
        """A step of the whole is one of each part, so their budget is so many times as large."""
        atol = self.named(settings.atol) if isinstance(settings.atol, Mapping) else settings.atol
        steps = min(settings.max_steps * len(self._bodies), 10**12)
        return replace(
            whole,
            model=self.assembly.model,
            bodies=self._bodies,
            links=self.assembly.links,
            values=self.named(whole.values),
            requirements=self._requirements,
            settings=replace(settings, atol=atol, max_steps=steps, samples=None),
            exact={},
            scene=(),
        )

    def named(self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Values of the whole's parameters and states, under the parts' names."""
        return {self.keys.get(name, name): value for name, value in values.items()}

    def names(self, names: Sequence[str]) -> list[str]:
        return [self.keys.get(name, name) for name in names]

    @cached_property
    def layout(self) -> Layout:
        return Layout(("",), (tuple(self.keys),), dict(self._kind.units))

    @cached_property
    def columns(self) -> Ints:
        """For each state of the whole, its place in the parts' flat vector."""
        keys = (state_key(body.name, s.name) for body in self._bodies for s in body.kind.states)
        places = {key: i for i, key in enumerate(keys)}
        return np.array([places[key] for key in self.keys.values()])

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The names of the whole's modes and events."""
        events = (name for own in self.assembly.events for name in own.values())
        return tuple(dict.fromkeys((*self._kind.modes, *events)))

    def event_labels(self, labels: Sequence[str], label: Ints, bodies: Ints) -> Ints:
        """For events of the parts, the places of their names in `Split.labels`."""
        places, events = self._label_places, self.assembly.events
        pairs = zip(bodies[:, 0].tolist(), label.tolist(), strict=True)
        return np.array([places[events[body][labels[own]]] for body, own in pairs], dtype=np.int64)

    @cached_property
    def _label_places(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.labels)}


def split_of(scenario: Scenario, settings: Settings, wrt: Sequence[str] = ()) -> Split | None:
    """None if the scenario is to be solved whole, under these resolved settings."""
    if settings.solver != EVENT or settings.until or len(scenario.bodies) > 1:
        return None
    if not (assembly := assembly_of(scenario.model)) or scenario.t_end is None:
        return None
    split = _split(_Prepared(scenario, assembly))
    if not all(name in scenario.declared or name in split.keys for name in wrt):
        return None
    try:
        program_of(assembly.model, 1 + len(wrt))
    except ScenarioError:  # the whole gives the complaint under the user's names
        return None
    return split


@dataclass(frozen=True)
class _Prepared:
    """Equal for scenarios that differ only in values, span or settings."""

    scenario: Scenario = field(compare=False)
    assembly: Assembly = field(compare=False)
    identity: tuple[int, ...] = field(init=False)

    def __post_init__(self) -> None:
        shared = self.assembly, self.scenario.bodies, self.scenario.requirements
        object.__setattr__(self, "identity", tuple(map(id, shared)))


@lru_cache(maxsize=8)
def _split(prepared: _Prepared) -> Split:
    return Split(prepared.scenario, prepared.assembly)
