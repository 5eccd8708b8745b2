"""The unit in a heading that the user chose, and whose name may therefore be anything.

Its unit is found, or its words are all known to be none, or the user is told.
"""

import re

from ...core.errors import ScenarioError
from ...core.tables import brief
from ...core.units import converted, is_unit, same_kind, would_convert
from .headings import SYMBOLS, bracketed, is_suffix, unit_endings, words

_SCALE = re.compile(
    r"(?:\sx\s?(?:10+\b|\d+[.,]\d)|[*/\N{MULTIPLICATION SIGN}]\s?\d"
    r"|(?:\b|x)1[eE][+-]?\d|\s[eE][+-]\d|\s10\^"
    r"|(?<![\w(\[])10[\^⁻⁰¹²³⁴-⁹]|[·⋅]\s?10|(?<![\w^.(\[-])\d[\d.,]*\s?[*\N{MULTIPLICATION SIGN}]"
    r"|^10+\s?(?:[·⋅]|[^\W\d]\s*(?:[(\[]|$)))\S*"
)
"""Arithmetic in a heading, as in F x1000, F/9.81, 1000*F and 10³F."""

_FUNCTION = re.compile(
    r"(?<![^\W_])(?:(?i:log|lg|ln|sqrt)(?![a-z])|dB|(?:exp|sin|cos|tan)\((?!\s*\)))|√|^1 ?/"
)
_POWER = re.compile(r"\^|\*\*|[²³]|(?i:squared|cubed)")
_AXIS = re.compile(r"(?i)^[xyz](?![a-z])|[xyz]$|\d+$")

_IN_SI = re.compile(r"(?!(?i:t|time)[\W_]+m$)(.+?)(?: in |, | ?/ ?|[_ ])(?:s|m|N|Nm|Pa)")
"""As in time_s, t/s and Force in N. The m of a time would be minutes."""

_TERM = (
    "time|distance|dist|position|pos|displacement|disp|deflection|extension|elevation|height|depth"
    "|length|gap|angle|speed|velocity|vel|acceleration|accel|acc|force|load|thrust|drag|lift|torque"
    "|moment|pressure|stress|strain|stiffness|damping|mass|power|energy|frequency|friction|cof"
    "|coefficient|ratio|slip|sliding|static|kinetic|dynamic|normal|tangential|relative|vertical"
    "|horizontal|lateral|ground|road|wind|belt|measured|value|frame|of|zeit|weg|kraft"
    "|motion|excitation|forcing|input|output|signal|response|amplitude|profile|travel|stroke|data"
    "|base|support|floor|wheel|brake|spring|contact|surface|axial|radial|angular|linear|applied"
)
_SYMBOL = r"(?![gG](?![xyz_]))[^\W\d_]|mu|theta|phi|omega|alpha|tau|sigma"
_QUANTITY = re.compile(
    rf"(?:(?:mu|{_TERM})(?:[ _]?(?:{_TERM}))*|{_SYMBOL})(?:[ _]?[xyz])?(?:_?\d)?|mu_k",
    re.IGNORECASE,
)
"""A name that is known to hold no unit, such as Coefficient of friction, F_x or theta."""

_SUBSCRIPT = re.compile(r"[^\W\d]|cm|rad|bar|rev|lb", re.IGNORECASE)
"""Units that also stand for ground, centre of mass, radial, mean, reverse or lower bound."""

_SUBSCRIPTED = re.compile(rf"(?:[^\W\d]{{1,2}}|{_SYMBOL}|delta|beta|gamma|psi)?\d*", re.IGNORECASE)
_TIME = re.compile(r"t|(?i:time|timestamp|elapsed|zeit)")
_TEMPERATURE = re.compile(r"(?:T|(?i:temp(?:[eé]ratur[ea]?)?))\d*")
_PLACE = re.compile(
    r"(?i)\d+|amb|ambient|env|air|oil|water|room|wall|surface|contact|disc|pad|inlet|outlet|in|out"
)


def hides_no_unit(heading: str) -> bool:
    """Whether it is empty, or a known name with at most a unit of SI."""
    name = match[1] if (match := _IN_SI.fullmatch(heading)) else heading
    return not heading or (len(name) < 100 and bool(_QUANTITY.fullmatch(name)))


def are_components(heading: str, other: str) -> bool:
    """Whether two headings differ only in an axis or a number, as ``Fx`` and ``Fz (kN)`` do."""
    names = (
        " ".join(w for w in words(own.replace(bracketed(own), "")) if not _may_be_unit(w))
        for own in (heading, other)
    )
    first, second = (_AXIS.sub("x", re.sub(r" in$", "", name)) for name in names)
    return heading != other and first == second


def refuse_factor(key: str, heading: str, unit: str) -> None:
    """Refuse arithmetic outside the `unit` in the heading of the column `key`."""
    rest = re.sub(rf"\b{re.escape(unit)}(?!\w)", " ", heading) if is_unit(unit) else heading
    if scale := _SCALE.search(rest.replace("**", "^")):
        raise ScenarioError(
            f"the heading {brief(heading)} has the factor {scale[0].strip()}, which may multiply "
            f"or divide; take it out, or give the numbers' unit as {key}_file_unit."
        )


