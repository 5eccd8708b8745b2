"""The gaps between solids, and between a solid and a wall. Nothing here knows of forces.

Spheres, capsules and boxes are one thing: a core, which is a point, a segment or a box, grown by
a radius. Two of them first touch where a corner, an edge or a face of one core comes within the sum
of the radii of the other's. Each such pair of features has a smooth gap, and extents that say where
it is the pair that matters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import cos, pi, sin

import sympy

from ...core.functions import Select
from ...core.model import Expr, Family, Symbol, other
from ..elements.formulas import symbols, vector
from ..elements.walls import Wall, tangents

_CONSTANTS = symbols("feature.part feature.1 feature.2 feature.3")

CORNERS, EDGES, DIRECTED_EDGES, FACES, RIMS, RIM_POINTS, PARTS = (
    Family(name, _CONSTANTS)
    for name in ("corners", "edges", "directed edges", "faces", "rims", "rim points", "parts")
)
"""A feature is its part's number, and for each of the part's axes the side, -1, 0 or 1, on which
it lies. An edge has 2 for the axis that it runs along, or -2 if it is directed the other way."""

PARALLEL = 1e-4
"""Edges at a smaller angle do not cross. Corners hold them instead, so a face reaches beyond its
edges by this share of its size."""

DEPTH = 1e-6
"""A feature that is further behind another than this many metres has passed beside it."""

TIP = 2e-8
"""So many metres at each end of an edge are left to its corner, or flush boxes would have both."""

FLAT = 1e-5
"""Tilted by less than this angle, a round face lies on `RIM_POINT_COUNT` points of its rim."""

RIM_POINT_COUNT = 12


def features_of(shapes: Sequence[str]) -> dict[Family, list[tuple[float, ...]]]:
    """The features of a body whose parts have these shapes."""
    found: dict[Family, list[tuple[float, ...]]] = {}
    for number, shape in enumerate(shapes):
        for family, sides in _features(shape):
            found.setdefault(family, []).append((number, *sides))
    return found


def _features(shape: str) -> Iterator[tuple[Family, tuple[float, ...]]]:
    yield PARTS, (0, 0, 0)
    if shape in ("cylinder", "cone"):
        for side in (-1, 1) if shape == "cylinder" else (0,):
            yield RIMS, (0, 0, side)
            for k in range(RIM_POINT_COUNT):
                angle = 2 * pi * k / RIM_POINT_COUNT
                yield RIM_POINTS, (cos(angle), sin(angle), side)
        if shape == "cone":
            yield CORNERS, (0, 0, -1)
        return
    long_axes = {"box": (0, 1, 2), "capsule": (2,)}.get(shape, ())
    choices = [(-1, 1) if axis in long_axes else (0,) for axis in range(3)]
    yield from ((CORNERS, sides) for sides in product(*choices))
    for axis in long_axes:
        for sides in product(*choices[:axis], (-2, 2), *choices[axis + 1 :]):
            yield DIRECTED_EDGES, sides
            if sides[axis] > 0:
                yield EDGES, sides
        for side in (-1, 1) if shape == "box" else ():
            yield FACES, tuple(side * (i == axis) for i in range(3))


def part_memory(number: int) -> tuple[Symbol, ...]:
    """A part in its body's axes: its centre, its three axes, its half lengths, the radius by which
    it is grown, and that of its rims."""
    return symbols(" ".join(f"part{number}.{i}" for i in range(17)))


def _root(square: Expr) -> Expr:
    return sympy.Pow(square, sympy.S.Half, evaluate=False)


def _size(value: Expr) -> Expr:
    return sympy.Abs(value, evaluate=False)


def _largest(*values: Expr) -> Expr:
    """SymPy's own Max would spend seconds on asking whether these are real."""
    return reduce(lambda a, b: Select(a - b, a, b), values)


def _clipped(value: Expr, limit: Expr) -> Expr:
    return Select(value - limit, limit, Select(value + limit, value, -limit))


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
        memory = list(map(named, part_memory(0)))
        for later in range(1, self.parts):
            pairs = zip(map(named, part_memory(later)), memory, strict=True)
            memory = [Select(number - later + 0.5, new, old) for new, old in pairs]
        return sides, memory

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
        return sum(half * _size(axis.dot(direction)) for half, axis in pairs)

    def leads(self, direction: Expr) -> list[Expr]:
        """Extents that are not negative if no other part of the core lies further that way."""
        pairs = zip(self.sides, self.axes, strict=True)
        return [(side * axis).dot(direction) + PARALLEL for side, axis in pairs]


