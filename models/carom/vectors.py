"""Vectors of expressions. They never expand or simplify, which keeps deriving the model quick."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import sympy

from ...core.model import Expr, Symbol


@dataclass(frozen=True)
class Vector:
    """Three components along right-handed axes."""

    x: Expr = sympy.S.Zero
    y: Expr = sympy.S.Zero
    z: Expr = sympy.S.Zero

    def __iter__(self) -> Iterator[Expr]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Vector":
        return Vector(-self.x, -self.y, -self.z)

    def scaled(self, factor: Expr) -> "Vector":
        return Vector(*(times(component, factor) for component in self))

    __mul__ = scaled

    def __truediv__(self, divisor: Expr) -> "Vector":
        return self.scaled(sympy.S.One / divisor)

    def dot(self, other: "Vector") -> Expr:
        return sympy.Add(*map(times, self, other))

    def cross(self, other: "Vector") -> "Vector":
        return Vector(
            times(self.y, other.z) - times(self.z, other.y),
            times(self.z, other.x) - times(self.x, other.z),
            times(self.x, other.y) - times(self.y, other.x),
        )

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(component for component in self if component.is_Symbol)

    @property
    def squared(self) -> Expr:
        return self.dot(self)

    @property
    def length(self) -> Expr:
        return root(self.squared)

    @property
    def level(self) -> "Vector":
        """The horizontal part."""
        return Vector(self.x, self.y)

    def direction(self, fallback: "Vector") -> "Vector":
        """The unit vector, or `fallback` where there is none."""
        return select(above(self.squared, 0), self / self.length, fallback)


T = TypeVar("T", Vector, Expr)

X, Y, Z = Vector(x=sympy.S.One), Vector(y=sympy.S.One), Vector(z=sympy.S.One)
ZERO = Vector()


def named(*names: str) -> Vector:
    """A vector of symbols; components without a name are zero."""
    return Vector(*(sympy.Symbol(name, real=True) for name in names))


def assign(symbols: Vector, values: Vector) -> dict[Symbol, Expr]:
    """Each symbol with its value, leaving out components that are no symbols."""
    return {key: value for key, value in zip(symbols, values, strict=True) if key.is_Symbol}


# SymPy's own forms of the following try to prove things about their arguments, which takes seconds.


def times(a: Expr, b: Expr) -> Expr:
    return sympy.S.Zero if a == 0 or b == 0 else a * b


def root(value: Expr) -> Expr:
    return sympy.Pow(value, sympy.S.Half, evaluate=False)


def above(a: Expr, b: Expr) -> Expr:
    return sympy.StrictGreaterThan(a, b, evaluate=False)


def larger(a: Expr, b: Expr) -> Expr:
    return sympy.Max(a, b, evaluate=False)


def smaller(a: Expr, b: Expr) -> Expr:
    return sympy.Min(a, b, evaluate=False)


def either(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if condition is sympy.true or then == otherwise:
        return then
    return sympy.Piecewise((then, condition), (otherwise, True), evaluate=False)


def select(condition: Expr, then: Vector, otherwise: Vector) -> Vector:
    return Vector(*(either(condition, a, b) for a, b in zip(then, otherwise, strict=True)))


# SymPy multiplies out a choice within the condition of another, which takes minutes. A flag that is
# 0 or 1 makes the same choice, exactly, between two finite values.


def positive(value: Expr) -> Expr:
    return sympy.Heaviside(value, 0, evaluate=False)


def pick(flag: Expr, then: T, otherwise: T) -> T:
    chosen: T = then * flag + otherwise * (1 - flag)
    return chosen
