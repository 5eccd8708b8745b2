"""The corners, edges, faces and rims by which the parts of a body touch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import cos, pi, sin
from typing import TypeAlias

import sympy

from ...core.functions import Select
from ...core.model import Expr, Family, Symbol, other
from ..elements.formulas import symbols, vector
from .motion import REACH

_CONSTANTS = symbols("feature.part feature.1 feature.2 feature.3")

CORNERS, EDGES, DIRECTED_EDGES, FACES, RIMS, RIM_POINTS, PARTS = (
    Family(name, _CONSTANTS)
    for name in ("corners", "edges", "directed edges", "faces", "rims", "rim points", "parts")
)
"""A feature is its part's number, and for each of the part's axes the side, -1, 0 or 1, on which
it lies. An edge has 2 for the axis that it runs along, or -2 if it is directed the other way."""

Features: TypeAlias = tuple[tuple[Family, tuple[float, ...]], ...]
"""Of one part: the family and the sides of each."""

PARALLEL = 1e-4
"""Edges at a smaller angle do not cross. Corners hold them instead, so a face reaches beyond its
edges by this share of its size."""

RIM_POINT_COUNT = 12
"""So many points share the load and the friction of a round face that lies flat."""


def core(*long_axes: int) -> Iterator[tuple[Family, tuple[float, ...]]]:
    """The features of a point, a segment or a box, by the axes along which it extends."""
    choices = [(-1, 1) if axis in long_axes else (0,) for axis in range(3)]
    yield from ((CORNERS, sides) for sides in product(*choices))
    for axis in long_axes:
        for sides in product(*choices[:axis], (-2, 2), *choices[axis + 1 :]):
            yield DIRECTED_EDGES, sides
            if sides[axis] > 0:
                yield EDGES, sides
        for side in (-1, 1) if len(long_axes) == 3 else ():
            yield FACES, tuple(side * (i == axis) for i in range(3))


def round_face(side: int) -> Iterator[tuple[Family, tuple[float, ...]]]:
    """The features of a disc across the third axis."""
    yield RIMS, (0, 0, side)
    for k in range(RIM_POINT_COUNT):
        angle = 2 * pi * k / RIM_POINT_COUNT
        yield RIM_POINTS, (cos(angle), sin(angle), side)


def by_family(parts: Sequence[Features]) -> dict[Family, list[tuple[float, ...]]]:
    """The features of a body, from those of its parts."""
    found: dict[Family, list[tuple[float, ...]]] = {}
    for number, features in enumerate(parts):
        for family, sides in ((PARTS, (0, 0, 0)), *features):
            found.setdefault(family, []).append((number, *sides))
    return found


def part_memory(number: int) -> tuple[Symbol, ...]:
    """A part in its body's axes: its centre, its three axes, its half lengths, the radius by which
    it is grown, and that of its rims."""
    return symbols(" ".join(f"part{number}.{i}" for i in range(17)))


def absolute(value: Expr) -> Expr:
    return sympy.Abs(value, evaluate=False)


def chosen(number: Expr, rows: Sequence[Sequence[Expr]]) -> list[Expr]:
    """``rows[number]``, for a number that is known only in a run."""
    found = list(rows[0])
    for k, row in enumerate(rows[1:], 1):
        found = [Select(number - k + 0.5, new, old) for new, old in zip(row, found, strict=True)]
    return found


@dataclass(frozen=True)
class Feature:
    """One feature of a body that is at `position` and has been `turned`.

    The `second` of two bodies has its symbols from `other`. Vectors are in the body's own axes,
    unless they are said to be in the world's.
    """

    position: Expr
    turned: Expr
    parts: int
    second: bool = False

    @cached_property
    def _own(self) -> tuple[list[Expr], list[Expr]]:
        """The feature's sides, and its part's memory."""
        named = other if self.second else lambda symbol: symbol
        number, *sides = map(named, _CONSTANTS)
        return sides, chosen(number, [[*map(named, part_memory(k))] for k in range(self.parts)])

    @cached_property
    def axes(self) -> list[Expr]:
        return [vector(self._own[1][3 * i : 3 * i + 3]) for i in (1, 2, 3)]

    @property
    def halves(self) -> list[Expr]:
        return self._own[1][12:15]

    @property
    def radius(self) -> Expr:
        return self._own[1][15]

    @property
    def rim(self) -> Expr:
        return self._own[1][16]

    @property
    def size(self) -> Expr:
        """Of the whole body."""
        return other(REACH) if self.second else REACH

    @cached_property
    def runs(self) -> list[Expr]:
        """For each axis: 1 or -1 if the feature runs along it, else 0."""
        return [Select(side**2 - 2, side / 2, 0) for side in self._own[0]]

    @cached_property
    def sides(self) -> list[Expr]:
        return [Select(side**2 - 2, 0, side) for side in self._own[0]]

    def _mixed(self, weights: Sequence[Expr]) -> Expr:
        return sum((w * axis for w, axis in zip(weights, self.axes, strict=True)), vector([0] * 3))

    @cached_property
    def centre(self) -> Expr:
        """Of the part."""
        return vector(self._own[1][:3])

    @cached_property
    def middle(self) -> Expr:
        """Of the feature."""
        return self.centre + self._mixed(
            [s * h for s, h in zip(self.sides, self.halves, strict=True)]
        )

    @cached_property
    def hub(self) -> Expr:
        """Of a rim."""
        return self.centre + self.sides[2] * self.halves[2] * self.axes[2]

    @cached_property
    def direction(self) -> Expr:
        """Of an edge."""
        return self._mixed(self.runs)

    @cached_property
    def half_length(self) -> Expr:
        """Of an edge."""
        return sum(run**2 * half for run, half in zip(self.runs, self.halves, strict=True))

    @cached_property
    def outward(self) -> Expr:
        """Of a face."""
        return self._mixed(self.sides)

    @cached_property
    def across(self) -> Expr:
        """A direction within a face."""
        return self._mixed([self.sides[i - 1] ** 2 for i in range(3)])

    def in_world(self, point: Expr) -> Expr:
        return self.position + self.turned * point

    def reach(self, direction: Expr) -> Expr:
        """How far the part's core extends that way from its centre."""
        pairs = zip(self.halves, self.axes, strict=True)
        return sum(half * absolute(axis.dot(direction)) for half, axis in pairs)

    def leads(self, direction: Expr) -> list[Expr]:
        """Extents that are not negative if no other part of the core lies further that way."""
        pairs = zip(self.sides, self.axes, strict=True)
        return [(side * axis).dot(direction) + PARALLEL for side, axis in pairs]