@dataclass(frozen=True)
class Meeting:
    """How two features meet, or one meets a wall.

    Attributes
    ----------
    normal, tangents
        In the world's axes. The normal points at the first body.
    anchors
        For each body, the point of its core that is nearest, in its own axes.
    extents, distance
        As in `Contact`.
    """

    families: tuple[Family, ...]
    gap: Expr
    normal: Expr
    tangents: Sequence[Expr]
    anchors: tuple[Expr, ...]
    distance: Expr
    extents: tuple[Expr, ...] = ()
    condition: Expr = True
    ordered: bool = False


def on_wall(own: Feature, wall: Wall) -> Iterator[Meeting]:
    """A corner; a rim at its lowest point; and a rim that lies flat, at points all round."""
    along = tangents(wall.normal)
    normal = own.turned.T * wall.normal

    def meeting(family: Family, anchor: Expr, sunk: Expr, extent: Expr = None) -> Meeting:
        gap = wall.distance(own.position) + sunk
        if extent is None:
            return Meeting((family,), gap, wall.normal, along, (anchor,), gap)
        distance = _largest(gap, -extent * own.rim)
        return Meeting((family,), gap, wall.normal, along, (anchor,), distance, (extent,))

    yield meeting(CORNERS, own.middle, normal.dot(own.middle) - own.radius)
    first, second, axis = own.axes
    hub = own.centre + own.sides[2] * own.halves[2] * axis
    leaning = first.dot(normal), second.dot(normal)
    tilt = _root(leaning[0] ** 2 + leaning[1] ** 2 + (FLAT / 100) ** 2)
    lowest = hub - (own.rim / tilt) * (leaning[0] * first + leaning[1] * second)
    yield meeting(RIMS, lowest, normal.dot(hub) - own.rim * tilt, tilt - FLAT)
    # The points keep their directions along the wall, the first of which is downhill.
    spoke = own.turned.T * (own.sides[0] * along[0] + own.sides[1] * along[1])
    point = hub + own.rim * (spoke.dot(first) * first + spoke.dot(second) * second)
    yield meeting(RIM_POINTS, point, normal.dot(point), 2 * FLAT - tilt)


def between(a: Feature, b: Feature) -> Iterator[Meeting]:
    yield from (_corner_on_face(a, b), _crossing_edges(a, b), _corner_on_edge(a, b), _corners(a, b))


def _seen_from(b: Feature, a: Feature) -> Expr:
    """The middle of `a` from that of `b`, in the axes of `b`."""
    return b.turned.T * (a.in_world(a.middle) - b.position) - b.middle


def _corner_on_face(a: Feature, b: Feature) -> Meeting:
    point, radii = _seen_from(b, a), a.radius + b.radius
    gap, normal = b.outward.dot(point) - radii, b.turned * b.outward
    ledge = Select(radii, 0, 2 * PARALLEL * sum(b.halves))
    within, outside = [], []
    for axis, half, side in zip(b.axes, b.halves, b.sides, strict=True):
        reach, offset = half + ledge + 1e-12, (1 - side**2) * axis.dot(point)
        within.append((reach**2 - offset**2) / (2 * reach))
        outside.append(_size(offset) - reach)
    sideways = b.across, b.outward.cross(b.across)
    along = [b.turned * way for way in sideways]
    # A box that only brushes the face's edge, as at a seam between level slabs, goes past it.
    span = a.in_world(a.centre) - b.in_world(b.centre)
    shared = (
        b.reach(way) + a.reach(a.turned.T * turned) + radii - _size(span.dot(turned)) - TIP
        for way, turned in zip(sideways, along, strict=True)
    )
    anchors = a.middle, b.middle + point - b.outward.dot(point) * b.outward
    extents = (gap + radii + DEPTH, *within, *shared, *a.leads(-(a.turned.T * normal)))
    distance = _largest(gap, -gap - radii - DEPTH, *outside)
    return Meeting((CORNERS, FACES), gap, normal, along, anchors, distance, extents, ordered=True)


