"""How large a result would be if its terms did not cancel. Its error is a share of that."""

from dataclasses import replace

import sympy

from ...core.model import Expr
from ..measures.window import Measure
from ..outputs import Output

_OF_SQUARES = {"max": "min", "min": "min", "mean": "mean", "rms": "mean"}
"""The measure of the squared terms. For a peak, their least value is a safe bound."""


def squared_magnitude(output: Output) -> Output | None:
    """The square of the output, with each sum one of squares; None if it has no sum.

    A mean or an integral is a sum over time.
    """
    inner = {
        each.symbol: (each.kind, each.of)
        for each in output.measures
        if not isinstance(each.of, str)
        and (each.kind in ("mean", "integral") or each.of.has(sympy.Add))
    }
    if not (inner or output.expression.has(sympy.Add)):
        return None
    measures = list(output.measures)

    def square(part: Expr) -> Expr:
        if part.is_Add or part.is_Mul:
            return part.func(*map(square, part.args))
        if isinstance(part, sympy.Abs):
            return square(part.args[0])
        if part.is_Pow and part.exp.is_positive:
            return square(part.base) ** part.exp
        if part not in inner:
            return part**2
        kind, terms = inner[part][0], square(inner[part][1])
        if kind == "integral":
            measures.extend([Measure("mean", terms), Measure(kind, sympy.S.One)])
            return measures[-2].symbol * measures[-1].symbol ** 2
        measures.append(Measure(_OF_SQUARES[kind], terms))
        return measures[-1].symbol

    expression = square(output.expression)
    return replace(output, expression=expression, measures=tuple(measures))
