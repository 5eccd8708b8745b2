"""Substitutes for what would force a traced number to be a plain one, such as ``math.sin``."""

import builtins
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial, reduce
from types import CellType, ModuleType
from typing import Any, get_args

import numpy as np
import sympy

from ...core.curve import Between, Beyond, Samples, curve
from ..equations.symbols import solved
from .values import (
    TAPE,
    Traced,
    Untraceable,
    applied,
    boxed,
    condition,
    expression,
    is_traced,
    lifted,
    refuse_rounding,
)

_LIBRARIES = ("math", "numpy", "scipy")
_NO_CURVE = "no curve has this interpolator's values; use np.interp or CubicSpline's defaults"
_IN_PLACE = ("fill_diagonal", "put", "copyto")
_MATH = {"pow": "power", "remainder": "math.remainder"}
"""NumPy's names for those of `math`. Its remainder is another function."""


def substitute_in(names: dict[str, Any], undo: ExitStack) -> None:
    """Put substitutes among a module's global names, until `undo` is closed."""
    for name, value in list(names.items()):
        if (other := substitute(value)) is not value:
            undo.callback(names.__setitem__, name, value)
            names[name] = other
    for name in BUILTINS.keys() - names.keys():
        undo.callback(names.pop, name, None)
        names[name] = BUILTINS[name]


def substitute_in_cell(cell: CellType, undo: ExitStack) -> None:
    """The same for a variable of an enclosing function."""
    with suppress(ValueError):  # it has no value yet
        undo.callback(setattr, cell, "cell_contents", cell.cell_contents)
        cell.cell_contents = substitute(cell.cell_contents)


def substitute(value: Any) -> Any:
    """What stands in for a module or a function of math, NumPy or SciPy. All else is kept."""
    if isinstance(value, ModuleType):
        return _Library(value) if value.__name__.partition(".")[0] in _LIBRARIES else value
    if value is np.float64:
        return _Float
    if isinstance(value, type | np.ufunc) or not callable(value):
        return value
    if type(value).__module__.startswith("scipy.interpolate"):
        if hasattr(value, "x"):
            return _Interpolator(value)
        if hasattr(value, "basis_element") or hasattr(value, "derivatives"):
            return _Spline(value)
    library = str(getattr(value, "__module__", "")).partition(".")[0]
    if library not in _LIBRARIES or not hasattr(value, "__name__"):
        return value
    return _of_math(value) if library == "math" else _of_arrays(value)


class _Library:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return substitute(getattr(self._module, name))


class _Spline:
    """A `BSpline` or a `UnivariateSpline`, which is traced as the polynomials between its knots."""

    def __init__(self, own: Any) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def __call__(self, x: Any, nu: int = 0, **options: Any) -> Any:
        from scipy.interpolate import PPoly

        own = self._own
        if not is_traced(x):
            return own(x, nu, **options)
        if hasattr(own, "get_knots"):
            knots, degree = own.get_knots(), len(own.get_coeffs()) - len(own.get_knots()) + 1
            goes_on = own.ext == 0
        else:
            knots, degree = own.t[own.k : len(own.t) - own.k], own.k
            goes_on = own.extrapolate is True and own.c.ndim == 1
        if options or not goes_on:
            raise Untraceable(_NO_CURVE)
        knots = np.unique(knots)
        terms = [own(knots[:-1], power) / math.factorial(power) for power in range(degree + 1)]
        return _Interpolator(PPoly(np.array(terms[::-1]), knots))(x, nu)

    def derivative(self, *order: int, **named: int) -> "_Spline":
        return _Spline(self._own.derivative(*order, **named))


