"""Numbers and arrays that record, as SymPy expressions, what a function does with them."""

import operator
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean

from ...core.curve import Samples
from ...core.expressions import FUNCTIONS, number
from ...core.model import Expr, Symbol

MAX_DECISIONS = 100


class Untraceable(Exception):
    """Says what a function did that no formula can. The tape keeps it, in case it is caught."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        if tape := TAPE.get(None):
            tape.fault = self


@dataclass
class Tape:
    """What one tracing has found out.

    Attributes
    ----------
    parameters
        The value of each argument that is traced as a symbol.
    needed
        Those that were needed as numbers after all, such as the length of a slice.
    decisions, forced
        The truth given to each condition in this call so far; and the first answers to give.
    fault
        What could not be traced in this call.
    """

    parameters: Mapping[Symbol, float] = field(default_factory=dict)
    needed: set[Symbol] = field(default_factory=set)
    curves: dict[str, Samples] = field(default_factory=dict)
    decisions: dict[Expr, bool] = field(default_factory=dict)
    forced: tuple[bool, ...] = ()
    fault: Untraceable | None = None

    def decide(self, condition: Expr) -> bool:
        if condition in (sympy.true, sympy.false):
            return bool(condition)
        if (opposite := sympy.Not(condition)) in self.decisions:
            return not self.decisions[opposite]
        if condition not in self.decisions:
            if (count := len(self.decisions)) == MAX_DECISIONS:
                raise Untraceable(
                    f"over {MAX_DECISIONS} choices depend on t, y or args; replace a loop by a "
                    "formula, and if by np.where"
                )
            self.decisions[condition] = self.forced[count] if count < len(self.forced) else True
        return self.decisions[condition]

    def constant(self, value: Any) -> float:
        """The number that `value` is, unless it depends on the time or the state."""
        expr = expression(value)
        if not expr.free_symbols <= self.parameters.keys():
            raise Untraceable(
                "an index or a table depends on t or y, or int is called on them; "
                "use np.interp, np.where or np.trunc"
            )
        self.needed |= expr.free_symbols
        return float(expr.subs(self.parameters))


TAPE: ContextVar[Tape] = ContextVar("tape")


def expression(value: Any) -> Expr:
    """A number, traced or plain, in SymPy. A truth counts as 1 or 0."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, Traced):
        return sympy.Piecewise((1, value.expr), (0, True)) if _is_truth(value) else value.expr
    if not isinstance(value, Real | np.bool_):
        raise Untraceable(f"a {type(value).__name__} stands where a real number should")
    return number(float(value)) if np.isfinite(float(value)) else sympy.S(float(value))


def condition(value: Any) -> Expr:
    """A truth, traced or plain, in SymPy. A number is true unless it is 0."""
    if not isinstance(value, Traced):
        return sympy.true if value else sympy.false
    return value.expr if _is_truth(value) else sympy.Ne(value.expr, 0)


def _is_truth(value: Any) -> bool:
    is_traced = isinstance(value, Traced)
    return is_traced and isinstance(value.expr, Boolean) and not value.expr.is_Symbol


def _refuse_sum_of_truths(name: str, values: Any) -> None:
    if name == "add" and all(map(_is_truth, values)):
        raise Untraceable(
            "True + True is 2 to Python and True to NumPy; multiply a condition by 1.0, or use |"
        )


def refuse_rounding(dtype: Any) -> None:
    """A ``dtype`` is dropped from a call, so it must be one that keeps the numbers."""
    if np.dtype(dtype).kind not in "fO":
        raise Untraceable(
            f"it converts t, y or args to {np.dtype(dtype)}; use np.floor or np.where"
        )


def _kept(function: Callable[..., Expr]) -> Callable[..., Expr]:
    """SymPy can take exponential time to simplify these."""
    return lambda *args: function(*args, evaluate=all(arg.is_number for arg in args))


def _bound(function: Callable[..., Expr], idle: Expr) -> Callable[..., Expr]:
    return lambda a, b: a if b == idle else b if a == idle else _kept(function)(a, b)


