"""Two surfaces that prove to be one only in a run, as ``v - w`` and ``v/w - r`` do where r is 1."""

from functools import lru_cache
from itertools import combinations

import sympy

from ...core.functions import Select
from ...core.model import Expr
from .spelling import is_short

LONGEST = 400
"""The most parts of an expression that SymPy differentiates in no time."""

PARALLEL = 1e-6
"""How far two gradients may differ, as they do once a solver has drifted off a curved surface."""

ON_SURFACE = 1e-12
"""The share of its terms' size within which a value is zero."""


@lru_cache(maxsize=4096)
def orientation(own: Expr, other: Expr, moving: frozenset[str]) -> Expr:
    """While `other` is held at zero: 1 or -1 if `own` is the same surface, by its sense; else 0."""
    if not (is_short(own, LONGEST) and is_short(other, LONGEST)):
        return sympy.S.Zero
    ours, theirs = ({x for x in e.free_symbols if x.name in moving} for e in (own, other))
    if not (ours and theirs and (ours <= theirs or theirs <= ours)):
        return sympy.S.Zero
    slopes = {x: (own.diff(x), other.diff(x)) for x in sympy.ordered(ours | theirs)}
    product = sympy.Add(*(a * b for a, b in slopes.values()))
    multiple = product / sympy.Add(*(b**2 for _, b in slopes.values())) * other
    minors = [(a * d, b * c) for (a, b), (c, d) in combinations(slopes.values(), 2)]
    terms = sympy.Add(*(_size(x * a) for x, (a, _) in slopes.items()))
    excesses = [_size(p - q) - PARALLEL * (_size(p) + _size(q)) for p, q in minors if p != q]
    apart = (offset := own - multiple).is_number and offset != 0
    if product == 0 or apart or any(excess.is_number and excess > 0 for excess in excesses):
        return sympy.S.Zero
    excesses.append(_size(own) - 4 * _size(multiple) - ON_SURFACE * terms)
    sense = Select(product, 1, Select(-product, -1, 0))
    for excess in excesses:
        sense = Select(excess, 0, sense)
    return sense


def _size(expr: Expr) -> Expr:
    return sympy.Abs(expr, evaluate=bool(expr.is_number))
