"""A problem to solve: a model, its bodies, the values of its parameters, and a span of time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, isfinite
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .curve import Samples
from .errors import ScenarioError, suggestion
from .model import Coupling, Expr, Family, Kind, Model, Parameter
from .settings import Settings, SolverSettings
from .shapes import Shape
from .units import magnitude

if TYPE_CHECKING:
    from .to_scipy import ScipyProblem

Judge: TypeAlias = Callable[[Sequence[tuple[str, tuple[str, ...]]]], Mapping[str, Any]]
"""From the name and bodies of each event to verdicts, such as whether a shot scored."""


@dataclass(frozen=True)
class Body:
    """One body. The only body of a system may have the name ``""``.

    `initial` gives states and memory by name, as numbers or expressions of parameters; the rest
    start at zero. Without a `mode`, the kind's choices decide, or else its first mode. `features`
    gives the constants of each of its corners, edges and the like.
    """

    name: str
    kind: Kind
    initial: Mapping[str, Expr] = field(default_factory=dict)
    mode: str | None = None
    features: Mapping[Family, Sequence[tuple[float, ...]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Link:
    """One coupling between two named bodies, with a number for each of its constants."""

    coupling: Coupling
    bodies: tuple[str, str]
    constants: Mapping[str, float] = field(default_factory=dict)


def state_key(body: str, state: str) -> str:
    """The name of a body's state in summaries and overrides: ``white.x``, or a bare ``x``."""
    return f"{body}.{state}" if body else state


