"""The further arguments of a traced function, whose numbers become named parameters."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...core.errors import ScenarioError
from ...core.units import in_si, unit_of
from .substitutes import substitute
from .values import is_traced, lifted

LARGEST_ARRAY = 100
"""A longer array is data, and no set of parameters."""

_TURNS = re.compile(r"\b(?:turn\b|revolution)")

_Change = Callable[[str, Any], Any]


def named(function: Any, args: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """Each of the arguments that follow t and y, with the name that `function` gives it."""
    names: list[str] = []
    with suppress(TypeError, ValueError):  # a callable need not have a signature
        declared = list(inspect.signature(function).parameters.values())[2:]
        names = [p.name for p in declared if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    for index, value in enumerate(args):
        yield names[index] if index < len(names) else f"arg{index}", value


def with_numbers(
    value: Any, name: str, change: _Change, other: _Change = lambda _, value: substitute(value)
) -> Any:
    """`value` with ``change(name, number)`` for each number in it, and `other` for the rest.

    Keys and fields keep their names. The entries of a sequence p are p_0, p_1 and so on.
    """
    if isinstance(value, Real) and not isinstance(value, bool):
        return change(name, value) if np.isfinite(float(value)) else value
    if isinstance(value, dict):
        return {
            key: with_numbers(
                item, key if str(key).isidentifier() else f"{name}_{index}", change, other
            )
            for index, (key, item) in enumerate(value.items())
        }
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return type(value)(**with_numbers(value._asdict(), name, change, other))
    if isinstance(value, SimpleNamespace) or _is_record(value):
        keys = [own.name for own in fields(value)] if is_dataclass(value) else list(vars(value))
        twin = copy(value)
        for key in keys:
            object.__setattr__(twin, key, with_numbers(getattr(value, key), key, change, other))
        return twin
    if isinstance(value, list | tuple) and len(value) <= LARGEST_ARRAY:
        return type(value)(
            with_numbers(v, f"{name}_{i}", change, other) for i, v in enumerate(value)
        )
    if isinstance(value, np.ndarray) and value.size <= LARGEST_ARRAY:
        entries = with_numbers(value.tolist(), name, change, other)
        return lifted(np.array(entries, dtype=object)) if is_traced(entries) else value
    return other(name, value)


def without_units(function: Any, args: Sequence[Any]) -> tuple[Sequence[Any], dict[str, str]]:
    """`args` with pint's quantities as numbers in SI, and their units by name."""
    units: dict[str, str] = {}

    def plain(name: str, value: Any) -> Any:
        if unit_of(value):
            if _TURNS.search(unit_of(value)):
                raise ScenarioError(
                    f"args: {name} is {value}, and the function may count radians or whole turns; "
                    "give it in rad or rad/s, or as a plain number."
                )
            value, unit = in_si(value)
            units[name] = unit
            with_numbers(value, name, lambda entry, _: units.setdefault(entry, unit))
        return value

    copies = [with_numbers(value, name, plain, plain) for name, value in named(function, args)]
    return copies if units else args, units


def _is_record(value: Any) -> bool:
    """Whether it is a dataclass that holds nothing but what it was given.

    What ``__post_init__`` or a cached property has derived would not follow a parameter.
    """
    if not is_dataclass(value) or isinstance(value, type) or hasattr(value, "__post_init__"):
        return False
    given = {own.name for own in fields(value) if own.init}
    return len(given) == len(fields(value)) and getattr(value, "__dict__", {}).keys() <= given
