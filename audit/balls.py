"""Ball arithmetic: a model's expressions, evaluated on numbers that are known only within a radius.

A law counts as broken only if no values within the radii obey it. A `sign` of something that may be
zero is then anything from -1 to 1, which is Filippov's rule. NaN stands for a value that is not
known; it makes every test false, so it breaks no law.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache, partial, reduce
from itertools import product
from operator import add, is_, mul, neg
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
import sympy

from ..core.curve import Curve, Samples, Wrapped, curve
from ..core.functions import Select
from ..core.model import Expr

ROUNDING = 1000 * float(np.finfo(float).eps)
"""The relative error of a long calculation in doubles."""

HALF_THE_DIGITS = float(np.sqrt(np.finfo(float).eps))
"""Whatever the tolerance, a state is trusted only to this share of its size."""


class Ball:
    """Numbers or arrays within `rad` of `mid`."""

    __slots__ = ("mid", "rad")

    def __init__(self, mid: Any, rad: Any = 0.0) -> None:
        self.mid, self.rad = mid, rad

    @classmethod
    def rounded(cls, value: Any) -> "Ball":
        """Whole numbers stay exact, since they serve as flags."""
        return cls(value, ROUNDING * abs(value) * (value % 1 != 0))

    @classmethod
    def between(cls, low: Any, high: Any) -> "Ball":
        return cls((high + low) / 2, (high - low) / 2)

    @classmethod
    def zeros(cls, *shape: int) -> "Ball":
        return cls(np.zeros(shape), np.zeros(shape))

    @property
    def low(self) -> Any:
        return self.mid - self.rad

    @property
    def high(self) -> Any:
        return self.mid + self.rad

    @property
    def nonzero(self) -> Any:
        return abs(self.mid) > self.rad

    def hull(self, other: "Ball") -> "Ball":
        return Ball.between(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def __getitem__(self, index: Any) -> "Ball":
        return Ball(self.mid[index], self.rad[index])

    def __setitem__(self, index: Any, value: "Ball") -> None:
        self.mid[index], self.rad[index] = value.mid, value.rad

    def __add__(self, other: "Ball") -> "Ball":
        return Ball(self.mid + other.mid, self.rad + other.rad)

    def __sub__(self, other: "Ball") -> "Ball":
        return Ball(self.mid - other.mid, self.rad + other.rad)

    def __mul__(self, other: "Ball") -> "Ball":
        a, b = (other, self) if isinstance(other.mid, float) else (self, other)
        if _is_constant(a) and not isinstance(b.mid, float):
            return Ball(a.mid * b.mid, abs(a.mid) * b.rad)
        return Ball(a.mid * b.mid, abs(a.mid) * b.rad + (abs(b.mid) + b.rad) * a.rad)


UNKNOWN = Ball(np.nan)


def _is_constant(a: Ball) -> bool:
    """A number whose radius is only rounding, for which the radius of any state has room."""
    return isinstance(a.mid, float) and a.rad <= 1000 * ROUNDING * abs(a.mid)


def _at_corners(function: Callable[..., Any], *args: Ball) -> Ball:
    """For a function that is monotonic over the radii, but for a jump."""
    ends = ((a.mid,) if isinstance(a.rad, float) and not a.rad else (a.low, a.high) for a in args)
    values = [function(*corner) for corner in product(*ends)]
    hull = Ball.between(reduce(np.minimum, values), reduce(np.maximum, values))
    return Ball(hull.mid, hull.rad + ROUNDING * abs(hull.mid))


def _along_curve(samples: Samples, function: Callable[..., Any], a: Ball) -> Ball:
    """Over several knots, as at the seam of one that repeats, a curve may take all its values."""
    ends = _at_corners(function, a)
    wide = samples.interval(a.high) - samples.interval(a.low) > 1
    if not np.any(wide):
        return ends
    values = function(np.append(samples.x, (samples.x[1:] + samples.x[:-1]) / 2))
    whole = ends.hull(Ball.between(values.min(), values.max()))
    return _select(Ball(1.0 * wide), whole, ends)


def _gentle(function: Callable[..., Any], a: Ball) -> Ball:
    """For a function whose slope is at most 1."""
    value = function(a.mid)
    return Ball(value, a.rad + ROUNDING * abs(value))


def _power(exponent: float, a: Ball) -> Ball:
    if exponent == 2:
        return Ball(a.mid * a.mid, a.rad * (2 * abs(a.mid) + a.rad))
    if _is_constant(a) and a.mid > 0:
        value = np.power(a.mid, exponent)
        return Ball(value, value * (abs(exponent) * a.rad / a.mid + ROUNDING * (value != 1)))
    size = np.abs(a.mid)
    value = np.power(a.mid if exponent % 1 == 0 else np.maximum(a.mid, 0), exponent)
    steeper = size + a.rad if exponent > 1 else np.maximum(size - a.rad, 0)
    change = abs(np.power(steeper, exponent) - abs(value))
    if 0 < exponent < 1:
        change = np.maximum(change, np.power(size + a.rad, exponent) - value)
    return Ball(value, change + ROUNDING * abs(value))


def _select(test: Ball, yes: Ball, no: Ball) -> Ball:
    above, below = test.mid > test.rad, test.high <= 0
    if isinstance(test.mid, float):
        return yes if above else no if below else yes.hull(no)
    chosen = Ball(np.where(above, yes.mid, no.mid), np.where(above, yes.rad, no.rad))
    if (sure := above | below).all():
        return chosen
    either = yes.hull(no)
    return Ball(np.where(sure, chosen.mid, either.mid), np.where(sure, chosen.rad, either.rad))


def _extreme(pick: Callable[..., Any], a: Ball, b: Ball) -> Ball:
    return Ball.between(pick(a.low, b.low), pick(a.high, b.high))


def _where(test: Any, yes: Any, no: Any) -> Any:
    return (yes if test > 0 else no) if isinstance(test, float) else np.where(test > 0, yes, no)


class Operation(NamedTuple):
    plain: Callable[..., Any]
    ball: Callable[..., Ball]


_SELECT = Operation(_where, _select)
_NEGATE = Operation(neg, lambda a: Ball(-a.mid, a.rad))
_MAX, _MIN = (Operation(pick, partial(_extreme, pick)) for pick in (np.maximum, np.minimum))
_FOLDED = {
    sympy.Add: Operation(add, add),
    sympy.Mul: Operation(mul, mul),
    sympy.Max: _MAX,
    sympy.Or: _MAX,
    sympy.Min: _MIN,
    sympy.And: _MIN,
}
_INFIX = {_FOLDED[sympy.Add]: " + ", _FOLDED[sympy.Mul]: " * "}
_GENTLE = {sympy.sin: np.sin, sympy.cos: np.cos, sympy.Abs: np.abs}
_NUMPY = {"Pow": np.power, "Heaviside": np.heaviside, "ceiling": np.ceil}


@cache
def _function(function: Any, count: int) -> Callable[..., Any]:
    """SciPy is imported only for a function that NumPy lacks."""
    found: Any = _NUMPY.get(function.__name__) or getattr(np, function.__name__, None)
    if isinstance(found, np.ufunc):
        return found
    arguments = sympy.symbols(f"x:{count}", real=True)
    try:
        found = sympy.lambdify(arguments, function(*arguments), "scipy")
        found(*np.ones((count, 2)))
    except (NameError, NotImplementedError, TypeError, ValueError):
        return lambda *args: np.nan
    return lambda *args: np.real(found(*args))


class Program:
    """Expressions as a list of NumPy calls. A condition is 1 where it holds, and else 0.

    `lambdify` would write out every copy of a shared part, which takes minutes for the gaps between
    solids, and it knows no radii.
    """

    def __init__(self, expressions: tuple[Expr, ...]) -> None:
        self.names: dict[str, int] = {}
        self.numbers: dict[int, float] = {}
        self._steps: list[tuple[Operation, tuple[int, ...], int]] = []
        self._slots: dict[Expr, int] = {}
        self._size = 0
        results = [self._slot(sympy.sympify(expr)) for expr in expressions]
        self.count = len(results)
        last_use = {slot: i for i, (_, args, _) in enumerate(self._steps) for slot in args}
        temporary = {slot for *_, slot in self._steps} - {*results}
        lines = [f"def run({', '.join(f'v{slot}' for slot in self.names.values())}):"]
        for i, (op, args, slot) in enumerate(self._steps):
            names = [f"v{arg}" for arg in args]
            call = f"f{slot}({', '.join(names)})"
            lines.append(f"v{slot} = {_INFIX[op].join(names) if op in _INFIX else call}")
            lines += [f"del v{arg}" for arg in temporary.intersection(args) if last_use[arg] == i]
        lines.append(f"return [{', '.join(f'v{slot}' for slot in results)}]")
        code = compile("\n    ".join(lines), "<audit>", "exec")  # it holds none of the user's text
        self.plain, self.ball = (self._bound(code, plain) for plain in (True, False))

    def _bound(self, code: CodeType, plain: bool) -> Callable[..., list[Any]]:
        scope: dict[str, Any] = {f"f{slot}": op[not plain] for op, _, slot in self._steps}
        scope |= {
            f"v{slot}": np.float64(x) if plain else Ball.rounded(x)
            for slot, x in self.numbers.items()
        }
        exec(code, scope)
        return scope["run"]  # type: ignore[no-any-return]

    def __call__(self, values: Mapping[str, Any], *, plain: bool = False) -> list[Any]:
        """The value of each expression, from balls, or if `plain` from mere arrays."""
        return (self.plain if plain else self.ball)(*(values[name] for name in self.names))

    def _new(self) -> int:
        self._size += 1
        return self._size

    def _step(self, operation: Operation, *args: int) -> int:
        self._steps.append((operation, args, self._new()))
        return self._size

    def _slot(self, expr: Expr) -> int:
        if expr not in self._slots:
            self._slots[expr] = self._translate(expr)
        return self._slots[expr]

    def _translate(self, expr: Expr) -> int:
        step, slot, one, zero = self._step, self._slot, sympy.S.One, sympy.S.Zero
        if expr.is_Symbol:
            return self.names.setdefault(expr.name, self._new())
        if expr.is_Atom:
            real = expr.is_Boolean or expr.is_extended_real
            self.numbers[self._new()] = (
                float(bool(expr) if expr.is_Boolean else expr) if real else np.nan
            )
            return self._size
        if expr.is_Mul and len(expr.args) == 2 and expr.args[0] is sympy.S.NegativeOne:
            return step(_NEGATE, slot(expr.args[1]))
        if expr.func in _FOLDED:
            return reduce(partial(step, _FOLDED[expr.func]), map(slot, expr.args))
        if expr.is_Relational:
            excess = step(_FOLDED[sympy.Add], slot(expr.lhs), step(_NEGATE, slot(expr.rhs)))
            if expr.rel_op in ("==", "!="):
                excess = step(_MAX, excess, step(_NEGATE, excess))
            elif expr.rel_op in ("<", ">="):
                excess = step(_NEGATE, excess)
            truths = (zero, one) if expr.rel_op in ("==", "<=", ">=") else (one, zero)
            return step(_SELECT, excess, *map(slot, truths))
        if isinstance(expr, Wrapped):
            return slot(expr.written_out())
        if isinstance(expr, sympy.Mod):  # it is not monotonic, but floor is
            a, period = expr.args
            turns = sympy.floor(sympy.Mul(a, 1 / period, evaluate=False), evaluate=False)
            whole = step(_FOLDED[sympy.Mul], slot(period), slot(turns))
            return step(_FOLDED[sympy.Add], slot(a), step(_NEGATE, whole))
        if isinstance(expr, sympy.Not):
            return step(_SELECT, *map(slot, (expr.args[0], zero, one)))
        if isinstance(expr, Select | sympy.ITE):
            return step(_SELECT, *map(slot, expr.args))
        if isinstance(expr, sympy.Piecewise):
            rest = slot(sympy.nan)
            for value, test in reversed(expr.args):
                rest = (
                    slot(value)
                    if test is sympy.true
                    else step(_SELECT, slot(test), slot(value), rest)
                )
            return rest
        if expr.is_Pow and expr.exp.is_Number:
            exponent = float(expr.exp)
            power = Operation(np.float64(exponent).__rpow__, partial(_power, exponent))
            return step(power, slot(expr.base))
        args = expr.args
        rule: Callable[..., Ball] = _gentle if expr.func in _GENTLE else _at_corners
        function: Callable[..., Any]
        if isinstance(expr, Curve):
            rule = partial(_along_curve, args[0])
            function, args = partial(curve, args[0].key, int(args[1])), args[2:]
        else:
            function = _GENTLE.get(expr.func) or _function(expr.func, len(args))
        return step(Operation(function, partial(rule, function)), *map(slot, args))


class _Identical(tuple[Expr, ...]):
    """A key for expressions. To compare equal ones part by part takes longer than to evaluate."""

    def __hash__(self) -> int:
        return hash(tuple(map(id, self)))

    def __eq__(self, other: Any) -> bool:
        return len(self) == len(other) and all(map(is_, self, other))


_program = lru_cache(maxsize=4096)(Program)


def program(expressions: Iterable[Expr]) -> Program:
    return _program(_Identical(expressions))
