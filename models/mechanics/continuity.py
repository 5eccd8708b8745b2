"""A Lagrangian may hold choices and steps, but neither it nor a momentum may jump at them.

A step in the potential or in a mass acts by an impulse, which Lagrange's equations leave out.
Plane boundaries are checked before a run, and the others whenever a run crosses them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

import sympy

from ...core.functions import Select
from ...core.model import TIME, Expr, Symbol, Transition
from ...core.tables import brief
from .calculus import STEPS, derivative_along, symbols_in
from .lagrange import Mechanics

ROUNDED = 1e-3
"""The two sides may differ by this share, as they do with constants that were typed short."""

LOCATED = 1e-9
"""Where both sides vanish, they differ by far less than this share of the energies around them."""


def continuity(system: Mechanics) -> tuple[list[tuple[Expr, str]], list[Transition]]:
    """Requirements on the parameters, and transitions that fire at a jump."""
    requirements, checks = [], []
    q, u = system.q, system.u
    somewhere = {s: sympy.Float(0.6 + 0.3 / i) for i, s in enumerate((TIME, *q, *u), 1)}
    for what, boundary, part, candidates in _continuous_parts(system):
        above, below = (_on_side(part, boundary, side) for side in (1, -1))
        if above == below:
            continue
        complaint = (
            f"{what} jumps where {brief(boundary)} = 0; make its two sides agree "
            "there, and give a step in the speeds as a transition or a contact."
        )
        excess = _size(above - below) - ROUNDED * (_size(above) + _size(below))
        excess -= LOCATED * _energies(above - below, system)
        on_it = _point_on(boundary, candidates)
        if on_it is None or not symbols_in(excess).isdisjoint(system.further):
            checks.append(
                Transition(complaint, boundary, 0, condition=sympy.Gt(excess, 0, evaluate=False))
            )
        elif not (there := excess.xreplace(on_it).xreplace(somewhere)).has(
            sympy.I, sympy.zoo, sympy.nan
        ):
            requirements.append((Select(there, 0, 1), complaint))
    return requirements, checks


def _continuous_parts(system: Mechanics) -> Iterator[tuple[str, Expr, Expr, Sequence[Symbol]]]:
    """What must not jump, on which boundary, its terms, and what that boundary is solved for."""
    function, q, u = sympy.S(system.lagrangian or 0), system.q, system.u
    for boundary, part in _parts_by_boundary(function, system.moving):
        if symbols_in(boundary).isdisjoint(q):  # a potential may jump in time, a momentum may not
            yield "the lagrangian", boundary, derivative_along(part, {x: x for x in u}), [TIME]
        else:
            yield "the lagrangian", boundary, part, q
    for speed in u if function.has(sympy.Abs, sympy.Min, sympy.Max, sympy.Rel, *STEPS) else ():
        momentum = derivative_along(function, {speed: 1})
        for boundary, part in _parts_by_boundary(momentum, frozenset(u)):
            yield f"the momentum of {speed}", boundary, part, u


def _size(expr: Expr) -> Expr:
    return sympy.Abs(expr, evaluate=False)


def _energies(jump: Expr, system: Mechanics) -> Expr:
    """The kinetic energy, and how the jump would change if a coordinate or the time doubled."""
    kinetic = sum(system.mass[i, i] * speed**2 / 2 for i, speed in enumerate(system.u))
    return kinetic + sum(_size(derivative_along(jump, {x: x})) for x in (TIME, *system.q))


def _boundary(switch: Expr) -> Expr:
    """What is zero where a comparison or a step changes."""
    if isinstance(switch, sympy.floor | sympy.ceiling):
        return sympy.sin(sympy.pi * switch.args[0], evaluate=False)
    return -_test(switch) if _test(switch).could_extract_minus_sign() else _test(switch)


def _test(switch: Expr) -> Expr:
    return switch.lhs - switch.rhs if switch.is_Relational else switch.args[0]


def _parts_by_boundary(function: Expr, moving: Set[Symbol]) -> Iterator[tuple[Expr, Expr]]:
    """Each boundary that some symbols can cross, with the terms of a function that change there."""
    if function.has(sympy.Mod):
        function = function.replace(sympy.Mod, lambda a, b: a - b * sympy.floor(a / b))
    found: dict[Expr, list[Expr]] = defaultdict(list)
    for term in sympy.Add.make_args(function):
        for boundary in sympy.ordered(set(map(_boundary, term.atoms(sympy.Rel, *STEPS)))):
            found[boundary].append(term)
    return ((b, sympy.Add(*terms)) for b, terms in found.items() if symbols_in(b) & moving)


def _point_on(boundary: Expr, candidates: Sequence[Symbol]) -> dict[Symbol, Expr] | None:
    for symbol in candidates if not boundary.has(sympy.Rel, *STEPS) else ():
        slope = derivative_along(boundary, {symbol: 1})
        if slope != 0 and symbol not in symbols_in(slope):
            return {symbol: -boundary.xreplace({symbol: 0}) / slope}
    return None


def _on_side(expr: Expr, boundary: Expr, side: int) -> Expr:
    def value(switch: Expr) -> Expr:
        if isinstance(switch, sympy.floor | sympy.ceiling):
            return switch.func(switch.args[0] + sympy.Rational(side, 2))
        way = side if _test(switch) == boundary else -side
        return switch.func(way, 0) if switch.is_Relational else switch.func(way)

    switches = (s for s in expr.atoms(sympy.Rel, *STEPS) if _boundary(s) == boundary)
    return expr.xreplace({switch: value(switch) for switch in switches})