class _Interpolator:
    """One of SciPy's, which becomes a measured curve if a curve can have its values."""

    def __init__(self, own: Any) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def __call__(self, x: Any, nu: int = 0) -> Any:
        if not is_traced(x):
            return self._own(x, nu) if nu else self._own(x)
        if nu and not self._curve(np.asarray(self._own.x, dtype=float)):
            return self.derivative(nu)._pieces(x)
        if nu:
            at = sympy.Dummy(real=True)
            derivative = expression(self(Traced(at))).diff(at, int(nu))
            return _each(lambda own: Traced(derivative.subs(at, expression(own))), x)
        xs = np.asarray(self._own.x, dtype=float)
        if (within := self._curve(xs)) is None:
            if hasattr(self._own, "antiderivative") and len(self._own.c) < 4:
                integral = _Interpolator(self._own.antiderivative())
                if integral._curve(xs):
                    return integral(x, 1)
            return self._pieces(x)
        left, right = (self._tail(x, xs[end], xs[end] - xs[~end]) for end in (0, -1))
        if left is None and right is None:
            return within(x, None)
        before, after = np.less(x, xs[0]), np.greater(x, xs[-1])
        if left is None or right is None:  # only the side without values is to warn
            past, tail = (after, right) if left is None else (before, left)
            return _where(past, tail, within(_where(past, xs.mean(), x), None))
        return _where(after, right, _where(before, left, within(x, "hold")))

    def derivative(self, nu: int = 1) -> "_Interpolator":
        return _Interpolator(self._own.derivative(nu))

    def _pieces(self, x: Any) -> Any:
        """A `PPoly` that goes on beyond its ends, with a curve of steps for each coefficient."""
        from scipy.interpolate import PPoly

        own = self._own
        is_plain = isinstance(own, PPoly) and own.c.ndim == 2 and own.x[0] < own.x[-1]
        if not is_plain or own.extrapolate is not True:
            raise Untraceable(_NO_CURVE)
        origin, *terms = (
            _on_curve(x, own.x, np.append(row, row[-1]), "hold", "hold")
            for row in (own.x[:-1], *own.c)
        )
        return reduce(lambda total, term: total * (x - origin) + term, terms)

    def _curve(self, xs: Any) -> Callable[[Any, Beyond], Any] | None:
        """The curve that has its values from its first point to its last, if one does.

        Steps may lie midway between the points. A step that holds its value to the left is that
        of a curve in -x.
        """
        halves = np.sort(np.append(xs, xs[:-1] / 2 + xs[1:] / 2))
        tried = np.concatenate([halves, xs[:-1] + np.diff(xs) / 4, xs[1:] - np.diff(xs) / 4])
        right = self._own(tried)
        forms: list[tuple[Any, int, Between]] = [(xs, 1, own) for own in get_args(Between)]
        forms += [(xs, -1, "hold"), (halves, 1, "hold"), (halves, -1, "hold")]
        for points, sign, between in forms if right.ndim == 1 else ():
            trial = Samples("trial", sign * points, self._own(points), between)
            if abs(curve(trial.key, 0, sign * tried) - right).max() <= 1e-9 * abs(right).max():
                break
        else:
            return None
        return lambda x, beyond: _on_curve(np.multiply(sign, x), trial.x, trial.y, between, beyond)

    def _tail(self, x: Any, end: float, reach: float) -> Any:
        """The polynomial that continues it beyond an end, or None if it has no values there."""
        shares = np.linspace(0.1, 1, 6)
        try:
            values = self._own(end + reach * shares)
        except ValueError:
            return None
        if np.isnan(values).any():
            return None
        for degree in range(4):
            fitted = np.polyfit(shares, values, degree) if degree else values[:1]
            if abs(np.polyval(fitted, shares) - values).max() <= 1e-12 * abs(values).max():
                return reduce(lambda total, term: total * (x - end) / reach + term, fitted.tolist())
        raise Untraceable(_NO_CURVE)


def _of_math(function: Any) -> Callable[..., Any]:
    name = _MATH.get(function.__name__, function.__name__)
    formula: Callable[..., Any] = _math_isclose if name == "isclose" else partial(applied, name)

    def call(*args: Any, **options: Any) -> Any:
        return (formula if is_traced([*args, *options.values()]) else function)(*args, **options)

    return call


def _math_isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    return abs(a - b) <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)


def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return _each(lambda a, b: abs(a - b) <= atol + rtol * abs(b), a, b)


def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** int(decimals)
    return _each(lambda own: applied("rint", own * scale) / scale, a)


def _of_arrays(function: Any) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        if function.__name__ in _IN_PLACE:
            return function(*args, **options)
        if not is_traced([*args, *options.values()]):
            plain = [*map(_plain, args)]
            result = function(*plain, **options)
            # A view, as from np.ravel, must be one of the function's own array.
            copies = (new for new, old in zip(plain, args, strict=True) if new is not old)
            if any(np.may_share_memory(view, own) for own in copies for view in _arrays(result)):
                options.pop("dtype", None)
                return lifted(function(*(arg for arg in args if arg is not _Float), **options))
            return lifted(result)
        if function.__name__ in _FORMULAS:
            return lifted(_FORMULAS[function.__name__](*args, **options))
        refuse_rounding(options.pop("dtype", None))
        return lifted(function(*(arg for arg in args if arg is not _Float), **options))

    return call


