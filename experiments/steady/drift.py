"""Steady drift: the rates at which states can grow without any change in the equations.

Behind a spring whose end is at ``V*t``, the equations hold only ``V*t - x``, so x may grow at the
rate V. Between two free rotors they hold only the twist, so both may turn at any one rate.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import sympy

from ...core.model import TIME, Expr, Symbol

_Form: TypeAlias = dict[Symbol, Expr]
"""A linear form in the states and time, by its coefficients."""


def drift_rates(
    expressions: Iterable[Expr], states: Sequence[Symbol], values: Mapping[Symbol, float]
) -> tuple[list[Expr], list[Symbol]] | None:
    """The rate of each state that leaves the expressions constant, and the rates that are free.

    None if they change in time at any rates. Parameters with no entry in `values` stay symbols.
    """
    zeros = {symbol: sympy.S.Zero for symbol, value in values.items() if value == 0}
    moving = frozenset({*states, TIME})
    forms = [
        form
        for expression in expressions
        for form in _linear_forms(sympy.sympify(expression).xreplace(zeros), moving)
    ]
    still = {symbol for form in forms if len(form) == 1 for symbol in form}
    if TIME in still:
        return None
    unknown = {state: sympy.Dummy(real=True) for state in states if state not in still}
    rates = {**dict.fromkeys(still, sympy.S.Zero), **unknown, TIME: sympy.S.One}
    exact = {symbol: sympy.Rational(repr(value)) for symbol, value in values.items()}
    sums = {sympy.Add(*(c * rates[symbol] for symbol, c in form.items())) for form in forms}
    rows = [sympy.nsimplify(row.xreplace(exact), rational=True) for row in sympy.ordered(sums)]
    solution = list(unknown.values())
    if rows := [row for row in rows if row != 0]:
        solutions = sympy.linsolve(rows, solution) if solution else ()
        if not solutions:
            return None
        (solution,) = solutions
    rates |= zip(unknown, solution, strict=True)
    free = [rate for state, rate in unknown.items() if rates[state] == rate]
    return [rates[state] for state in states], free


def _linear_forms(expression: Expr, moving: frozenset[Symbol]) -> Iterator[_Form]:
    """The largest linear parts, through which alone the `moving` symbols act on the expression."""
    if expression.is_Relational:
        expression = expression.lhs - expression.rhs
    form: _Form = {}
    for factor, term in _terms(expression, moving):
        if term.is_Symbol:
            form[term] = form.get(term, 0) + factor
        else:
            for part in term.args:
                yield from _linear_forms(part, moving)
    if form := {symbol: factor for symbol, factor in form.items() if factor != 0}:
        yield form


def _terms(expression: Expr, moving: frozenset[Symbol]) -> Iterator[tuple[Expr, Expr]]:
    """Each term that moves, after its constant factor."""
    if moving.isdisjoint(expression.free_symbols):
        return
    parts = [part for part in expression.args if not moving.isdisjoint(part.free_symbols)]
    if expression.is_Add:
        for part in parts:
            yield from _terms(part, moving)
    elif expression.is_Mul and len(parts) == 1:
        constant = sympy.Mul(*(part for part in expression.args if part != parts[0]))
        yield from ((constant * factor, term) for factor, term in _terms(parts[0], moving))
    else:
        yield sympy.S.One, expression
