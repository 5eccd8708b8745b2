"""Equations that are the same but for their names and constants."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any

import sympy
from sympy.logic.boolalg import BooleanFunction

from ...core.model import Expr, Symbol

_SLOT = ("slot",)
_KEPT = "kept"


@dataclass(frozen=True)
class Pattern:
    """A `form` with a slot for each of its `constants`.

    A form is a nest of tuples, each of a type and the forms of its arguments.
    """

    form: tuple[Any, ...]
    constants: tuple[Expr, ...]


class Matcher:
    """Takes the patterns of expressions, and of the tuples and dataclasses that hold them.

    Parameters
    ----------
    renamed
        The symbols that stand for these names in a form.
    is_constant
        Which expressions leave a slot.
    """

    def __init__(self, renamed: Mapping[str, Symbol], is_constant: Callable[[Expr], bool]) -> None:
        self._renamed, self._is_constant = renamed, is_constant

    def __call__(self, value: Any) -> Pattern:
        if isinstance(value, sympy.Expr) and not self._is_constant(value):
            return self._commuting(sympy.Add, sympy.Add.make_args(value))
        if isinstance(value, sympy.Basic):
            return self._expression(value)
        if isinstance(value, tuple):
            return _joined(_as_tuple, [*map(self, value)])
        if is_dataclass(value):
            return _joined(type(value), [self(getattr(value, f.name)) for f in fields(value)])
        return _kept(value)

    def _expression(self, expr: Expr) -> Pattern:
        if self._leaves_slot(expr):
            return Pattern(_SLOT, (expr,))
        if not expr.args:
            return _kept(self._renamed.get(expr.name, expr) if expr.is_Symbol else expr)
        if expr.is_Add or expr.is_Mul:
            return self._commuting(expr.func, expr.args)
        if expr.is_Pow and expr.exp.is_number:
            return _joined(sympy.Pow, [self(expr.base), _kept(expr.exp)])
        return _joined(expr.func, [*map(self, expr.args)])

    def _commuting(self, operation: type, operands: Sequence[Expr]) -> Pattern:
        """A sum or a product has one constant, and so has each term, be it only 0 or 1."""
        constant = operation(*filter(self._leaves_slot, operands))
        moving = [operand for operand in operands if not self._leaves_slot(operand)]
        if operation is sympy.Add:
            parts = [self._commuting(sympy.Mul, sympy.Mul.make_args(term)) for term in moving]
        else:
            parts = [*map(self._expression, moving)]
        parts.sort(key=lambda part: str(part.form))
        return _joined(operation, [Pattern(_SLOT, (constant,)), *parts])

    def _leaves_slot(self, expr: Expr) -> bool:
        return isinstance(expr, sympy.Expr) and self._is_constant(expr)


@dataclass(frozen=True)
class Template:
    """What some patterns of one form share.

    Attributes
    ----------
    value
        The form, with the constants in which they agree, and with `symbols` for the others.
    members
        For each pattern's key, its value of each of `symbols`, by name.
    """

    value: Any
    symbols: tuple[Symbol, ...]
    members: dict[Any, dict[str, Expr]]


def templates(patterns: Mapping[Any, Pattern], prefix: str) -> Iterator[Template]:
    """One for each form among the patterns. Its symbols start with `prefix`."""
    by_form: dict[Hashable, dict[Any, tuple[Expr, ...]]] = {}
    for key, pattern in patterns.items():
        by_form.setdefault(pattern.form, {})[key] = pattern.constants
    for form, members in by_form.items():
        columns = list(zip(*members.values(), strict=True))
        varying = dict.fromkeys(column for column in columns if len(set(column)) > 1)
        symbols = {own: sympy.Symbol(f"{prefix}.{i}", real=True) for i, own in enumerate(varying)}
        yield Template(
            _filled(form, (symbols.get(column, column[0]) for column in columns)),
            tuple(symbols.values()),
            {
                key: {symbol.name: column[row] for column, symbol in symbols.items()}
                for row, key in enumerate(members)
            },
        )


def renamed(expr: Expr, symbols: Mapping[str, Symbol]) -> Expr:
    """`expr` with other symbols for these names."""
    if not isinstance(expr, sympy.Basic) or not expr.args:
        return symbols.get(expr.name, expr) if isinstance(expr, sympy.Symbol) else expr
    return _builder(expr.func)(*(renamed(arg, symbols) for arg in expr.args))


def _kept(value: Any) -> Pattern:
    return Pattern((_KEPT, value), ())


def _joined(build: Any, parts: Sequence[Pattern]) -> Pattern:
    constants = tuple(constant for part in parts for constant in part.constants)
    return Pattern((build, *(part.form for part in parts)), constants)


def _as_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _filled(form: Any, constants: Iterator[Expr]) -> Any:
    if form == _SLOT:
        return next(constants)
    build, *parts = form
    if build == _KEPT:
        return parts[0]
    return _builder(build)(*(_filled(part, constants) for part in parts))


def _builder(build: Any) -> Any:
    """Conditions stay as written: SymPy would try to prove them, and takes no account of NaN."""
    is_condition = isinstance(build, type) and issubclass(build, sympy.Rel | BooleanFunction)
    return partial(build, evaluate=False) if is_condition else build
