"""How a scenario is to be solved."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from math import inf
from numbers import Integral, Real
from typing import Any, Literal, Protocol, TypedDict

from .errors import ScenarioError, suggestion

EVENT_HANDLING = ("locate", "step-end")

FIRST_CHOICE = "rk45"
"""The solver that is tried first if none is named."""


class ByState(dict[str, float]):
    """A number for each of some states. It can be hashed, since settings are keys of caches."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class Coefficients(Protocol):
    """A `Tableau` or a `Multistep`."""

    def as_table(self) -> Mapping[str, Any]: ...


class Controls(TypedDict, total=False):
    """The keywords that change `Settings`, less those that some studies choose themselves."""

    atol: float | Mapping[str, float] | None
    max_step: float | None
    first_step: float | None
    events: Literal["locate", "step-end"] | None
    max_steps: int | None
    max_events: int | None
    max_seconds: float | None
    until: str | None
    check: bool | None


class Accuracy(Controls, total=False):
    """The keywords of a study that names its solvers in another way."""

    rtol: float | None
    step: float | None


class StudySettings(Accuracy, total=False):
    """The keywords of a study with one solver. Its `samples` are runs, and no setting."""

    solver: str | type | Coefficients | None


class SolverSettings(StudySettings, total=False):
    """A keyword for each of the `Settings`. None leaves one as it is."""

    samples: int | None


@dataclass(frozen=True)
class Settings:
    """The ``[solver]`` table. None means the solver's own default.

    Attributes
    ----------
    solver
        A solver's name, an `OdeSolver` subclass, or a Butcher tableau. None if none is named.
    atol
        One absolute tolerance, which may be 0, or a table of them by state.
    max_step, first_step
        The longest step of an adaptive solver, and its first.
    check
        Whether runs are audited. With None, a single run is, and so is a sample of a batch.
    samples
        Keep the motion only at this many evenly spaced times, to save memory.
    until
        End the run just after an event: ``"impact"``, or ``"impact:3"`` for the third.
    max_seconds
        A budget of wall time for each run.
    """

    solver: Any = None
    rtol: float | None = None
    atol: float | Mapping[str, float] | None = None
    step: float | None = None
    events: Literal["locate", "step-end"] = "locate"
    max_steps: int = 2_000_000
    max_events: int = 200_000
    samples: int | None = None
    until: str | None = None
    max_seconds: float | None = None
    max_step: float | None = None
    first_step: float | None = None
    check: bool | None = None

    def __post_init__(self) -> None:
        self._check_atol()
        if not isinstance(self.check, bool | None):
            raise ScenarioError(f"solver.check is {self.check!r}; give true or false.")
        for name in ("rtol", "step", "max_seconds", "max_step", "first_step"):
            value, high = getattr(self, name), 1.0 if name == "rtol" else inf
            if value is not None and not (_is(value, Real) and 0 < value < high):
                limit = " and below 1" if name == "rtol" else ""
                raise ScenarioError(f"solver.{name} is {value!r}; give a number above 0{limit}.")
        for name, low, most in (
            ("max_steps", 1, 10**12),
            ("max_events", 1, 10**9),
            ("samples", 2, 10**6),
        ):
            value = getattr(self, name)
            if value is not None and not (_is(value, Integral) and low <= value <= most):
                raise ScenarioError(
                    f"solver.{name} is {value!r}; give a whole number from {low} to {most:,}."
                )
        if self.events not in EVENT_HANDLING:
            hint = suggestion(str(self.events), EVENT_HANDLING)
            raise ScenarioError(f"solver.events cannot be {self.events!r}. {hint}")
        if self.until is not None and not (isinstance(self.until, str) and all(self.last_event)):
            raise ScenarioError(
                f'solver.until is {self.until!r}; give the name of an event, such as "impact", '
                'or "impact:3" for the third.'
            )

    def _check_atol(self) -> None:
        given: dict[str, Any] = {} if self.atol is None else {"": self.atol}
        if isinstance(self.atol, Mapping):
            given = {f".{key}": value for key, value in self.atol.items()}
            object.__setattr__(self, "atol", ByState(self.atol))
        for key, value in given.items():
            if not (_is(value, Real) and 0 <= value < inf):
                raise ScenarioError(f"solver.atol{key} is {value!r}; give a number of at least 0.")

    @property
    def last_event(self) -> tuple[str, int]:
        """The name in `until`, and how many such events end the run."""
        name, colon, count = (self.until or "").rpartition(":")
        return (
            (name.strip(), int(count))
            if colon and count.strip().isdecimal()
            else (name + colon + count, 1)
        )

    @property
    def name(self) -> str:
        """The solver's name, also when it is a user's class or tableau."""
        if self.solver is None or isinstance(self.solver, str):
            return self.solver or FIRST_CHOICE
        return str(getattr(self.solver, "name", None) or getattr(self.solver, "__name__", "custom"))

    def updated(self, **changes: Any) -> "Settings":
        """These settings with the `changes` that are not None."""
        for name in changes.keys() & {"t_start", "t_end"}:
            raise ScenarioError(
                f"{name} is not a solver setting; give it with the scenario, as in "
                f'stickslip.load(source, {{"{name}": ...}}).'
            )
        for name in changes.keys() - _NAMES:
            raise ScenarioError(f"{name} is not a solver setting. {suggestion(name, _NAMES)}")
        given = {name: value for name, value in changes.items() if value is not None}
        are_choices = all(type(value) in (str, bool) for value in given.values())
        if given and are_choices and isinstance(self.solver, str | None):
            return _with_choices(self, **given)
        return replace(self, **given) if given else self


@lru_cache(maxsize=64)
def _with_choices(settings: Settings, **choices: Any) -> Settings:
    """Checking new settings would take a tenth of a shot's time."""
    return replace(settings, **choices)


_NAMES = tuple(setting.name for setting in fields(Settings))


def _is(value: object, number: type) -> bool:
    return isinstance(value, number) and not isinstance(value, bool)
