"""A measured curve, as a function that any expression can call."""

import hashlib
from typing import Any, Literal, Self, TypeAlias
from weakref import WeakValueDictionary

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from .errors import ScenarioError, suggestion
from .model import Expr
from .units import magnitude

Between: TypeAlias = Literal["hold", "linear", "cubic"]

Beyond: TypeAlias = Literal["hold", "zero", "repeat"] | None

BEYOND = ("hold", "zero", "repeat")
DEGREES = {"hold": 0, "linear": 1, "cubic": 3}

FROM, UNTIL, ORIGIN, CONSTANT = range(4)
"""The columns of `Samples.table`. The coefficients of the higher powers follow `CONSTANT`."""

_BY_KEY: WeakValueDictionary[str, "Samples"] = WeakValueDictionary()


class Samples(sympy.AtomicExpr):  # type: ignore[misc]
    """A curve through the points (x, y).

    Call it with an expression to use it in another. The numbers stay data: generated code reads
    them from `table`, so their count has no effect on the time to compile.

    Attributes
    ----------
    beyond
        What it is outside its points. With None, which a run warns of, its ends are held.
    table
        A row for each interval, the two endless ones included: where it begins and ends, and a
        polynomial in the distance from its origin.
    key
        Differs between curves that differ.
    """

    is_commutative, is_number, is_real = True, False, True
    name: str
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    between: Between
    beyond: Beyond
    table: NDArray[np.float64]
    key: str

    def __new__(
        cls,
        name: str,
        x: ArrayLike,
        y: ArrayLike,
        between: Between = "linear",
        beyond: Beyond = None,
    ) -> Self:
        if beyond is not None and beyond not in BEYOND:
            hint = suggestion(str(beyond), BEYOND)
            raise ScenarioError(f"curves.{name}.beyond cannot be {beyond}. {hint}")
        self: Self = super().__new__(cls)
        self.name, self.between, self.beyond = name, between, beyond
        self.x, self.y = _points(f"curves.{name}", x, y, between)
        self.table = _table(self.x, self.y, between)
        if beyond == "zero":
            self.table[[0, -1], CONSTANT] = 0.0
        identity = self.table.tobytes() + f"{name} {beyond}".encode()
        self.key = "curve_" + hashlib.sha256(identity).hexdigest()[:24]
        return _BY_KEY.setdefault(self.key, self)

    def __call__(self, x: Expr) -> Expr:
        if self.beyond == "repeat":
            return Curve(self, 0, Wrapped(x, float(self.x[0]), float(self.x[-1] - self.x[0])))
        return Curve(self, 0, x)

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return Samples, (self.name, self.x, self.y, self.between, self.beyond)

    def _hashable_content(self) -> tuple[str]:
        return (self.key,)

    def as_table(self) -> dict[str, Any]:
        """The curve as a scenario file lists it."""
        table = {"x": self.x.tolist(), "y": self.y.tolist(), "between": self.between}
        return table | {"beyond": self.beyond} if self.beyond else table

    def interval(self, x: ArrayLike) -> Any:
        """The row of `table` that holds at `x`."""
        return np.searchsorted(self.x, x, side="right")

    def _sympystr(self, _printer: Any) -> str:
        return self.name

    _latex = _sympystr

    def _pythoncode(self, _printer: Any) -> str:
        return repr(self.key)

    _numpycode = _pythoncode


class Wrapped(sympy.Function):  # type: ignore[misc]
    """``Wrapped(x, start, period)`` is x less whole periods. Unlike `Mod`, it has a derivative."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return sympy.S.One

    def written_out(self) -> Expr:
        x, start, period = self.args
        return x - period * sympy.floor((x - start) / period, evaluate=False)

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.written_out())})"

    _numpycode = _pythoncode

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(self.args[0]))  # the curve that is called with it says the rest

    _latex = _sympystr


class _OfSamples(sympy.Function):  # type: ignore[misc]
    """Lambdified code calls the function of this module that has the class's name in lower case."""

    is_real = True

    def _pythoncode(self, printer: Any) -> str:
        function = printer._module_format(f"{__name__}.{type(self).__name__.lower()}")
        return f"{function}({', '.join(printer._print(arg) for arg in self.args)})"

    _numpycode = _pythoncode

    def _eval_evalf(self, _precision: int) -> None:
        return None