def _crossing_edges(a: Feature, b: Feature) -> Meeting:
    first, second = a.turned * a.direction, b.turned * b.direction
    span, radii = a.in_world(a.middle) - b.in_world(b.middle), a.radius + b.radius
    square, cosine = first.cross(second), first.dot(second)
    # Kept from zero, or rounding errors would turn the normal of parallel edges. At `PARALLEL` the
    # addition has fallen to a share of 1e-9.
    sine_squared, least = square.dot(square), (PARALLEL / 30) ** 2
    sine_squared += least**3 / (least + sine_squared) ** 2
    normal = square / _root(sine_squared)
    gap = normal.dot(span) - radii
    # How far along each edge their nearest points are.
    own, theirs = (span.dot(way.cross(square)) / sine_squared for way in (second, first))
    own, theirs = -own, -theirs
    leading = (*a.leads(-(a.turned.T * normal)), *b.leads(b.turned.T * normal))
    fading = sine_squared / (sine_squared + PARALLEL**2)  # keeps them finite for parallel edges
    ends = (
        fading * ((edge.half_length**2 - place**2) / (2 * edge.half_length) - TIP)
        for edge, place in ((a, own), (b, theirs))
    )
    extents = (gap + radii + DEPTH, _root(sine_squared) - PARALLEL, *leading, *ends)
    near = _clipped(cosine * _clipped(own, a.half_length) + span.dot(second), b.half_length)
    apart = span + _clipped(cosine * near - span.dot(first), a.half_length) * first - near * second
    # Unless they are nearly parallel, the normal turns no faster than the bodies do.
    turn = Select(sine_squared - 0.25, _largest(*(-lead for lead in leading)), 0)
    lever = -_largest(-a.half_length, -b.half_length) / 4
    distance = _largest(_root(apart.dot(apart)) - radii, turn * lever)
    anchors = a.middle + own * a.direction, b.middle + theirs * b.direction
    along = [first, normal.cross(first)]
    return Meeting((DIRECTED_EDGES, EDGES), gap, normal, along, anchors, distance, extents)


def _round(away: Expr, radii: Expr) -> tuple[Expr, Expr, Expr]:
    """The gap of two round surfaces, as a polynomial; the normal at a touch; their distance."""
    reach, square = Select(radii, radii, 1), away.dot(away)
    return (
        (square - radii**2) / (2 * reach),
        away / reach,
        Select(radii, _root(square) - radii, 1e300),
    )


def _corner_on_edge(a: Feature, b: Feature) -> Meeting:
    point, radii = _seen_from(b, a), a.radius + b.radius
    place = point.dot(b.direction)
    gap, outward, distance = _round(point - place * b.direction, radii)
    normal = b.turned * outward
    along = [b.turned * b.direction, b.turned * outward.cross(b.direction)]
    within = (b.half_length**2 - place**2) / (2 * b.half_length)
    return Meeting(
        (CORNERS, EDGES),
        gap,
        normal,
        along,
        (a.middle, b.middle + place * b.direction),
        _largest(distance, _size(place) - b.half_length),
        (within, *b.leads(outward), *a.leads(-(a.turned.T * normal))),
        radii > 0,
        ordered=True,
    )


def _corners(a: Feature, b: Feature) -> Meeting:
    radii = a.radius + b.radius
    gap, normal, distance = _round(a.in_world(a.middle) - b.in_world(b.middle), radii)
    extents = (*a.leads(-(a.turned.T * normal)), *b.leads(b.turned.T * normal))
    along = tangents(normal, turning=True)
    anchors = a.middle, b.middle
    return Meeting((CORNERS, CORNERS), gap, normal, along, anchors, distance, extents, radii > 0)


def separation(a: Feature, b: Feature) -> Expr:
    """Negative if two parts' cores are inside each other: no axis separates them."""
    span = a.in_world(a.centre) - b.in_world(b.centre)
    axes = [[part.turned * axis for axis in part.axes] for part in (a, b)]
    reaches = list(zip((*axes[0], *axes[1]), (*a.halves, *b.halves), strict=True))

    def gap_along(direction: Expr) -> Expr:
        covered = sum(half * _size(axis.dot(direction)) for axis, half in reaches)
        return _size(span.dot(direction)) - covered

    crossings = (first.cross(second) for first, second in product(*axes))
    return _largest(
        *map(gap_along, (*axes[0], *axes[1])),
        *(
            Select(way.dot(way) - 1e-8, gap_along(way) / _root(way.dot(way)), -1)
            for way in crossings
        ),
    )
