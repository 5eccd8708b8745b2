"""The unit of an output, where it follows from those that the model declares."""

import re
from collections.abc import Sequence

import sympy

from ...core.model import Expr
from ...core.scenario import Scenario
from ...core.signals import is_held, meanings, signal_units
from .window import OF_EVENTS, Measure

_FACTOR = r"([^\W\d]+)(?:\^(-?\d+))?"
_PRODUCT = rf"{_FACTOR}(?: {_FACTOR})*"
_UNIT = re.compile(rf"(?:1|{_PRODUCT})(?:/(?:{_FACTOR}|\({_PRODUCT}\)))?")
"""Such as ``kg m^2/s`` or ``1/(m s)``."""

_UNKNOWN = sympy.nan


def unit_of(scenario: Scenario, expression: Expr, measures: Sequence[Measure]) -> str:
    """Empty if it has none, or if that of any name in it is not declared. Numbers have none."""
    clock, signals = _parsed(scenario.model.time_unit), signal_units(scenario)
    declared = {meaning: signals[name] for name, meaning in meanings(scenario).items()}
    known = {meaning: _parsed(text) for meaning, text in declared.items() if text}

    def of(part: Expr) -> Expr:
        if part in known:
            return known[part]
        if is_held(part):
            return of(part.args[2])
        if part.is_Symbol:
            return _parsed(scenario.unit(part.name))
        if part.is_number or isinstance(part, sympy.sign | sympy.Heaviside):
            return sympy.S.One
        if part.is_Mul:
            return sympy.Mul(*map(of, part.args))
        if part.is_Pow and part.exp.is_number:
            return of(part.base) ** sympy.nsimplify(part.exp)
        if isinstance(part, sympy.Piecewise):
            return common([value for value, _ in part.args])
        alike = isinstance(part, sympy.Add | sympy.Abs | sympy.Max | sympy.Min)
        return common(part.args) if alike else _UNKNOWN

    def common(terms: Sequence[Expr]) -> Expr:
        """A number takes the unit of the terms beside it."""
        first, *others = {of(term) for term in terms if not term.is_number} or {sympy.S.One}
        return _UNKNOWN if others else first

    for each in measures:
        if each.kind in OF_EVENTS:
            known[each.symbol] = sympy.S.One if each.kind == "count" else clock
        else:
            known[each.symbol] = of(each.of) * (clock if each.kind == "integral" else 1)
    return _spelt(of(expression))


def _parsed(text: str) -> Expr:
    """A unit as a product of powers of symbols. One in another form is a symbol as a whole."""
    if not _UNIT.fullmatch(text):
        return sympy.Symbol(text, positive=True) if text else _UNKNOWN
    above, _, below = text.partition("/")
    return sympy.Mul(
        *(
            sympy.Symbol(name, positive=True) ** (sign * int(power or 1))
            for sign, side in ((1, above), (-1, below))
            for name, power in re.findall(_FACTOR, side)
        )
    )


def _spelt(unit: Expr) -> str:
    if unit.is_Symbol:
        return str(unit.name)
    powers = {str(name): power for name, power in unit.as_powers_dict().items()}
    if unit.is_number or not all(re.fullmatch(_FACTOR, name) for name in powers):
        return ""
    above, below = (
        [
            name if abs(power) == 1 else f"{name}^{float(abs(power)):g}"
            for name, power in sorted(powers.items())
            if sign * power > 0
        ]
        for sign in (1, -1)
    )
    divisor = f"({' '.join(below)})" if len(below) > 1 else "".join(below)
    return f"{' '.join(above) or 1}/{divisor}".removesuffix("/")
