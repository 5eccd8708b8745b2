"""What the heading of a column means: the quantity that it names, and in which unit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import pi
from typing import NamedTuple

from ..core.errors import ScenarioError
from ..core.tables import brief

_UNITS = {
    "m": {"m": 1, "meter": 1, "metre": 1, "cm": 1e-2, "mm": 1e-3, "km": 1e3}
    | {"in": 0.0254, "inch": 0.0254, "inches": 0.0254, "ft": 0.3048},
    "s": {"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "msec": 1e-3, "min": 60, "h": 3600},
    "rad": {"rad": 1, "radian": 1, "deg": pi / 180, "degree": pi / 180, "°": pi / 180},
}
_BRACKETED = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\])")
_SUFFIXED = re.compile(r"(.+?)\s*(?:\sin\s|[_/\s])\s*([^_\s]+)")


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
        The unit in which each name is wanted, or ``""`` if that is not known.
    aliases
        Other words for some of the names.
    assume_si
        Whether a name whose unit is not known is wanted in SI. Otherwise a heading that gives it
        a unit such as ``mm`` is refused, as it is not clear what to convert to.
    """

    units: Mapping[str, str]
    aliases: Mapping[str, str] = field(default_factory=dict)
    assume_si: bool = False

    def meaning(self, heading: str) -> Meaning | None:
        """What a heading such as ``Time``, ``x (mm)`` or ``x_mm`` stands for, if anything."""
        heading = heading.lstrip("# ")
        if name := self._name(heading):
            return Meaning(name)
        if (match := _BRACKETED.fullmatch(heading)) and (name := self._name(match[1])):
            return Meaning(name, (match[2] or match[3] or "").strip())
        if (match := _SUFFIXED.fullmatch(heading)) and (name := self._name(match[1])):
            # Without brackets, x_error is another column; x_mm is not.
            unit, wanted = match[2], self.units[name]
            if (wanted or self.assume_si) and (_in_si(unit) or unit.lower() in ("px", wanted)):
                return Meaning(name, unit)
        return None

    def factor(self, heading: str) -> float:
        """What the numbers under a known heading are multiplied by, to be in the wanted unit."""
        name, unit = self.meaning(heading) or Meaning("")
        wanted = self.units[name]
        if unit in ("", wanted):
            return 1.0
        given, target = _in_si(unit), _in_si(wanted)
        if given and target and given[0] == target[0]:
            return given[1] / target[1]
        size = given[1] if given else 1.0
        if not wanted and (self.assume_si or size == 1):
            return size
        cure = f"give it in {wanted}" if wanted else f"if the model works in {unit}, head it {name}"
        raise ScenarioError(f"the unit of the column {brief(heading)} cannot be converted; {cure}.")

    def is_unit(self, text: str) -> bool:
        """Whether `text` is a unit that can be converted, or one that is wanted."""
        return bool(text) and (_in_si(text) is not None or text in self.units.values())

    def _name(self, text: str) -> str | None:
        return text if text in self.units else self._spellings.get(_plain(text))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        words = [*((name, name) for name in reversed(list(self.units))), *self.aliases.items()]
        return {_plain(word): name for word, name in words}


def _plain(word: str) -> str:
    return re.sub(r"[\s._-]", "", word.casefold())


def _in_si(unit: str) -> tuple[str, float] | None:
    """The SI unit of the same kind as `unit`, and how many of those it is."""
    above, slash, below = unit.lower().replace(" ", "").partition("/")
    if slash:
        top, bottom = _in_si(above), _in_si(below)
        return (f"{top[0]}/{bottom[0]}", top[1] / bottom[1]) if top and bottom else None
    spellings = (above, above.removesuffix("s"))
    found = ((base, own[s]) for s in spellings for base, own in _UNITS.items() if s in own)
    return next(found, None)
