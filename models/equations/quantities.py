"""pint's quantities among the values that equations in Python are given."""

from collections.abc import Mapping
from typing import Any

from ...core.errors import ScenarioError
from ...core.units import in_si, is_si, magnitude, unit_of
from .symbols import symbol_of


def with_unit(key: Any, value: Any, units: Mapping[Any, str]) -> tuple[Any, str]:
    """A quantity in the unit that `units` declare for it, or else in SI. All else has no unit."""
    if not unit_of(value):
        return value, ""
    name = symbol_of(key).name
    declared = {symbol_of(own).name: unit for own, unit in units.items()}
    if unit := declared.get(name):
        return magnitude(name, value, unit), unit
    for unit in (unit for unit in declared.values() if not is_si(unit)):
        raise ScenarioError(
            f"{name} is a quantity, but with {unit} among the units the model is not in SI; "
            "give a plain number."
        )
    return in_si(value)
