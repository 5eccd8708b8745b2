"""Functions that keep their digits where 1 - erf(x), exp(x) - 1 and log(1 + x) lose them.

SymPy's own rearrange themselves into those very differences.
"""

from typing import Any

import sympy

from .functions import exp
from .model import Expr


class _Library(sympy.Function):  # type: ignore[misc]
    """A function that math and SciPy have under its name."""

    is_real = True

    def _pythoncode(self, printer: Any) -> str:
        return self._call(printer, "math")

    def _numpycode(self, printer: Any) -> str:
        return self._call(printer, "scipy.special")

    def _call(self, printer: Any, module: str) -> str:
        function = printer._module_format(f"{module}.{type(self).__name__}")
        return f"{function}({printer._print(self.args[0])})"


class erfc(_Library):
    def fdiff(self, argindex: int = 1) -> Expr:
        return -2 / sympy.sqrt(sympy.pi) * exp(-(self.args[0] ** 2))


class expm1(_Library):
    def fdiff(self, argindex: int = 1) -> Expr:
        return exp(self.args[0])


class log1p(_Library):
    def fdiff(self, argindex: int = 1) -> Expr:
        return 1 / (1 + self.args[0])
