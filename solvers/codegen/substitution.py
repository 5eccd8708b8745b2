"""Replacing parts of large expressions."""

from collections.abc import Callable, Mapping

import sympy

from ...core.model import Expr


def substitution(values: Mapping[Expr, Expr]) -> Callable[[Expr], Expr]:
    """Like ``xreplace``, but it visits a shared part once, and leaves `Min` and `Max` as they are.

    SymPy would try to prove which of their arguments is the largest, which can take seconds.
    """
    done = {part: sympy.sympify(value) for part, value in values.items()}

    def replaced(expr: Expr) -> Expr:
        if expr not in done:
            args = [replaced(arg) for arg in expr.args]
            if all(new is old for new, old in zip(args, expr.args, strict=True)):
                done[expr] = None
            elif isinstance(expr, sympy.Min | sympy.Max):
                done[expr] = expr.func(*args, evaluate=all(arg.is_Number for arg in args))
            else:
                done[expr] = expr.func(*args)
        return expr if done[expr] is None else done[expr]

    return replaced
