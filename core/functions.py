"""Functions that stay as they were written, where SymPy's own would be rearranged."""

from typing import Any

import sympy

from .model import Expr


class exp(sympy.Function):  # type: ignore[misc]
    """SymPy splits ``exp(1500 - 5*x)`` into factors that overflow where the whole does not."""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return self


class Select(sympy.Function):  # type: ignore[misc]
    """``Select(test, yes, no)`` is `yes` where `test` is above 0, else `no`.

    `Piecewise` walks every copy of a shared part, which takes exponential time when nested.
    """

    is_real = True

    @classmethod
    def eval(cls, test: Expr, yes: Expr, no: Expr) -> Expr | None:
        return (yes if test > 0 else no) if test.is_Number and test.is_finite else None

    def _eval_derivative(self, symbol: Any) -> Expr:
        test, yes, no = self.args
        return Select(test, yes.diff(symbol), no.diff(symbol))

    def _pythoncode(self, printer: Any) -> str:
        test, yes, no = (printer._print(arg) for arg in self.args)
        return f"(({yes}) if ({test}) > 0 else ({no}))"

    def _numpycode(self, printer: Any) -> str:
        test, yes, no = (printer._print(arg) for arg in self.args)
        return f"{printer._module_format('numpy.where')}(({test}) > 0, {yes}, {no})"


def whole_exponentials(expr: Expr) -> Expr:
    """`expr` with the huge or tiny factors that SymPy took out of exponentials put back."""
    joined = {}
    for product in expr.atoms(sympy.Mul):
        factor, rest = product.as_coeff_Mul()
        powers = [part for part in sympy.Mul.make_args(rest) if isinstance(part, sympy.exp)]
        if factor.is_Float and powers and not 1e-50 < abs(factor) < 1e50:
            whole = exp(powers[0].args[0] + sympy.log(abs(factor)))
            joined[product] = sympy.sign(factor) * whole * (rest / powers[0])
    return expr.xreplace(joined) if joined else expr
