"""The unit of an output, where it plainly follows from those that the model declares."""

from collections.abc import Sequence

import sympy

from ...core.model import Expr
from ...core.scenario import Scenario
from ...core.signals import meanings, signal_units
from .window import OF_EVENTS, Measure


def unit_of(scenario: Scenario, expression: Expr, measures: Sequence[Measure]) -> str:
    """For names, their measures, and sums and products of those; else empty."""
    clock = scenario.model.time_unit
    signals = signal_units(scenario)
    known = {meaning: signals[name] for name, meaning in meanings(scenario).items()}
    counts = {each.symbol for each in measures if each.kind == "count"}

    def of(part: Expr) -> str:
        if known.get(part) or part.is_Symbol:
            return known.get(part) or scenario.unit(part.name)
        parts = [of(own) for own in part.args if not own.free_symbols <= counts]
        if part.is_Mul:
            return _product(parts)
        alike = isinstance(part, sympy.Add | sympy.Abs | sympy.Max | sympy.Min)
        return parts[0] if alike and len(set(parts)) == 1 else ""

    for each in measures:
        own = clock * (each.kind != "count") if each.kind in OF_EVENTS else of(each.of)
        if each.kind == "integral":
            rate = own.removesuffix(f"/{clock}")
            own = rate if rate != own else _product([own, clock])
        known[each.symbol] = own
    return of(expression)


def _product(units: Sequence[str]) -> str:
    """A fraction must come last, to be read rightly; so two are left unsaid."""
    plain = all(units) and sum("/" in unit for unit in units) <= 1
    return " ".join(sorted(units, key=lambda unit: "/" in unit)) if plain else ""
