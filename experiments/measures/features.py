"""What sampling would miss in an expression: its corners, its jumps and its narrow pulses."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import sympy
from sympy.functions.elementary.trigonometric import TrigonometricFunction
from sympy.functions.special.bessel import AiryBase, BesselBase

from ...core.curve import Curve, Wrapped
from ...core.functions import Select
from ...core.model import Expr
from ...core.signals import is_held
from ...solvers.codegen.pulses import Argument, arguments

_OSCILLATING = TrigonometricFunction, sympy.sinc, BesselBase, AiryBase


class Switch(NamedTuple):
    """There may be a corner or a jump wherever `expr` is at one of the ascending `levels`."""

    expr: Expr
    levels: Sequence[float] = (0.0,)


class Phase(NamedTuple):
    """The argument of an oscillation."""

    expr: Expr


def switches(expression: Expr) -> list[Switch]:
    return [each for each in features(expression) if isinstance(each, Switch)]


@lru_cache(maxsize=512)
def features(expression: Expr) -> tuple[Switch | Argument | Phase, ...]:
    """The switches, the phases, and the arguments of what may be a pulse; inner ones first."""
    found: list[Switch | Argument | Phase] = []
    holding = [part for part in expression.atoms(Select) if is_held(part)]
    for holds, _, meaning in (part.args for part in sympy.ordered(holding)):
        # While the record stands for it, its own switches are level, whatever the rounding errors.
        found += [
            own._replace(expr=Select(holds, 0, own.expr)) if isinstance(own, Switch) else own
            for own in features(meaning)
        ]
    hidden = {part: part.args[1] for part in holding}
    shown = {symbol: part for part, symbol in hidden.items()}
    for plain in sympy.postorder_traversal(expression.xreplace(hidden)):
        part = plain.xreplace(shown) if shown and plain not in shown else plain
        found += [*_switches(part), *arguments([part] if part.is_Pow or part.is_Function else [])]
        if isinstance(part, _OSCILLATING) and not part.is_number:
            found.append(Phase(part.args[-1]))
    # The tail of a series shows an oscillation, so its phase needs no such narrow bounds.
    phases = {each for each in found if isinstance(each, Argument) and each.sampled_only}
    phases -= {each for each in phases if each.divides}
    return tuple(each for each in dict.fromkeys(found) if each not in phases)


def gated(expression: Expr, gate: Callable[[Expr], Expr]) -> Expr:
    """The expression, with `gate` around each quantity at whose zero it jumps."""

    def rebuilt(part: Expr) -> Expr:
        first, *others = part.args
        if isinstance(part, sympy.Rel):
            difference = first - others[0]
            return part if (own := gate(difference)) == difference else part.func(own, 0)
        return part.func(gate(first), *others)

    jumps = sympy.sign | sympy.Heaviside | Select | sympy.Rel
    return expression.replace(lambda part: isinstance(part, jumps), rebuilt)


def level_roots(expression: Expr) -> Expr:
    """With a root of ``max(u, 0)`` level where u < 0. The chain rule gives it 0 times infinity."""

    def is_root(part: Expr) -> bool:
        clipped = part.is_Pow and isinstance(part.base, sympy.Max)
        return bool(clipped and part.base.args[0].is_zero and part.exp.is_positive)

    def level(root: Expr) -> Expr:
        inner = sympy.Max(*root.base.args[1:])
        return Select(inner, inner**root.exp, 0)

    return expression.replace(is_root, level)


def _switches(part: Expr) -> Iterator[Switch]:
    if isinstance(part, sympy.Abs | sympy.sign | sympy.Heaviside | sympy.atan2 | Select):
        yield Switch(part.args[0])
    elif isinstance(part, sympy.Min | sympy.Max | sympy.Rel):
        yield from (Switch(a - b) for a, b in combinations(part.args, 2))
    elif isinstance(part, sympy.floor | sympy.ceiling):
        yield Switch(sympy.sin(sympy.pi * part.args[0]))
    elif isinstance(part, sympy.Mod):
        yield Switch(sympy.sin(sympy.pi * part.args[0] / part.args[1]))
    elif isinstance(part, Wrapped):
        x, start, period = part.args
        yield Switch(sympy.sin(sympy.pi * (x - start) / period))
    elif isinstance(part, Curve):
        yield Switch(part.args[2], tuple(part.args[0].x.tolist()))