@dataclass(frozen=True, eq=False)
class Scenario:
    """Everything that a run needs.

    Attributes
    ----------
    values
        Parameters that differ from their default, and initial states (``white.vx``) that replace
        the body's own.
    setup
        Further parameters that only initial values use, such as those of a stroke.
    requirements
        Conditions on the parameters, each with the complaint if it fails.
    t_end
        With None, the run goes on until every body is at rest. Before `t_start`, it runs backwards.
    exact
        The closed form, if one is known: states (``white.x``) as expressions of ``t`` and the
        parameters. It holds only for the bodies' own initial values.
    curves
        The measured curves that its expressions may call, by name.
    name
        Where the scenario came from, for messages and file names.
    source
        The tables of the scenario file, presets merged in; None for a model written in Python.
    """

    model: Model
    bodies: tuple[Body, ...]
    links: tuple[Link, ...] = ()
    values: Mapping[str, float] = field(default_factory=dict)
    setup: tuple[Parameter, ...] = ()
    requirements: tuple[tuple[Expr, str], ...] = ()
    t_start: float = 0.0
    t_end: float | None = None
    settings: Settings = field(default_factory=Settings)
    exact: Mapping[str, Expr] = field(default_factory=dict)
    scene: tuple[Shape, ...] = ()
    judge: Judge | None = None
    name: str = "scenario"
    source: Mapping[str, Any] | None = None
    curves: Mapping[str, Samples] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.bodies:
            raise ScenarioError("there are no bodies; give at least one.")
        if not isfinite(self.t_start):
            raise ScenarioError(f"t_start is {self.t_start}; give a finite number.")
        if self.t_end is not None and not isfinite(self.t_end):
            raise ScenarioError(f"t_end is {self.t_end}; give a finite time.")
        if self.sense < 0 and (what := self.model.irreversible):
            raise ScenarioError(
                f"t_end is {self.t_end:g}, before t_start, but {what} cannot run backwards; "
                "give a later t_end."
            )
        for name, value in self.values.items():
            if not self._is_valid_float(name, value) and self.checked(name, value).ndim:
                raise ScenarioError(f"{name} is {value!r}; give one number.")

    def _is_valid_float(self, name: str, value: object) -> bool:
        """The usual case of `checked`, without the arrays that take ten times as long."""
        limits = self.declared.get(name, _ANY)
        return (
            isinstance(value, float)
            and self._has(name)
            and isfinite(value)
            and limits.low <= value <= limits.high
            and (value > 0 or not limits.positive)
        )

    def _has(self, name: str) -> bool:
        return name in self.declared or name in self._states

    @cached_property
    def _states(self) -> frozenset[str]:
        return frozenset(self.state_keys)

    @cached_property
    def declared(self) -> Mapping[str, Parameter]:
        """Every parameter by name: the model's, then the set-up's."""
        return {parameter.name: parameter for parameter in (*self.model.parameters, *self.setup)}

    @cached_property
    def parameters(self) -> Mapping[str, float]:
        """The value of every parameter."""
        return {name: float(self.values.get(name, p.default)) for name, p in self.declared.items()}

    @cached_property
    def state_keys(self) -> tuple[str, ...]:
        """Every state of every body, in order."""
        return tuple(state_key(b.name, s.name) for b in self.bodies for s in b.kind.states)

    @property
    def sense(self) -> int:
        """1 if time runs forwards, -1 if backwards."""
        return -1 if self.t_end is not None and self.t_end < self.t_start else 1

    def __repr__(self) -> str:
        end = "rest" if self.t_end is None else f"{self.t_end:g}"
        return (
            f"<Scenario {self.name}: model {self.model.name}, {len(self.state_keys)} states, "
            f"t from {self.t_start:g} to {end}, with {self.settings.name}>"
        )

    def with_values(self, values: Mapping[str, float]) -> "Scenario":
        """This scenario with other parameters or initial states, or ``t_start`` or ``t_end``."""
        new = {name: self._plain(name, value) for name, value in values.items()}
        span = {
            name: _time(name, new.pop(name))
            for name in ("t_start", "t_end")
            if name in new and not self._has(name)
        }
        return replace(self, values={**self.values, **new}, **span)

    def with_settings(self, **changes: Unpack[SolverSettings]) -> "Scenario":
        """This scenario with other solver settings; None leaves a setting as it is."""
        return replace(self, settings=self.changed_settings(changes))

    def changed_settings(self, changes: Mapping[str, Any]) -> Settings:
        """Its settings with `changes`, whose steps may be pint quantities."""
        steps = changes.keys() & {"step", "max_step", "first_step"}
        plain = {name: magnitude(name, changes[name], self.model.time_unit) for name in steps}
        return self.settings.updated(**{**changes, **plain})

    def to_scipy(self, mode: str | None = None) -> "ScipyProblem":
        """The functions that `solve_ivp` takes for one mode, by default that at the start."""
        from .to_scipy import to_scipy

        return to_scipy(self, mode)

    def latex(self) -> str:
        """The equations for a paper, in LaTeX for amsmath."""
        from .latex import latex

        return latex(self)

    def unit(self, name: str) -> str:
        """The declared unit of a parameter, a state or a time, or ``""``."""
        if name in self.declared:
            return self.declared[name].unit
        if name in ("t", "t_start", "t_end"):
            return self.model.time_unit
        body, _, state = name.rpartition(".")
        return next((b.kind.units.get(state, "") for b in self.bodies if b.name == body), "")

    def _plain(self, name: str, values: Any) -> Any:
        """A pint quantity as numbers in the unit of `name`."""
        return values if isinstance(values, float) else magnitude(name, values, self.unit(name))

    def numbers(self, name: str, values: ArrayLike) -> NDArray[np.float64]:
        """`values` as floats, if `name` is a parameter or an initial state."""
        if not self._has(name):
            hint = suggestion(name, [*self.declared, *self.state_keys])
            raise ScenarioError(f"{name} is not a parameter or state of {self.model.name}. {hint}")
        given = np.asarray(self._plain(name, values))
        if given.dtype.kind not in "iuf":
            raise ScenarioError(f"{name} is {_brief(values)}; give a number.")
        return given.astype(float, copy=False)

    def valid(self, name: str, numbers: NDArray[np.float64] | float) -> NDArray[np.bool_]:
        """Which of `numbers` are within the range of `name`."""
        limits = self.declared.get(name, _ANY)
        inside = np.isfinite(numbers) & (limits.low <= numbers) & (numbers <= limits.high)
        return np.asarray(inside & (numbers > 0) if limits.positive else inside)

    def checked(self, name: str, values: ArrayLike) -> NDArray[np.float64]:
        """`values` as floats, if all are valid for the parameter or initial state `name`."""
        numbers = self.numbers(name, values)
        for wrong in numbers[~self.valid(name, numbers)].flat:
            raise ScenarioError(
                f"{name} is {wrong:g}; give {_range(self.declared.get(name, _ANY))}."
            )
        return numbers


_ANY = Parameter("", 0.0)


def as_scenario(given: object) -> Scenario:
    """What a user passed as a scenario, if it is one."""
    if not isinstance(given, Scenario):
        raise ScenarioError(f"{given!r:.60} is not a Scenario; make one with stickslip.load.")
    return given


def _time(name: str, value: Any) -> Any:
    if value is None and name == "t_end":
        return None
    if np.ndim(value) or np.asarray(value).dtype.kind not in "iuf":
        raise ScenarioError(f"{name} is {_brief(value)}; give a number.")
    return float(value)


def _brief(value: object) -> str:
    text = " ".join(repr(value).split())
    return text if len(text) <= 40 else text[:37] + "..."


def _range(limits: Parameter) -> str:
    low, high, positive = limits.low, limits.high, limits.positive
    bounds = []
    if positive and low <= 0:
        bounds.append("above 0")
    elif low > -inf:
        bounds.append(f"of at least {low:g}")
    if high < inf:
        bounds.append(f"at most {high:g}")
    return f"a finite number {' and '.join(bounds)}".rstrip()
