"""A Lagrangian may be written with choices and steps, but must not jump where they change.

A step in the potential or in a mass acts by an impulse, which Lagrange's equations leave out.
Plane boundaries are checked before a run, and the others whenever a run crosses them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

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
    for boundary, part in _parts_by_boundary(system):
        placed = not symbols_in(boundary).isdisjoint(q)
        if not placed:  # a potential may jump in time, but a momentum may not
            part = derivative_along(part, {speed: speed for speed in u})
        above, below = (_on_side(part, boundary, side) for side in (1, -1))
        if above == below:
            continue
        complaint = (
            f"the lagrangian jumps where {brief(boundary)} = 0; make its two sides agree "
            "there, and give a step in the speeds as a transition or a contact."
        )
        excess = _size(above - below) - ROUNDED * (_size(above) + _size(below))
        excess -= LOCATED * _energies(above - below, system)
        on_it = _point_on(boundary, q if placed else [TIME])
        if on_it is None or not symbols_in(excess).isdisjoint(system.further):
            checks.append(
                Transition(complaint, boundary, 0, condition=sympy.Gt(excess, 0, evaluate=False))
            )
        elif not (there := excess.xreplace(on_it).xreplace(somewhere)).has(
            sympy.I, sympy.zoo, sympy.nan
        ):
            requirements.append((Select(there, 0, 1), complaint))
    return requirements, checks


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


def _parts_by_boundary(system: Mechanics) -> Iterator[tuple[Expr, Expr]]:
    """Each boundary that a run can cross, with the terms of the Lagrangian that change there."""
    function = sympy.S(system.lagrangian or 0)
    if function.has(sympy.Mod):
        function = function.replace(sympy.Mod, lambda a, b: a - b * sympy.floor(a / b))
    found: dict[Expr, list[Expr]] = defaultdict(list)
    for term in sympy.Add.make_args(function):
        for boundary in sympy.ordered(set(map(_boundary, term.atoms(sympy.Rel, *STEPS)))):
            found[boundary].append(term)
    return ((b, sympy.Add(*terms)) for b, terms in found.items() if symbols_in(b) & system.moving)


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