def refuse_guess(heading: str, unit: str, wanted: str, cure: str) -> None:
    """Refuse a conversion from `unit` that the heading does not call for unmistakably."""
    _refuse_lost_case(heading, unit)
    if unit in ("", wanted):
        return
    formula = "".join(heading.rpartition(unit)[::2])
    is_power = _POWER.search(formula) and not re.search(r"[\d²³]", unit)
    if (is_power or _FUNCTION.search(formula)) and would_convert(unit, wanted):
        raise ScenarioError(
            f"the column {brief(heading)} seems to hold a function of a quantity in {unit}, which "
            "no factor converts; give the quantity itself, or a plain heading if it is that."
        )
    name = words(formula)
    if _may_be_subscript(heading, unit, name) and would_convert(unit, wanted):
        raise ScenarioError(
            f"in the heading {brief(heading)}, {unit} may be a unit or part of the name; "
            f"put a unit in brackets, or {cure}."
        )
    rest = [word for word in name if not _PLACE.fullmatch(word)]
    is_temperature = len(rest) == 1 and _TEMPERATURE.fullmatch(rest[0])
    if not is_temperature and wanted and same_kind(unit, wanted) and converted(0, unit, wanted):
        raise ScenarioError(
            f"the column {brief(heading)} may hold temperatures or their differences; "
            f"for differences write the unit as delta_degC or delta_degF, or else {cure}."
        )


def _may_be_subscript(heading: str, unit: str, name: list[str]) -> bool:
    """As in x_in, delay_min and a_g, but not in t_min, accel_g, x/in or x in cm."""
    is_set_off = re.search(r"(?:[/,]|\sin\s)\s*$", heading.removesuffix(unit))
    if is_set_off or not name or not heading.endswith(unit) or _TIME.fullmatch(name[-1]):
        return False
    is_subscript = _SUBSCRIPT.fullmatch(unit) and _SUBSCRIPTED.fullmatch(name[-1])
    return unit.lower() in ("in", "min") or bool(is_subscript)


def _refuse_lost_case(heading: str, unit: str) -> None:
    """Where even words are in capitals, as in FORCE_MN, the M may be milli or mega."""
    is_lost = heading.isupper() and re.search(r"[A-Z]{3}", heading.replace(unit, " "))
    if is_lost and re.search(r"\bM(?:[NWVJA]|NM)\b", unit):
        raise ScenarioError(
            f"in the heading {brief(heading)}, the M of {unit} may be milli or mega; "
            "write the name in lower case, and the unit in its own."
        )


def refuse_rival(key: str, heading: str, unit: str) -> None:
    """The A of ``Gap (mm) [A]`` may name a channel. Only a wanted unit tells it from amperes."""
    rest = re.sub(r"(?<!\w)\d[\d.,]*\s?[^\s)\]]+", " ", heading)  # as in Force at 5 mm (N)
    if not is_unit(unit) or would_convert(unit, ""):
        return
    for word in words(rest):
        is_set_off = f"({word})" in rest or f"[{word}]" in rest
        if _may_be_unit(word) or (is_set_off and word in set(SYMBOLS) - {"m", "s"}):
            raise ScenarioError(
                f"in the heading {brief(heading)}, the unit may be {word} or {unit}; "
                f"keep one, or set {key}_unit to the model's unit."
            )


def _may_be_unit(word: str) -> bool:
    """Whether a word of a heading is a common unit that would change the numbers."""
    return word.lower() not in SYMBOLS and is_suffix(word, "") and would_convert(word, "")


def suffix(key: str, heading: str, wanted: str) -> str:
    """The last word of a heading, if it is a unit and no other word may be one.

    Where a unit is wanted, whatever follows the first word must end in one.
    """
    *others, last = words(heading) or [""]
    cure = f"give the column's unit as {key}_file_unit."
    is_plain = (last.lower() not in SYMBOLS or (wanted and others)) and is_suffix(last, wanted)
    endings = unit_endings(re.split(r"[\W_]", heading)[-1])
    is_plain = is_plain and all(len(own) <= len(last) for own in endings)  # not the N of ForcekN
    doubtful = [word for word in others if word.lower() not in SYMBOLS and is_suffix(word, wanted)]
    # To pint nearly any suffix is a unit, such as the rod of x_rod.
    doubtful += [last] * bool(wanted and not is_plain and (others or last in SYMBOLS))
    if wanted and not is_plain:  # a capital may start a word, as in tMs
        doubtful += [
            own for own in endings if re.search(f"[a-z](?=[A-Z]){re.escape(own)}", heading)
        ]
    if not (wanted or is_plain):  # as in rateDegPerS
        doubtful += filter(_may_be_unit, re.findall(r"(?:\b|[A-Z])[a-z]+", heading))
        if capital := re.search(r"(?<=[a-z]{3})(?:G|In|Lbs?|Psi|Bar)+$", heading):
            raise ScenarioError(
                f"in the heading {brief(heading)}, {capital[0]} may be a unit or part of the name; "
                f"set {key}_unit to the model's unit, and {cure}"
            )
    for word in doubtful:
        if would_convert(word, wanted):
            raise ScenarioError(
                f"in the heading {brief(heading)}, {word} may be a unit or part of the name; {cure}"
            )
    if is_plain:
        return last
    if wanted and re.search(r"[\W_]", heading):
        raise ScenarioError(
            f"the heading {brief(heading)} ends in no unit that is understood; {cure}"
        )
    return ""