_abs, _sign = _kept(sympy.Abs), _kept(sympy.sign)
_max, _min = _bound(sympy.Max, -sympy.oo), _bound(sympy.Min, sympy.oo)
_exp = FUNCTIONS["exp"][0]

_ARITHMETIC: dict[str, Callable[..., Expr]] = {
    **{name: function for name, (function, count) in FUNCTIONS.items() if count},
    **{
        f"arc{name[1:]}": FUNCTIONS[name][0] for name in FUNCTIONS if name[:2] in ("as", "ac", "at")
    },
    **dict.fromkeys(("absolute", "fabs"), _abs),
    **dict.fromkeys(("maximum", "fmax"), _max),
    **dict.fromkeys(("minimum", "fmin"), _min),
    **dict.fromkeys(("power", "float_power"), operator.pow),
    **dict.fromkeys(("positive", "conjugate"), operator.pos),
    **dict.fromkeys(("radians", "deg2rad"), lambda x: x * sympy.pi / 180),
    **dict.fromkeys(("degrees", "rad2deg"), lambda x: x * 180 / sympy.pi),
    **dict.fromkeys(("isnan", "isinf"), lambda _: sympy.false),
    "isfinite": lambda _: sympy.true,
    "log": sympy.log,
    "trunc": lambda x: sympy.Piecewise((sympy.ceiling(x), x < 0), (sympy.floor(x), True)),
    "rint": lambda x: sympy.floor((2 * x + 1) / 4) + sympy.ceiling((2 * x - 1) / 4),  # ties to even
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "remainder": _kept(sympy.Mod),
    "fmod": lambda a, b: _sign(a) * _kept(sympy.Mod)(_abs(a), _abs(b)),
    "floor_divide": lambda a, b: sympy.floor(a / b),
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: 2**x,
    "expit": lambda x: 1 / (1 + _exp(-x)),
    "cbrt": lambda x: _sign(x) * _abs(x) ** sympy.Rational(1, 3),
    "sign": _sign,
    "copysign": lambda a, b: sympy.Piecewise((-_abs(a), b < 0), (_abs(a), True)),
    "heaviside": sympy.Heaviside,
    "clip": lambda x, low, high: _min(_max(x, low), high),
    "less": sympy.Lt,
    "less_equal": sympy.Le,
    "greater": sympy.Gt,
    "greater_equal": sympy.Ge,
    "equal": sympy.Eq,
    "not_equal": sympy.Ne,
}
_LOGIC: dict[str, Callable[..., Expr]] = {
    **dict.fromkeys(("logical_and", "bitwise_and"), sympy.And),
    **dict.fromkeys(("logical_or", "bitwise_or"), sympy.Or),
    **dict.fromkeys(("logical_xor", "bitwise_xor"), lambda a, b: (a & ~b) | (~a & b)),
    **dict.fromkeys(("logical_not", "invert"), sympy.Not),
}
"""These and `_ARITHMETIC` go by the names of NumPy's and SciPy's universal functions."""


_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert")
"""These are logical for truths, and work on the bits of any other number."""


def applied(name: str, *values: Any) -> "Traced":
    """The universal function of that name, of single values."""
    if name in _BITWISE and not all(_is_truth(v) or isinstance(v, bool | np.bool_) for v in values):
        return Traced(expression(getattr(np, name)(*map(int, values))))
    if name == "multiply" and all(map(_is_truth, values)):  # to NumPy it is a truth again
        name = "logical_and"
    if name in _LOGIC:
        return Traced(_LOGIC[name](*map(condition, values)))
    if name not in _ARITHMETIC:
        raise Untraceable(f"the function {name} has no formula here; use elementary functions")
    return Traced(_ARITHMETIC[name](*map(expression, values)))


def boxed(value: Any) -> Any:
    """A plain array of objects, which NumPy hands to a function one by one."""
    return np.asarray(value, dtype=object)


