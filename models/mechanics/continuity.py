"""A Lagrangian may be written with choices, but must not jump where they change.

A step in the potential or in a mass acts by an impulse, which Lagrange's equations leave out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import sympy

from ...core.functions import Select
from ...core.model import TIME, Expr, Symbol
from ...core.tables import brief
from .calculus import derivative_along, symbols_in

ROUNDED = 1e-3
"""The two sides may differ by this share, as they do with constants that were typed short."""


def continuity(
    function: Expr, q: Sequence[Symbol], u: Sequence[Symbol]
) -> Iterator[tuple[Expr, str]]:
    """Requirements on the parameters, for each boundary that is linear in a coordinate or time."""
    somewhere = {symbol: sympy.Float(0.6 + 0.3 / i) for i, symbol in enumerate((TIME, *q, *u), 1)}
    for boundary, terms in _terms_by_boundary(function).items():
        placed = not symbols_in(boundary).isdisjoint(q)
        on_it = _point_on(boundary, q if placed else [TIME])
        if on_it is None:
            continue
        part = sympy.Add(*terms)
        if not placed:  # a potential may jump in time, but a momentum may not
            part = derivative_along(part, {speed: somewhere[speed] for speed in u})
        above, below = (
            _on_side(part, boundary, side).xreplace(on_it).xreplace(somewhere) for side in (1, -1)
        )
        excess = abs(above - below) - ROUNDED * (abs(above) + abs(below)) - 1e-9
        if above != below and not excess.has(sympy.I, sympy.zoo, sympy.nan):
            yield (
                Select(excess, 0, 1),
                f"the lagrangian jumps where {brief(boundary)} = 0; make its two sides agree "
                "there, and give a step in the speeds as a transition or a contact.",
            )


def _boundary(test: Expr) -> Expr:
    difference = test.lhs - test.rhs
    return -difference if difference.could_extract_minus_sign() else difference


def _terms_by_boundary(function: Expr) -> dict[Expr, list[Expr]]:
    found: dict[Expr, list[Expr]] = defaultdict(list)
    for term in sympy.Add.make_args(function):
        for boundary in sympy.ordered(set(map(_boundary, term.atoms(sympy.Rel)))):
            found[boundary].append(term)
    return found


def _point_on(boundary: Expr, candidates: Sequence[Symbol]) -> dict[Symbol, Expr] | None:
    for symbol in candidates:
        slope = derivative_along(boundary, {symbol: 1})
        if slope != 0 and symbol not in symbols_in(slope):
            return {symbol: -boundary.xreplace({symbol: 0}) / slope}
    return None


def _on_side(expr: Expr, boundary: Expr, side: int) -> Expr:
    tests = (test for test in expr.atoms(sympy.Rel) if _boundary(test) == boundary)
    return expr.xreplace(
        {test: test.func(side if test.lhs - test.rhs == boundary else -side, 0) for test in tests}
    )
