"""Which coordinates place one point, as their masses show, and how long their units are."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import combinations
from math import isclose, nan

import numpy as np
import sympy

from ...core.model import Expr, Symbol
from .calculus import derivative_along, symbols_in
from .lagrange import Mechanics


class Metric:
    """A length has a constant mass m. An angle has the mass m r^2, at the distance r from its axis.

    Attributes
    ----------
    squares
        For each of the `coordinates`, the square of its unit's length: r^2 for an angle, else 1.
    """

    def __init__(
        self,
        speed_of: Mapping[Symbol, Symbol],
        system: Mechanics,
        start: Callable[[], Mapping[Symbol, float]],
    ) -> None:
        self.coordinates = list(speed_of)
        self._system, self._start = system, start
        index = [system.u.index(u) for u in speed_of.values()]
        self._mass = system.mass.extract(index, index)
        masses = dict(zip(self.coordinates, self._mass.diagonal() if index else (), strict=True))
        lengths = {q: mass for q, mass in masses.items() if self._is_constant(mass)}
        self.squares: list[Expr] = []
        self._points: dict[float, list[int]] = {}
        for column, (q, mass) in enumerate(masses.items()):
            radii = [lengths[r] for r in lengths if r in symbols_in(mass)]
            turns = q not in lengths and radii and self._is_angle(mass, masses)
            self.squares.append(mass / radii[0] if turns else sympy.S.One)
            if turns or q in lengths:
                own = self._value(radii[0] if turns else mass)
                self._points.setdefault(float(f"{own:.12g}"), []).append(column)

    def frames(self, least: int) -> Iterator[list[int]]:
        """The sets of `least` to three coordinates that have one point's mass, and share none."""
        for group in self._points.values():
            for frame in (list(f) for size in range(least, 4) for f in combinations(group, size)):
                own = self.axes(frame)
                lacking = {*self.coordinates} - {*own}
                whole = lacking.isdisjoint(symbols_in(sympy.Tuple(*own.values())))
                if whole and all(self._are_square(i, j) for i, j in combinations(frame, 2)):
                    yield frame

    def axes(self, frame: list[int]) -> dict[Symbol, Expr]:
        return {self.coordinates[i]: self.squares[i] for i in frame}

    @cached_property
    def _samples(self) -> list[dict[Symbol, float]]:
        """The parameters, with two random values of all that moves."""
        random, moving = np.random.default_rng(0), list(sympy.ordered(self._system.moving))
        values = random.uniform(0.3, 1.2, (2, len(moving))).tolist()
        return [{**self._start(), **dict(zip(moving, row, strict=True))} for row in values]

    def _value(self, expr: Expr, sample: int = 0) -> float:
        value = sympy.S(sympy.S(expr).xreplace(self._samples[sample]))
        return float(value) if value.is_comparable else nan

    def _is_constant(self, mass: Expr) -> bool:
        """It may be written as ``m*(sin(a)^2 + cos(a)^2)``."""
        if mass.has(sympy.sin, sympy.cos):
            return isclose(self._value(mass), self._value(mass, 1))
        return symbols_in(mass).isdisjoint(self._system.moving)

    def _is_angle(self, mass: Expr, masses: Mapping[Symbol, Expr]) -> bool:
        """Whether the gradient of r has unit length."""
        slope = sum(derivative_along(mass, {q: 1}) ** 2 / own for q, own in masses.items())
        return all(isclose(self._value(slope, k), 4 * self._value(mass, k)) for k in (0, 1))

    def _are_square(self, i: int, j: int) -> bool:
        shared, own = self._mass[i, j], self._mass[i, i] * self._mass[j, j]
        return bool(shared == 0 or self._value(shared**2 / own) < 1e-24)