def lifted(value: Any) -> Any:
    """An array of decimals or objects as one that can hold traced numbers. All else is kept."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fO":
        return boxed(value).view(TracedArray)
    return value


def is_traced(value: Any) -> bool:
    """Whether a value is a traced number, or holds one."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "O" and any(map(is_traced, value.flat))
    if isinstance(value, list | tuple):
        return any(map(is_traced, value))
    return isinstance(value, Traced)


def _ufunc(_: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    def one(*values: Any) -> Any:
        if method == "__call__":  # np.sum does count truths
            _refuse_sum_of_truths(ufunc.__name__, values)
        return applied(ufunc.__name__, *values) if is_traced(values) else ufunc(*values)

    refuse_rounding(options.pop("dtype", None))
    out = options.pop("out", None)
    each = ufunc if ufunc.signature else np.frompyfunc(one, ufunc.nin, 1, identity=ufunc.identity)
    if method == "at":
        return each.at(boxed(inputs[0]), inputs[1], *map(boxed, inputs[2:]))
    result = lifted(getattr(each, method)(*map(boxed, inputs), **options))
    if out is None:
        return result
    out[0][...] = result
    return out[0]


def _operator(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    def method(*values: Any) -> Any:
        values = values[::-1] if reflected else values
        if any(isinstance(value, np.ndarray | list | tuple) for value in values):
            return getattr(np, name)(*values)
        _refuse_sum_of_truths(name, values)
        return applied(name, *values)

    return method


@Real.register
class Traced:
    """A number or a truth that depends on the time, the state or the parameters."""

    __array_ufunc__ = _ufunc
    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", reflected=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reflected=True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", reflected=True)
    __floordiv__ = _operator("floor_divide")
    __rfloordiv__ = _operator("floor_divide", reflected=True)
    __neg__, __pos__, __abs__ = _operator("negative"), _operator("positive"), _operator("absolute")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __and__ = __rand__ = _operator("bitwise_and")
    __or__ = __ror__ = _operator("bitwise_or")
    __xor__ = __rxor__ = _operator("bitwise_xor")
    __invert__, __floor__, __ceil__ = _operator("invert"), _operator("floor"), _operator("ceil")

    def __init__(self, expr: Expr) -> None:
        self.expr = expr

    def __bool__(self) -> bool:
        return TAPE.get().decide(condition(self))

    def __index__(self) -> int:
        return int(bool(self) if _is_truth(self) else TAPE.get().constant(self))

    def __float__(self) -> NoReturn:
        raise Untraceable(
            "it needs t, y or args as a plain number; use operators, the functions of numpy and "
            "math as the module imports them, and arrays that are made inside the function"
        )

    def __getattr__(self, name: str) -> Callable[..., "Traced"]:
        """For a plain array of objects, ``np.sin`` calls the method ``sin`` of each."""
        if name not in _ARITHMETIC:
            raise AttributeError(name)
        return partial(applied, name, self)

    @property
    def real(self) -> "Traced":
        return self

    def __round__(self, digits: int | None = None) -> "Traced":
        if digits:  # Python decides a tie by the exact binary value, which no formula has
            raise Untraceable("it rounds t, y or args to decimal places; use np.round")
        return applied("rint", self)

    def __hash__(self) -> NoReturn:
        raise Untraceable("it looks t, y or args up in a dict or a set; compare with == instead")

    def item(self) -> "Traced":
        return self

    def __format__(self, _: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return "<traced>"


class TracedArray(np.ndarray[Any, Any]):
    """An array whose entries may be traced. Comparing it makes conditions, and no choice yet."""

    __array_ufunc__ = _ufunc

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(_mask(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, int) and isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        super().__setitem__(_mask(index), value)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        is_kept = np.dtype(dtype).kind == "f"
        return self * 1.0 if is_kept else np.asarray(self).astype(dtype)


def _mask(index: Any) -> Any:
    if not isinstance(index, TracedArray):
        return index
    return np.array([bool(item) for item in index.flat]).reshape(index.shape)
