"""Measured curves in equations that are written in Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

from ...core.curve import Samples
from ...core.errors import ScenarioError
from ...core.expressions import calling
from ...core.scenario import Scenario
from ...core.units import in_si, is_si, unit_of

Curves: TypeAlias = Mapping[str, Sequence[Any]]
"""By name, ``(x, y)``, ``(x, y, between)`` or ``(x, y, between, beyond)``."""

P = ParamSpec("P")
T = TypeVar("T")


def with_curves(function: Callable[P, T]) -> Callable[P, T]:
    """Let the expressions that `function` reads call those of its keyword ``curves``."""

    @wraps(function)
    def wrapped(*arguments: P.args, **keywords: P.kwargs) -> T:
        given: Any = keywords.get("curves") or {}
        curves = {str(name): _samples(str(name), parts) for name, parts in given.items()}
        with calling(curves):
            made: Any = function(*arguments, **keywords)
        if any(not is_si(unit_of(part)) for parts in given.values() for part in parts):
            _require_si(made)
        return cast(T, replace(made, curves=curves) if isinstance(made, Scenario) else made)

    return wrapped


def _samples(name: str, parts: Any) -> Samples:
    if not isinstance(parts, tuple | list) or len(parts) not in (2, 3, 4):
        raise ScenarioError(
            f'curves.{name}: give (x, y), (x, y, "cubic") or (x, y, "cubic", "zero").'
        )
    x, y = (in_si(part)[0] if unit_of(part) else part for part in parts[:2])
    return Samples(name, x, y, *parts[2:])


def _require_si(made: Any) -> None:
    """Quantities were converted to SI, which is right only for a model that is in SI throughout."""
    if not isinstance(made, Scenario) or not all(
        is_si(made.unit(name)) for name in ("t", *made.declared, *made.state_keys)
    ):
        raise ScenarioError(
            "curves has a quantity, but the model is not known to be in SI; give plain numbers."
        )
