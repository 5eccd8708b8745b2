"""What the heading of a column means: the quantity that it names, and in which unit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...core.units import TRANSLATIONS, Undeclared, is_unit

_BRACKETED = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\])")
_SUFFIXED = re.compile(r"(.+?)\s*(?:\sin\s|[_/\s])\s*([^_\s]+)")
_SET_OFF = re.compile(r"(?:[(\[<]|\s\{)([^)\]>}]+)|\s/\s(.+)|\.\.(\w+)\.$")
"""As in ``x (mm) raw``, ``x {mm}``, ``p / kPa``, and ``x..mm.``, which R makes of ``x (mm)``."""

_WORD = (
    r"(?i:(?:kilo|centi|milli|micro|nano|mega)?"
    r"(?:meter|metre|micron|newton|pascal|second|radian|degree|gram|volt|joule|watt)s?"
    r"|[kcmuµμn]?m|in|inch|inches|ft|feet|yds?|yards?|miles?|thou|angstroms?|px|pixels?"
    r"|[muµμ]?s|m?secs?|millis|micros|mins?|minutes?|h|hrs?|hours?|days?|weeks|yrs?|years"
    r"|m?rad|deg|°|arcmin|arcsec|revs?|turns|mph|km?ph|kmh|[mf]ps|knots?|rp[ms]|dps|%|pct|percent|ppm"
    r"|(?:[km]|da)Nm?|N[cm]m|lbf|kgf|ozf?|kips?|pounds?|ounces?|dynes?|kg|tonnes?|slugs"
    r"|[kmgh]Pa|mbar|ksi|torr|mmHg|inHg|kHz|mV|kcal|k?Wh|Btu|(?:deg|°)[CF]|celsius|fahrenheit"
    rf"|{'|'.join(TRANSLATIONS)})"
    r"|[GMkcmuµμn](?:N|Nm|Pa|J|W|V|A|Hz|rad|L)|ns|pN"
)
_SUFFIX = re.compile(rf"(?:{_WORD})(?:/(?:{_WORD})(?:\^?2|²)?)?")
"""The units that need no brackets. To pint nearly any suffix is one, as in x_th and v_c."""

_RATE = re.compile(rf"(?<=[_\s])(?!in\s)({_WORD})(?:[_\s]per)?[_\s]((?:s|sec|min|h)2?)$")
"""As in v_mm_s and v_km_per_h. ``t in s`` has no inches."""

_ONLY_FOR = {
    **dict.fromkeys(("g", "mg", "gal", "Gal"), ("s^2", "s²")),
    **dict.fromkeys(("bar", "psi"), ("Pa", "bar", "psi")),
    **dict.fromkeys(("lb", "lbs"), ("N", "kg")),
    **dict.fromkeys(("Grad", "grados", "gradi"), ("rad", "deg")),
    "Hz": ("rad/s", "rpm"),
}
"""Suffixes that are units only where the wanted unit ends thus, and not in y_bar or k_g."""

SYMBOLS = ("in", "h", "s", "m", "g", "min", "bar", "psi")
"""Units that are as often a word, a symbol or its subscript, as in F_in and mu_s."""

_TEX = re.compile(r"\\(?:mathrm|text|rm)\b|[${}]")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z]{3})(?<!deg)(?=[A-Z])|(?<=\w)(?=[°%])|(?<=[\u3040-\ud7af])")
"""As in ForceKN and angle°, and after a letter of East Asia, where no spaces are written."""

_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")  # as East Asian keyboards type them
_LONGEST = 300


class Meaning(NamedTuple):
    """The name that a heading stands for, and the unit that it gives, or ``""``."""

    name: str
    unit: str = ""


@dataclass(frozen=True)
class Vocabulary:
    """The names that a table's headings may stand for.

    Letter case, spaces and punctuation matter only where they tell two names apart.

    Attributes
    ----------
    units
        The unit in which each name is wanted, or ``""`` if none is declared.
    aliases
        Other words for some of the names.
    undeclared
        What becomes of a heading's unit where none is declared.
    series
        The name whose numbers run in order, as times do, or ``""``.
    is_chosen
        Whether the user chose the names for this table, so that their case is meant.
    labels
        The names whose cells are text.
    dates
        Whether the series may hold dates, which then count from the earliest.
    """

    units: Mapping[str, str]
    aliases: Mapping[str, str] = field(default_factory=dict)
    undeclared: Undeclared = "ratios"
    series: str = ""
    is_chosen: bool = False
    labels: tuple[str, ...] = ()
    dates: bool = False

    def meaning(self, heading: str) -> Meaning | None:
        """What a heading such as ``Time``, ``x (mm)``, ``x_mm`` or ``Run 1: x`` stands for."""
        if len(heading) > _LONGEST:
            return None
        heading = heading.lstrip("#% ").translate(_BRACKETS)
        found = self._meaning(heading)
        return self._meaning(heading.partition(": ")[2]) if not found and ": " in heading else found

    def name_of(self, heading: str) -> str:
        """The name that a heading stands for, or ``""``."""
        return (self.meaning(heading) or Meaning("")).name

    def _meaning(self, heading: str) -> Meaning | None:
        if name := self._name(heading):
            return Meaning(name)
        if (match := _BRACKETED.fullmatch(heading)) and (name := self._name(match[1])):
            return Meaning(name, bracketed(heading))
        match = _SUFFIXED.fullmatch(_RATE.sub(r"\1/\2", heading))
        if match and (name := self._name(match[1])):
            wanted = self.units[name]
            if (wanted or self.undeclared == "convert") and is_suffix(match[2], wanted):
                return Meaning(name, match[2])
        return None

    def _name(self, text: str) -> str | None:
        return text if text in self.units else self._spellings.get(_plain(text))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        words = [*((name, name) for name in reversed(list(self.units))), *self.aliases.items()]
        return {_plain(word): name for word, name in words}


def bracketed(heading: str) -> str:
    """What stands in brackets at the end of a heading, or else a unit that is set off within it.

    The t of ``x(t)`` is none.
    """
    heading = heading[:_LONGEST].translate(_BRACKETS).replace("(t)", "")
    if match := _BRACKETED.fullmatch(heading):
        return (match[2] or match[3] or "").strip()
    return next(filter(is_unit, map("".join, _SET_OFF.findall(heading))), "")


def words(heading: str) -> list[str]:
    """The words of a heading, such as Force and kN in ``Force-kN``."""
    heading = _TEX.sub("", re.sub(r"\\mu\b[\s$}]*", "µ", heading[:_LONGEST]))
    spaced = re.sub(r"(?i)(kilo|milli|micro)[\s_-]", r"\1", _BETWEEN_WORDS.sub(" ", heading))
    name, slash, rest = _RATE.sub(r"\1/\2", spaced).partition("/")
    before = re.findall(r"[^\s_.,;:#()\[\]-]+", name)
    if slash and len(before) > 1 and is_unit(f"{before[-1]}/{rest}"):
        return [*before[:-1], f"{before[-1]}/{rest}"]
    return before + re.findall(r"[^\s_.,;:#()\[\]-]+", rest)


def is_suffix(word: str, wanted: str) -> bool:
    """Whether the last word of a heading is a unit: x_mm is x, and x_error another column."""
    if word == wanted or wanted.endswith(_ONLY_FOR.get(word, ())):
        return True
    is_minimum = word.lower() == "min" and wanted not in ("s", "h")
    return bool(_SUFFIX.fullmatch(word)) and not is_minimum


def unit_endings(word: str) -> list[str]:
    """The units in which a word may end, the longest first: kN and N for ForcekN, ft for lift."""
    word = word[-_LONGEST:].rstrip("0123456789")
    endings = (word[start:] for start in range(1, len(word)))
    units = (own for own in endings if is_suffix(own, "") or is_suffix(own.lower(), ""))
    return [own for own in units if own.lower() not in SYMBOLS]


def _plain(word: str) -> str:
    """Without case and punctuation. A minus sign in front is kept, since -x is not x."""
    return re.sub(r"[\s._{}]|(?<!^)-", "", word.casefold())
