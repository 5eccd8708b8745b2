"""Checking the tables of a scenario file, with one-line complaints that name the key."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from .errors import ScenarioError, suggestion

Number: TypeAlias = Annotated[float, Field(strict=True, allow_inf_nan=False)]
"""A finite number: neither ``true`` nor ``"1.5"`` counts as one."""

Positive: TypeAlias = Annotated[Number, Field(gt=0)]
NonNegative: TypeAlias = Annotated[Number, Field(ge=0)]
Whole: TypeAlias = Annotated[int, Field(strict=True)]
Flag: TypeAlias = Annotated[bool, Field(strict=True)]
Pair: TypeAlias = Annotated[tuple[Number, ...], Field(min_length=2, max_length=2)]
Triple: TypeAlias = Annotated[tuple[Number, ...], Field(min_length=3, max_length=3)]

COMMON_KEYS = ("model", "t_start", "t_end", "preset", "solver", "parameters", "curves")
"""The keys at the top of any scenario file, whatever its model."""


class Table(BaseModel):
    """Base of every table. It refuses unknown keys; a validator may raise `ValueError`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(data, Mapping) and cls.model_config.get("extra") == "forbid":
            for key in data:
                if key not in known:
                    raise PydanticCustomError("unknown_key", "", {"key": key, "known": known})
        return data


T = TypeVar("T", bound=Table)

_CURES = {
    "bool_type": "give true or false",
    "dict_type": "give a table",
    "finite_number": "give a finite number",
    "float_type": "give a number",
    "greater_than": "give a number above {gt:g}",
    "greater_than_equal": "give a number of at least {ge:g}",
    "int_type": "give a whole number",
    "less_than": "give a number below {lt:g}",
    "less_than_equal": "give a number of at most {le:g}",
    "list_type": "give a list in square brackets",
    "literal_error": "give {expected}",
    "model_type": "give a table",
    "string_type": "give text in quotes",
    "too_long": "give at most {max_length} entries",
    "too_short": "give at least {min_length} entries",
    "tuple_type": "give a list in square brackets",
}


def validate(table: type[T], data: Any, place: str = "") -> T:
    """`data` as a `table`, or a `ScenarioError` about its first fault. `place` prefixes keys."""
    try:
        return table.model_validate(data)
    except ValidationError as error:
        raise ScenarioError(_complaint(error.errors()[0], data, place)) from None


def unknown_key(place: str, key: str, known: Iterable[str], what: str = "a known key") -> str:
    """The complaint about a `key` that the table at `place` does not have."""
    if not place:
        return f"{key} is not {what}. {suggestion(key, [*known, *COMMON_KEYS])}"
    if key in COMMON_KEYS:
        return f"{place}.{key} is not {what}; move {key} above the first [table] of the file."
    return f"{place}.{key} is not {what}. {suggestion(key, known)}"


def brief(value: object) -> str:
    """A value as a message quotes it: on one line, and short."""
    text = str(value).lower() if isinstance(value, bool) else " ".join(repr(value).split())
    return text if len(text) <= 60 else text[:57] + "..."


def _complaint(error: ErrorDetails, data: Any, prefix: str) -> str:
    kind, context = error["type"], error.get("ctx", {})
    place = _place(error, data, prefix)
    if kind == "unknown_key":
        return unknown_key(place, str(context["key"]), context["known"])
    if kind == "missing":
        return f"{place} is missing; add it."
    if kind == "value_error":
        return f"{place}: {context['error']}" if place else str(context["error"])
    if kind in ("list_type", "tuple_type") and isinstance(error["input"], Mapping):
        return f"{place} is one table; give a list, by heading each with [[double brackets]]."
    if kind == "model_type" and (key := place.rpartition(".")[2]) in COMMON_KEYS and key != place:
        return unknown_key(place.rpartition(".")[0], key, ())
    cure = _CURES[kind].format(**context) if kind in _CURES else error["msg"].lower()
    return f"{place or 'the scenario'} is {brief(error['input'])}; {cure}."


def _place(error: ErrorDetails, data: Any, place: str) -> str:
    """The path to the fault, without the names of a union's members that pydantic puts in."""
    path = error["loc"]
    for depth, part in enumerate(path, 1):
        present = (isinstance(data, Mapping) and part in data) or (
            isinstance(data, list | tuple) and isinstance(part, int) and part < len(data)
        )
        if present or (error["type"] == "missing" and depth == len(path)):
            place += f"[{part}]" if isinstance(part, int) else f".{part}"
        if present:
            data = data[part]
    return place.lstrip(".")
