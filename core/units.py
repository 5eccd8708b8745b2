"""Conversion between units, by pint, which is imported only when two units differ."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ScenarioError

Undeclared: TypeAlias = Literal["convert", "ratios", "refuse"]
"""What becomes of a unit other than SI's where no unit is declared: it is converted to SI, it is
converted only if it is a ratio such as %, or it is refused."""

_COMMON_SI = {"s", "m", "kg", "N", "rad", "m/s", "m/s^2", "rad/s"}
TRANSLATIONS = {
    r"sekunden?|secondes?|segundos?|secondi": "second",
    r"mill?i(?:sekunden?|secondes?|segundos?|secondi)": "millisecond",
    r"minut(?:en|os?|i)": "minute",
    r"stunden?|heures|horas": "hour",
    r"tage|jours|días|giorni": "day",
    r"mill?[ií]m[eè]tr(?:es|os|i)": "millimeter",
    r"[cz]ent[ií]m[eè]t(?:er|res|ros|ri)": "centimeter",
    r"degrés": "degree",
    r"prozent": "percent",
}
"""Common units as they are spelt out in German, French, Spanish and Italian."""

_SPELLINGS = (
    *((rf"(?i)\b(?:{words})\b", unit) for words, unit in TRANSLATIONS.items()),
    (r"^(?:au|[aA]\.\s?[uU]\.?)$", "arbitrary"),
    (r"\*\*", "^"),
    ("\N{MINUS SIGN}", "-"),
    (r"^10(?:\^|(?=-))(-?\d)[ ·*](?!deg[CF])(?=[^\W\d])", r"power_of_ten^\1 "),
    (r"[·\N{DOT OPERATOR}]|(?<!\d)\.", " "),
    (r"(?<=[^\W\d])(?=-?\d)", "^"),
    (r"\b([kcm]?m)([sh]) ?(?=\^-)", r"\1 \2"),
    (r"^-$", "1"),
    (r"^/", "1/"),
    (r"\bK(?=(?:N|Nm|Pa)\b)", "k"),
    (r"\bdeg +([CF])\b", r"deg\1"),
    (r"/ ?([kMm]?N)-?([cm]?m|s)$", r"/(\1 \2)"),
    (r"\b([kMm]?N)-?([cm]?m|s)\b", r"\1 \2"),
    (r"^(lb|oz)[fs]?[-* ]?(ft|in)$", r"\1f \2"),
    (r"^(ft|in)[-* ]?(lb|oz)[fs]?$", r"\2f \1"),
    (r"\brevs?\b|^r(?=/(?:min|s)$)", "revolution"),
    (r"\b(milli|micro)s\b", r"\1second"),
    (r"\bpct\b", "%"),
    (r"\bkmp?h\b", "km/h"),
    (r"\bdps\b", "deg/s"),
)
"""How people write units, and how pint does. To pint, ``Nm`` is a count of yarn, and
``ms^-1`` is per millisecond."""

_SECOND_MEANINGS = {
    **dict.fromkeys(("g", "G"), "standard_gravity"),
    **dict.fromkeys(("lb", "lbs"), "force_pound"),
    "mg": "millistandard_gravity",
    "gal": "galileo",
    **dict.fromkeys(("mil", "mils"), "thou"),
    "C": "degC",
    "F": "degF",
    "H": "hour",
}
"""Units that also stand for one of another kind, so that only the wanted unit can tell."""

_DOUBTFUL = re.compile(r"pixel|\b(grade|gigaradian|ton|decibel)\b")
"""pint's pixel is a 96th of an inch, and a camera's is not. Grad is German for a degree, there are
three tons, and a decibel is of power or of amplitude."""

_REGIONAL = re.compile(r"\b(gallon|horsepower|mil)\b")
"""Abbreviated, these may be American, British or metric. This mil is the angle."""

_GUESSED = re.compile(
    r"power_of_ten|atomic|enzyme|molar|^1 / (?:minute|hour)$|(?:/ | \* )millikelvin"
    r"|(?:/ | \* )millisecond|millisecond \*"
)
"""Readings that only a declared unit can confirm. U/min and 1/min are often revolutions, and the
m in kg/ms or W/mK is often a metre."""

_FORMULA = re.compile(r"(?:[^\W\d]|[%‰° */()]|1(?!\w)|\^ ?-?\d(?:\.\d+)?(?! ?[\d^])){1,100}")
"""pint evaluates arithmetic, so it is given no number but 1 and small powers."""


def converted(
    values: ArrayLike, unit: str, wanted: str, undeclared: Undeclared = "ratios"
) -> NDArray[np.float64]:
    """`values`, which are in `unit`, in the `wanted` unit. Either is ``""`` if it is not known.

    A `ScenarioError` names the unit that is not understood or does not fit.
    """
    numbers = np.asarray(values, dtype=float)
    if unit in ("", wanted) or (not wanted and unit in _COMMON_SI):
        return numbers
    if not _readings(unit):
        raise ScenarioError(f"the unit {unit!r:.60} is not understood")
    source, target = _pair(unit, wanted) if wanted else _pair_with_si(unit, undeclared)
    is_regional = {*_REGIONAL.findall(f"{source:D}")} - {*_REGIONAL.findall(f"{target:D}")}
    if is_regional and re.search(r"(?i)\b(gal|hp|mils?)\b", unit):
        raise ScenarioError(f"the unit {unit!r} has several sizes")
    quantity = _registry().Quantity(numbers, source)
    if "delta_" in f"{source:D} {target:D}":  # the other is a difference of temperatures too
        quantity = quantity - _registry().Quantity(0, source)
        target = (_registry().Quantity(0, target) - _registry().Quantity(0, target)).units
    return np.asarray(quantity.m_as(target))


def magnitude(name: str, value: Any, wanted: str, undeclared: Undeclared = "ratios") -> Any:
    """A pint quantity, or a list of them, as numbers in the `wanted` unit.

    Masked entries become NaN, and dates are refused. All else is kept.
    """
    if getattr(getattr(value, "dtype", None), "kind", "") == "M":
        raise ScenarioError(f"{name} holds dates; subtract the first, to give durations.")
    if type(value).__name__ == "MaskedArray":  # importing numpy.ma would slow every start
        value = value.astype(float).filled(np.nan)
    if isinstance(value, list | tuple) and any(hasattr(own, "m_as") for own in {*map(type, value)}):
        return [magnitude(name, item, wanted, undeclared) for item in value]
    numbers, unit = numbers_and_unit(value)
    is_label = hasattr(value, "dims") and not numbers_and_unit(value.data)[1]
    if not unit or (is_label and not wanted):  # one run's states may start another
        return value
    try:
        return converted(numbers, unit, wanted, undeclared)[()]
    except ScenarioError as error:
        raise ScenarioError(f"{name}: {error}; give plain numbers in the model's unit.") from None


def numbers_and_unit(value: Any) -> tuple[Any, str]:
    """Of a quantity, a column with `attrs`, or durations. All else has the unit ``""``."""
    if hasattr(value, "dims") and hasattr(value, "attrs"):
        numbers, unit = numbers_and_unit(value.data)
        return numbers, unit or unit_in_attrs(value, getattr(value, "name", None))
    if isinstance(value, np.ndarray) and (
        own := getattr(value, "unit", getattr(value, "units", ""))
    ):
        return np.asarray(value), str(own)  # as astropy and unyt have them
    if getattr(getattr(value, "dtype", None), "kind", "") == "m":
        return np.asarray(value) / np.timedelta64(1, "s"), "s"
    if unit := unit_of(value):
        return value.magnitude, unit
    return value, unit_in_attrs(value, getattr(value, "name", None))


def unit_in_attrs(holder: Any, name: Any) -> str:
    """The unit that the `attrs` of a column or of its table give to the column `name`."""
    attrs = getattr(holder, "attrs", None)
    units = set()
    for key, own in attrs.items() if isinstance(attrs, Mapping) else ():
        if str(key).lower() in ("unit", "units"):
            units.add(_unit_named(own, name))
        elif key == name and isinstance(own, Mapping):
            units.add(_unit_named(own.get("units", own.get("unit")), name))
    if len(units := units - {""}) > 1:
        raise ScenarioError(f"the attrs of {name} give it {' and '.join(sorted(units))}; keep one.")
    return "".join(units)


def _unit_named(units: Any, name: Any) -> str:
    unit = units.get(name) if hasattr(units, "keys") else units
    if isinstance(unit, list | tuple | np.ndarray):
        raise ScenarioError("the attrs list units without names; give them as {column: unit}.")
    return unit.decode() if isinstance(unit, bytes) else str(unit or "")


def in_si(value: Any) -> tuple[Any, str]:
    """A pint quantity as numbers in SI, and that unit."""
    quantity = _registry().Quantity(value.magnitude, unit_of(value)).to_base_units()
    return quantity.magnitude, f"{quantity.units:~C}".replace("**", "^").replace("*", " ")


def is_si(unit: str) -> bool:
    """Whether numbers in `unit` are those of SI."""
    with suppress(ScenarioError):
        return bool(converted(1.0, unit, "", "refuse") == 1)
    return False


def would_convert(unit: str, wanted: str) -> bool:
    """Whether `unit`, or its lower case, changes numbers that are `wanted` in a unit, or in SI."""
    for spelling in (unit, unit.lower()):
        with suppress(ScenarioError):
            return bool(converted(1.0, spelling, wanted, "convert") != 1)
    return False


def same_kind(unit: str, wanted: str) -> bool:
    """Whether `unit` can be converted to the `wanted` one."""
    with suppress(ScenarioError):
        converted(1.0, unit, wanted)
        return True
    return False


def unit_of(value: Any) -> str:
    """The unit of a pint quantity, or ``""`` for anything else."""
    return f"{value.units:D}" if hasattr(type(value), "m_as") else ""


def is_unit(text: str) -> bool:
    """Whether `text` spells a unit."""
    return text in _COMMON_SI or bool(text and _readings(text))


def _pair(unit: str, wanted: str) -> tuple[Any, Any]:
    """The reading of `unit` that is of the wanted kind, and the wanted unit."""
    if not _readings(wanted):
        raise ScenarioError(f"the unit {unit!r} cannot be converted to {wanted!r}, an unknown unit")
    target = _readings(wanted)[0]
    if (other := _SECOND_MEANINGS.get(unit)) and _kind(other) == _kind(target):
        unit = other
    elif (other := _SECOND_MEANINGS.get(wanted)) and _kind(other) == _kind(_readings(unit)[0]):
        target = _readings(other)[0]
    fitting = [reading for reading in _readings(unit) if _kind(reading) == _kind(target)]
    if not fitting:
        is_angle = _readings(unit)[0].dimensionality == target.dimensionality
        why = ", as it may count radians or whole turns" * (is_angle and "radian" in _kind(target))
        raise ScenarioError(f"the unit {unit!r} cannot be converted to {wanted}{why}")
    if len(fitting) > 1:
        raise ScenarioError(f"the unit {unit!r} may be {fitting[0]} or {fitting[1]}")
    return fitting[0], target


def _pair_with_si(unit: str, undeclared: Undeclared) -> tuple[Any, Any]:
    source, *lower = _readings(unit)
    if lower and unit.isupper() and "[substance]" in source.dimensionality:
        source, lower = lower[0], []  # in capitals, MM is no megamolar
    is_guess = unit == "kn" or _GUESSED.search(f"{source:D}")  # knots, or kN in lower case
    if is_guess or unit in _SECOND_MEANINGS or (lower and unit.isupper() and len(unit) > 1):
        raise ScenarioError(f"the unit {unit!r} has two meanings, and no unit is declared for it")
    zero, one = (_registry().Quantity(size, source).to_base_units() for size in (0.0, 1.0))
    is_coherent = abs(one.magnitude - 1) < 1e-12
    is_ratio = not _kind(source)
    # A model may well count in degrees Celsius.
    is_clear = zero.magnitude == 0
    if is_coherent or {"convert": is_clear, "ratios": is_ratio, "refuse": False}[undeclared]:
        return source, source if is_coherent else one.units
    raise ScenarioError(f"the unit {unit!r} cannot be converted, as no unit is declared for it")


def _kind(unit: Any) -> Any:
    """The base units. Unlike pint's dimensions they keep angles, so that 1 Hz is not 1 rad/s."""
    return _registry().get_root_units(unit, check_nonmult=False)[1]._units


@lru_cache(maxsize=1024)
def _readings(text: str) -> tuple[Any, ...]:
    """The units that `text` may mean: as it is written, and then in lower case."""
    text = unicodedata.normalize("NFKC", text[:200].replace("º", "°")).strip()
    lower = text if text in ("Nm", "NM") else text.lower()  # a torque is no nanometre
    units = (_parsed(spelling) for spelling in (text, lower))
    return tuple(dict.fromkeys(unit for unit in units if unit is not None))


def _parsed(text: str) -> Any:
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    if not _FORMULA.fullmatch(text):
        return None
    try:
        unit = _registry().parse_units(text)
        _kind(unit)
    except Exception:  # pint's parser raises errors of many types
        return None
    return None if _DOUBTFUL.search(str(unit)) else unit


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("power_of_ten = 10")
    return registry
