"""Coefficients of friction that a file gives as plain numbers, as parameters for a study."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...core.scenario import Scenario
from ..loading import from_tables

_MEANINGS = {
    "friction": "friction of {} while it slips",
    "static_friction": "friction of {} while it sticks",
    "rolling_arm": "rolling arm of {}",
}


def with_named_coefficients(scenario: Scenario, only: Collection[str] | None) -> Scenario:
    """The same problem, with a parameter such as ``belt_static_friction`` for each such number.

    The names are those that a contact's material gives. Without `only`, all are made.
    """
    source = scenario.source or {}
    if "lagrangian" not in source:
        return scenario
    parameters: dict[str, Any] = {}
    contacts = {name: dict(table) for name, table in source.get("contacts", {}).items()}
    for contact, table in contacts.items():
        numbers = {key: _number(table.get(key)) for key in _MEANINGS}
        for key, value in numbers.items():
            name = f"{contact}_{key}".replace("-", "_")
            taken = name in scenario.declared or name in scenario.state_keys
            if value > 0 and not taken and (only is None or name in only):
                meaning = _MEANINGS[key].format(contact)
                parameters[name] = {"value": value, "low": 0, "meaning": meaning, "friction": True}
                table[key] = name
        # Static friction may not be the lower, so two that are equal can only move together.
        if only is None and 0 < numbers["friction"] == numbers["static_friction"]:
            parameters.pop(table.pop("static_friction"), None)
    if not parameters:
        return scenario
    parameters = {**source.get("parameters", {}), **parameters}
    named = from_tables({**source, "contacts": contacts, "parameters": parameters}, scenario.name)
    kept = {field: getattr(scenario, field) for field in ("t_start", "t_end", "settings")}
    return replace(named, values={**named.values, **scenario.values}, **kept)


def _number(given: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(given)
    return 0.0
