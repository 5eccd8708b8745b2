"""Expressions as data: text becomes SymPy through `ast` and an allow-list, and nothing is run."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from math import isfinite
from sys import float_info
from typing import Any

import sympy

from . import functions, special
from .errors import ScenarioError, suggestion
from .model import TIME, Expr
from .tables import brief

MAX_LENGTH = 100_000
MAX_NESTING = 40
MAX_ARGUMENTS = 32
MAX_POWER = 1000

_DIGITS = 30
"""Decimals carry more digits than a double, so that printing and folding them loses nothing."""

_UNARY = (
    *("sqrt", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh", "erf", "Abs", "sign", "Heaviside", "floor", "ceiling"),
    *("sec", "csc", "cot", "sech", "csch", "coth", "sinc"),
)
FUNCTIONS: Mapping[str, tuple[Callable[..., Expr], int | None]] = {
    **{name: (getattr(sympy, name), 1) for name in _UNARY},
    "exp": (lambda x: sympy.exp(x) if x.is_number else functions.exp(x), 1),
    "abs": (sympy.Abs, 1),
    "ceil": (sympy.ceiling, 1),
    "ln": (sympy.log, 1),
    "log10": (lambda x: sympy.log(x, 10), 1),
    "log2": (lambda x: sympy.log(x, 2), 1),
    **{name: (getattr(special, name), 1) for name in ("erfc", "expm1", "log1p")},
    "atan2": (sympy.atan2, 2),
    "hypot": (lambda x, y: sympy.sqrt(x**2 + y**2), 2),
    "Mod": (sympy.Mod, 2),
    "Min": (sympy.Min, None),
    "Max": (sympy.Max, None),
    "min": (sympy.Min, None),
    "max": (sympy.Max, None),
}
"""Each function with its number of arguments; None is any number."""

_KEPT = (sympy.Abs, sympy.sign, sympy.Mod, sympy.Min, sympy.Max)
"""SymPy can take exponential time to simplify these, so they stay as they were written."""

_COMPARISONS = {
    ast.Lt: sympy.Lt,
    ast.LtE: sympy.Le,
    ast.Gt: sympy.Gt,
    ast.GtE: sympy.Ge,
    ast.Eq: sympy.Eq,
    ast.NotEq: sympy.Ne,
}
_LOGIC = {ast.And: sympy.And, ast.BitAnd: sympy.And, ast.Or: sympy.Or, ast.BitOr: sympy.Or}
_TRUTHS = {"True": sympy.true, "true": sympy.true, "False": sympy.false, "false": sympy.false}
_KEYWORDS = ("and", "or", "not", "if", "else")
_WORD = re.compile(
    r"(?P<number>(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|[^\W\d]\w*(?:\.[^\W\d]\w*)*"
)
_TYPOGRAPHY = str.maketrans({"^": "**", "\N{MINUS SIGN}": "-"})


_CURVES: ContextVar[Mapping[str, Callable[..., Expr]]] = ContextVar("curves")


@contextmanager
def calling(curves: Mapping[str, Callable[..., Expr]]) -> Iterator[None]:
    """Every expression that is read meanwhile, by whatever model, may call these curves too."""
    for name in curves:
        if not name.isidentifier() or name in (*FUNCTIONS, "Piecewise", *_KEYWORDS):
            raise ScenarioError(f"a curve is named {brief(name)}; give it a word of its own.")
    token = _CURVES.set({**known_curves(), **curves})
    try:
        yield
    finally:
        _CURVES.reset(token)


def known_curves() -> Mapping[str, Callable[..., Expr]]:
    """The curves that an expression may call now."""
    return _CURVES.get({})


def parse(
    text: str | float,
    names: Iterable[str] | Mapping[str, Expr],
    *,
    place: str = "",
    unary: Mapping[str, Callable[..., Expr]] | None = None,
) -> Expr:
    """The expression that `text` spells.

    `names` are the identifiers allowed beside ``t`` and ``pi``: real symbols, unless a mapping
    says what each stands for. `place` starts any complaint. `unary` are further functions, which
    a call with one argument means.
    """
    return _read(text, _Reader(names, unary or {}), place, _Reader.value)


def parse_condition(
    text: str | bool, names: Iterable[str] | Mapping[str, Expr], *, place: str = ""
) -> Expr:
    """Like `parse`, for comparisons joined by ``and``, ``or`` and ``not``."""
    return _read(text, _Reader(names, {}), place, _Reader.condition)


def number(value: float) -> Expr:
    """A Python number as SymPy should hold it: whole numbers exact, and no digit lost."""
    if not abs(value) <= float_info.max:
        raise ScenarioError("a number is not finite, or above 1.8e308; rescale the problem.")
    if abs(value) < 2**53 and value == int(value):
        return sympy.Integer(int(value))
    return sympy.Float(repr(float(value)), _DIGITS)


def _read(text: Any, reader: "_Reader", place: str, read: Callable[..., Expr]) -> Expr:
    try:
        return _checked(read(reader, reader.tree(str(text)), 0))
    except ScenarioError as error:
        complaint = str(error)
    except (RecursionError, MemoryError):
        complaint = "it has too many terms or levels; split it up."
    except (TypeError, ValueError, ArithmeticError):
        complaint = "a part of it has no real value, as 1/0 or sqrt(-1); correct it."
    raise ScenarioError(f"{place + ' = ' if place else ''}{brief(text)}: {complaint}")


class _Reader:
    def __init__(self, names: Iterable[str], unary: Mapping[str, Callable[..., Expr]]) -> None:
        self.unary = unary
        self.names = names if isinstance(names, Mapping) else dict.fromkeys(names)
        self.words: list[str] = []

    def tree(self, text: str) -> ast.expr:
        if len(text) > MAX_LENGTH:
            raise ScenarioError(f"it is longer than {MAX_LENGTH:,} characters; shorten it.")
        line = " ".join(re.sub("#.*", "", text).translate(_TYPOGRAPHY).split())
        source = _WORD.sub(self._placeholder, line)
        try:
            return ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, ValueError) as error:
            if "too many nested" in str(error):
                raise RecursionError from None
            raise ScenarioError(
                "this is not an expression; check its brackets and operators (write 2*x, not 2x)."
            ) from None

    def _placeholder(self, match: re.Match[str]) -> str:
        """Hide words from Python, which reserves some (lambda) and rewrites others (µ)."""
        word = match.group()
        if word in _KEYWORDS and word not in self.names:
            return word
        self.words.append(word)
        return f" _{len(self.words) - 1} "

    def _word(self, node: ast.Name) -> str:
        if not re.fullmatch("_[0-9]+", node.id):
            raise ScenarioError(f"{node.id} cannot be part of a name or a number; remove it.")
        return self.words[int(node.id[1:])]

    def value(self, node: ast.expr, depth: int) -> Expr:
        depth = _deeper(depth)
        match node:
            case ast.Name():
                return self._named(self._word(node))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.value(operand, depth)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.value(operand, depth)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return sympy.Add(*self._chain(node, depth, ast.Add, ast.Sub, operator.neg))
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                factors = self._chain(node, depth, ast.Mult, ast.Div, lambda x: _checked(1 / x))
                return _checked(sympy.Mul(*factors))
            case ast.BinOp(left, ast.Pow(), right):
                return _checked(self.value(left, depth) ** _inexact(self.value(right, depth)))
            case ast.BinOp(left, ast.Mod(), right):
                return self._call("Mod", [left, right], depth)
            case ast.IfExp(test, body, orelse):
                chosen = (self.value(body, depth), self.condition(test, depth))
                return sympy.Piecewise(chosen, (self.value(orelse, depth), True))
            case ast.Call(ast.Name() as function, arguments, []):
                return _checked(self._call(self._word(function), arguments, depth))
            case ast.Compare() | ast.BoolOp():
                raise ScenarioError("a condition stands for a number; write a - b for a > b.")
            case ast.Tuple():
                raise ScenarioError("a comma is out of place; write decimals with a point.")
        raise ScenarioError("only numbers, names, + - * / ^ and the listed functions are allowed.")

    def condition(self, node: ast.expr, depth: int) -> Expr:
        depth = _deeper(depth)
        match node:
            case ast.Name() if self._word(node) in _TRUTHS:
                return _TRUTHS[self._word(node)]
            case ast.Compare(left, signs, rest) if all(type(s) in _COMPARISONS for s in signs):
                sides = [self.value(side, depth) for side in (left, *rest)]
                if any(side.has(sympy.Piecewise) for side in sides):
                    raise ScenarioError("a condition holds a choice; write it with and, or, not.")
                pairs = zip(signs, sides, sides[1:], strict=False)
                return sympy.And(*(_COMPARISONS[type(s)](a, b) for s, a, b in pairs))
            case ast.BoolOp(joint, parts):
                return _LOGIC[type(joint)](*(self.condition(part, depth) for part in parts))
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as bit, right):
                return _LOGIC[type(bit)](self.condition(left, depth), self.condition(right, depth))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return sympy.Not(self.condition(operand, depth))
        raise ScenarioError("a condition is needed here; write a comparison such as v < 0.")

    def _chain(
        self, node: ast.expr, depth: int, plain: type, inverse: type, invert: Callable[..., Expr]
    ) -> list[Expr]:
        """The operands of a long sum or product, which is not nesting, although `ast` nests it."""
        operands = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, (plain, inverse)):
            operand = self.value(node.right, depth)
            operands.append(invert(operand) if isinstance(node.op, inverse) else operand)
            node = node.left
        return [self.value(node, depth), *reversed(operands)]

    def _named(self, word: str) -> Expr:
        if word[0] in "0123456789.":
            return number(float(word.replace("_", "")))
        if word in self.names:
            meaning = self.names[word]
            return sympy.Symbol(word, real=True) if meaning is None else meaning
        if word in ("t", "pi"):
            return TIME if word == "t" else sympy.pi
        if word in known_curves():
            raise ScenarioError(f"{word} is a curve; say where to read it, as in {word}(t).")
        if word[-1] in "²³" and word[:-1] in self.names:
            raise ScenarioError(f"{word} is no name; write {word[:-1]}^{2 + (word[-1] == '³')}.")
        raise ScenarioError(f"{word} is not defined. {suggestion(word, [*self.names, 't', 'pi'])}")

    def _call(self, name: str, arguments: list[ast.expr], depth: int) -> Expr:
        if not 1 <= len(arguments) <= MAX_ARGUMENTS:
            raise ScenarioError(f"give {name} from 1 to {MAX_ARGUMENTS} arguments.")
        if name == "Piecewise":
            return self._piecewise(arguments, depth)
        functions = dict(FUNCTIONS) | {key: (curve, 1) for key, curve in known_curves().items()}
        if name in self.unary and (len(arguments) == 1 or name not in functions):
            functions[name] = (self.unary[name], 1)
        if name not in functions:
            hint = suggestion(name, [*self.unary, *known_curves(), *FUNCTIONS, "Piecewise"])
            if name.startswith(("np.", "numpy.", "math.", "sympy.", "sp.")):
                hint = f"Write {name.partition('.')[2]}(...)."
            elif name in self.names or not name.isidentifier():
                hint = f"For a product, write {name}*(...); for its value, just {name}."
            raise ScenarioError(f"{name} is not a function. {hint}")
        function, count = functions[name]
        if count not in (None, len(arguments)):
            raise ScenarioError(f"{name} takes {count} argument(s), not {len(arguments)}.")
        values = [self.value(argument, depth) for argument in arguments]
        if function in _KEPT and not all(value.is_number for value in values):
            return function(*values, evaluate=False)
        return function(*map(_inexact, values)) if name == "exp" else function(*values)

    def _piecewise(self, arguments: list[ast.expr], depth: int) -> Expr:
        pieces = [
            (self.value(piece.elts[0], depth), self.condition(piece.elts[1], depth))
            for piece in arguments
            if isinstance(piece, ast.Tuple) and len(piece.elts) == 2
        ]
        if len(pieces) < len(arguments):
            raise ScenarioError("write Piecewise((value, condition), ..., (value, True)).")
        return sympy.Piecewise(*pieces)


def _deeper(depth: int) -> int:
    if depth > MAX_NESTING:
        raise ScenarioError(f"it is nested more than {MAX_NESTING} deep; flatten it.")
    return depth + 1


def _inexact(exponent: Expr) -> Expr:
    """Large fractions as decimals, since SymPy works out exact powers digit by digit."""
    large = (n for n in exponent.atoms(sympy.Rational) if max(abs(n.p), n.q) > MAX_POWER)
    return exponent.xreplace({n: sympy.Float(n, _DIGITS) for n in large})


def _checked(expr: Expr) -> Expr:
    """`expr`, if a double can hold its constants and its powers are within the limit."""
    if expr.has(sympy.zoo, sympy.nan, sympy.I, sympy.oo, -sympy.oo):
        raise ValueError
    if any(p.exp.is_Number and abs(p.exp) > MAX_POWER for p in expr.atoms(sympy.Pow)):
        raise ScenarioError(f"a power is above {MAX_POWER}; write it with exp and log.")
    constants = [*expr.atoms(sympy.Number), *([expr] if getattr(expr, "is_number", 0) else [])]
    if not all(isfinite(float(constant)) for constant in constants):
        raise ScenarioError("a number in it is above 1.8e308; rescale the problem.")
    long = (n for n in expr.atoms(sympy.Rational) if max(abs(n.p), n.q) >= 2**53)
    return expr.xreplace({n: sympy.Float(n, _DIGITS) for n in long})