def _arrays(result: Any) -> list[Any]:
    parts = result if isinstance(result, list | tuple) else [result]
    return [part for part in parts if isinstance(part, np.ndarray)]


def _plain(value: Any) -> Any:
    """An array that could have held traced numbers, but does not, as NumPy would have made it."""
    is_lifted = isinstance(value, np.ndarray) and value.dtype.kind == "O"
    return np.array(value.tolist()) if is_lifted else value


def _each(function: Callable[..., Any], *arrays: Any) -> Any:
    return np.frompyfunc(function, len(arrays), 1)(*map(boxed, arrays))


def _where(test: Any, yes: Any, no: Any) -> Any:
    def one(test: Any, yes: Any, no: Any) -> Traced:
        return Traced(sympy.Piecewise((expression(yes), condition(test)), (expression(no), True)))

    return _each(one, test, yes, no)


def _clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    low, high = -math.inf if a_min is None else a_min, math.inf if a_max is None else a_max
    return _each(lambda *values: applied("clip", *values), a, low, high)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    pairs = reversed(list(zip(condlist, choicelist, strict=True)))
    return reduce(lambda otherwise, pair: _where(pair[0], pair[1], otherwise), pairs, default)


def _on_curve(x: Any, xs: Any, ys: Any, between: Between, beyond: Beyond) -> Any:
    curves = TAPE.get().curves
    new = Samples(f"curve{len(curves)}", xs, ys, between, beyond)
    same = (c for c in curves.values() if c.beyond == beyond and np.array_equal(c.table, new.table))
    samples = next(same, new)
    curves[samples.name] = samples
    return _each(lambda own: Traced(samples(expression(own))), x)


def _interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    tape = TAPE.get()
    xs, ys = ([tape.constant(v) if is_traced(v) else float(v) for v in own] for own in (xp, fp))
    if period is not None:
        period = abs(tape.constant(period))
        points = np.unique([np.mod(xs, period), ys], axis=1)  # the last may repeat the first
        if (np.diff(points[0]) == 0).any():
            raise Untraceable("np.interp has two values at one phase of its period; keep one")
        xs, ys = np.c_[points, points[:, 0] + [period, 0]]
        return _on_curve(x, xs, ys, "linear", "repeat")
    if (np.diff(xs) <= 0).any():
        raise Untraceable(
            "the points of np.interp must rise; sort them, and use np.where for a step"
        )
    values = _on_curve(x, xs, ys, "linear", "hold")
    values = values if left is None else _where(np.less(x, xs[0]), left, values)
    return values if right is None else _where(np.greater(x, xs[-1]), right, values)


def _solve(a: Any, b: Any) -> Any:
    matrix, right = (sympy.Matrix(_each(expression, own).tolist()) for own in (a, b))
    return _each(Traced, solved(matrix, right)).reshape(np.shape(b))


def _filled(like: Any, fill_value: Any, dtype: Any = None) -> Any:
    return np.full(np.shape(like), fill_value, dtype=object)


_FORMULAS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "select": _select,
    "clip": _clip,
    "interp": _interp,
    "isclose": _isclose,
    **dict.fromkeys(("round", "around"), _round),
    "solve": _solve,
    "inv": lambda a: _solve(a, np.eye(len(a))),
    "sinc": lambda x: _each(lambda own: applied("sinc", own * math.pi), x),
    "empty_like": lambda like, dtype=None: _filled(like, math.nan),
    "full_like": _filled,
    "any": lambda a: Traced(sympy.Or(*map(condition, boxed(a).flat))),
    "all": lambda a: Traced(sympy.And(*map(condition, boxed(a).flat))),
    "isscalar": lambda element: isinstance(element, Traced),
}


def _extreme(name: str, usual: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(*args: Any, **options: Any) -> Any:
        items = list(args[0]) if len(args) == 1 else args
        if options or not is_traced(items):
            return usual(items, **options)
        return reduce(lambda a, b: applied(name, a, b), items)

    return extreme


class _FloatType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, float | Traced)


class _Float(metaclass=_FloatType):
    """Stands for `float`, as a function, as a type and as a ``dtype``."""

    dtype = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        return Traced(expression(value)) if is_traced(value) else float(value)


BUILTINS = {
    "max": _extreme("maximum", builtins.max),
    "min": _extreme("minimum", builtins.min),
    "float": _Float,
}