class Curve(_OfSamples):
    """``Curve(samples, order, x)`` is a curve's derivative of that order at x."""

    def _eval_derivative(self, symbol: Any) -> Expr:
        inner = self.args[2].diff(symbol)
        return inner if inner == 0 else self.fdiff(3) * inner

    def fdiff(self, argindex: int = 3) -> Expr:
        samples, order, x = self.args
        if order >= DEGREES[samples.between]:
            raise ScenarioError(
                f"the equations need derivative {order + 1} of the curve {samples.name}, which "
                f'between = "{samples.between}" does not have; choose "cubic".'
            )
        return Curve(samples, order + 1, x)

    def within(self, row: Expr, x: Expr) -> Expr:
        """The polynomial of one interval, at `x`."""
        samples, order, _ = self.args
        distance, value = x - Cell(samples, ORIGIN, row), sympy.S.Zero
        for power in range(DEGREES[samples.between], order - 1, -1):
            factor = sympy.ff(power, order)
            value = value * distance + factor * Cell(samples, CONSTANT + power, row)
        return value

    def _sympystr(self, printer: Any) -> str:
        samples, order, x = self.args
        return samples.name + "'" * int(order) + f"({printer._print(x)})"  # type: ignore[no-any-return]

    _latex = _sympystr


class Segment(_OfSamples):
    """``Segment(samples, x)`` is the row of the curve's table that holds at x."""


class Cell(_OfSamples):
    """``Cell(samples, column, row)`` is an entry of the curve's table."""


def segment(key: str, x: Any) -> Any:
    return _BY_KEY[key].interval(x)


def cell(key: str, column: int, row: Any) -> Any:
    return _BY_KEY[key].table[np.asarray(row, dtype=np.intp), column]


def curve(key: str, order: int, x: Any) -> Any:
    rows = _BY_KEY[key].table[segment(key, x)]
    terms = np.polynomial.polynomial.polyder(np.moveaxis(rows[..., CONSTANT:], -1, 0), order)
    return np.polynomial.polynomial.polyval(x - rows[..., ORIGIN], terms, tensor=False)


def _points(
    place: str, x: ArrayLike, y: ArrayLike, between: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The points in the order of x."""
    if between not in DEGREES:
        raise ScenarioError(f"{place}.between cannot be {between}. {suggestion(between, DEGREES)}")
    x, y = magnitude(f"{place}.x", x, ""), magnitude(f"{place}.y", y, "")
    try:
        xs, ys = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    except (TypeError, ValueError):
        raise ScenarioError(f"{place}: x and y must be lists of numbers.") from None
    if xs.ndim != 1 or xs.shape != ys.shape or len(xs) < 2:
        raise ScenarioError(
            f"{place} has {xs.size} values of x and {ys.size} of y; give two flat lists of one "
            "length, with at least two points."
        )
    if not (np.isfinite(xs).all() and np.isfinite(ys).all()):
        raise ScenarioError(f"{place} has a value that is missing or not finite; remove its row.")
    order = np.argsort(xs, kind="stable")
    xs, ys = xs[order], ys[order]
    for repeated in xs[1:][np.diff(xs) == 0]:
        raise ScenarioError(f"{place} has x = {repeated:g} twice; keep one of the two points.")
    return xs, ys


def _table(x: NDArray[np.float64], y: NDArray[np.float64], between: str) -> NDArray[np.float64]:
    table = np.zeros((len(x) + 1, CONSTANT + 4))
    table[:, FROM], table[:, UNTIL] = [-1e150, *x], [*x, 1e150]
    table[:, ORIGIN], table[:, CONSTANT] = [x[0], *x], [y[0], *y]
    if between == "linear":
        table[1:-1, CONSTANT + 1] = np.diff(y) / np.diff(x)
    elif between == "cubic":
        from scipy.interpolate import CubicSpline

        table[1:-1, CONSTANT:] = CubicSpline(x, y).c[::-1].T
    return table
