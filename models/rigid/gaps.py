"""The gaps between solids, and between a solid and a wall.

Spheres, capsules and boxes are one thing: a core, which is a point, a segment or a box, grown by
a radius. Two of them first touch where a corner, an edge or a face of one core comes within the sum
of the radii of the other's. Each such pair of features has a smooth gap, and extents that say where
it is the pair that matters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import cos, pi

import sympy

from ...core.functions import Select
from ...core.model import Expr, Family, Transition
from ..elements.formulas import vector
from ..elements.walls import Wall, tangents
from .features import (
    CORNERS,
    DIRECTED_EDGES,
    EDGES,
    FACES,
    PARALLEL,
    RIM_POINT_COUNT,
    RIM_POINTS,
    RIMS,
    Feature,
    absolute,
    part_memory,
)
from .motion import AZIMUTH, TO_WORLD

DEPTH = PARALLEL / 10
"""A feature that is further behind another than this share of the smaller body has passed it."""

TIP = PARALLEL / 500
"""This share of the smaller body is left to the corner at each end of an edge, or flush boxes would
be held by both."""

FLAT = 1e-5
"""Tilted by less than this angle, a round face lies flat."""


def _root(square: Expr) -> Expr:
    return sympy.Pow(square, sympy.S.Half, evaluate=False)


def _largest(*values: Expr) -> Expr:
    """SymPy's own Max would spend seconds on asking whether these are real."""
    return reduce(lambda a, b: Select(a - b, a, b), values)


def _clipped(value: Expr, limit: Expr) -> Expr:
    return Select(value - limit, limit, Select(value + limit, value, -limit))


def _smaller(a: Feature, b: Feature) -> Expr:
    return -_largest(-a.size, -b.size)


def _as_lengths(a: Feature, b: Feature, *angles: Expr) -> list[Expr]:
    """Extents are lengths, so an angle counts by its arc on the smaller body."""
    return [angle * _smaller(a, b) for angle in angles]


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


def on_wall(own: Feature, wall: Wall, force: Expr, torque: Expr) -> Iterator[Meeting]:
    """A corner; a tilted rim at its lowest point; and a rim that lies flat.

    A flat rim bears at points all round, and at the one point over which `force` and `torque`
    would tip it, so that it stands until the centre of pressure leaves its true circle. Those two
    act at the centre of mass, in the body's axes.
    """
    along = tangents(wall.normal)
    normal = own.turned.T * wall.normal

    def meeting(family: Family, anchor: Expr, sunk: Expr, *angles: Expr) -> Meeting:
        gap = wall.distance(own.position) + sunk
        extents = tuple(angle * own.size for angle in angles)
        distance = _largest(gap, *(-angle * own.rim for angle in angles))
        return Meeting((family,), gap, wall.normal, along, (anchor,), distance, extents)

    def flat(family: Family, spoke: Expr, *angles: Expr) -> Meeting:
        point = own.hub + own.rim * (spoke.dot(first) * first + spoke.dot(second) * second)
        return meeting(family, point, normal.dot(point), 2 * FLAT - tilt, *angles)

    yield meeting(CORNERS, own.middle, normal.dot(own.middle) - own.radius)
    first, second, _ = own.axes
    leaning = first.dot(normal), second.dot(normal)
    # Well within `FLAT` the tilt is a parabola: a kink at zero would cut steps ever shorter there.
    lean_squared = leaning[0] ** 2 + leaning[1] ** 2
    lean = Select(lean_squared - (FLAT / 2) ** 2, _root(lean_squared), FLAT / 2)
    tilt = lean_squared / lean
    lowest = own.hub - (own.rim / lean) * (leaning[0] * first + leaning[1] * second)
    yield meeting(RIMS, lowest, normal.dot(own.hub) - own.rim * tilt, tilt - FLAT)

    # The points keep their directions along the wall, the first of which is downhill.
    spoke = sympy.rot_ccw_axis3(AZIMUTH) * vector([*own.sides[:2], 0])
    yield flat(RIM_POINTS, own.turned.T * (spoke[0] * along[0] + spoke[1] * along[1]))

    tipping = (torque - own.hub.cross(force)).cross(normal)
    square, righting = tipping.dot(tipping), own.rim * force.dot(normal)
    # It is needed only once the centre of pressure nears the chords between the other points.
    near = cos(2 * pi / RIM_POINT_COUNT) * righting
    needed = Select(square, (square - near**2) / (square + near**2), -1)
    yield flat(RIMS, tipping * Select(square, 1 / _root(square), 0), needed)


def landing(part: int, wall: Wall) -> Transition:
    """Just before a round face comes down flat, its points turn so that one meets the wall where
    the true circle does: opposite the point on which it has rocked."""
    memory = part_memory(part)
    axis, rim = TO_WORLD * vector(memory[9:12]), memory[16]
    x, y = (axis.dot(way) for way in tangents(wall.normal))
    guard, reset = x**2 + y**2 - (3 * FLAT) ** 2, {AZIMUTH: sympy.atan2(y, x)}
    aside = x * sympy.sin(AZIMUTH) - y * sympy.cos(AZIMUTH)
    askew = rim * (aside**2 - FLAT**2 * (x**2 + y**2)) > 0
    return Transition(f"{wall.name}.{part}", guard, 0, None, reset, askew, silent=True)


def between(a: Feature, b: Feature) -> Iterator[Meeting]:
    yield from (_corner_on_face(a, b), _crossing_edges(a, b), _corner_on_edge(a, b), _corners(a, b))


def _seen_from(b: Feature, a: Feature) -> Expr:
    """The middle of `a` from that of `b`, in the axes of `b`."""
    return b.turned.T * (a.in_world(a.middle) - b.position) - b.middle


def _corner_on_face(a: Feature, b: Feature) -> Meeting:
    point, radii = _seen_from(b, a), a.radius + b.radius
    gap, normal = b.outward.dot(point) - radii, b.turned * b.outward
    tip, depth = TIP * _smaller(a, b), DEPTH * _smaller(a, b)
    ledge = Select(radii, 0, 2 * PARALLEL * sum(b.halves))
    within, outside = [], []
    for axis, half, side in zip(b.axes, b.halves, b.sides, strict=True):
        reach, offset = half + ledge, (1 - side**2) * axis.dot(point)
        within.append((reach**2 - offset**2) / (2 * Select(reach, reach, b.size)))
        outside.append(absolute(offset) - reach)
    sideways = b.across, b.outward.cross(b.across)
    along = [b.turned * way for way in sideways]
    # A box that only brushes the face's edge, as at a seam between level slabs, goes past it.
    span = a.in_world(a.centre) - b.in_world(b.centre)
    shared = (
        b.reach(way) + a.reach(a.turned.T * turned) + radii - absolute(span.dot(turned)) - tip
        for way, turned in zip(sideways, along, strict=True)
    )
    anchors = a.middle, b.middle + point - b.outward.dot(point) * b.outward
    leading = _as_lengths(a, b, *a.leads(-(a.turned.T * normal)))
    extents = (gap + radii + depth, *within, *shared, *leading)
    distance = _largest(gap, -gap - radii - depth, *outside)
    return Meeting((CORNERS, FACES), gap, normal, along, anchors, distance, extents, ordered=True)


def _crossing_edges(a: Feature, b: Feature) -> Meeting:
    first, second = a.turned * a.direction, b.turned * b.direction
    span, radii = a.in_world(a.middle) - b.in_world(b.middle), a.radius + b.radius
    tip, depth = TIP * _smaller(a, b), DEPTH * _smaller(a, b)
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
        fading * ((edge.half_length**2 - place**2) / (2 * edge.half_length) - tip)
        for edge, place in ((a, own), (b, theirs))
    )
    angles = _as_lengths(a, b, _root(sine_squared) - PARALLEL, *leading)
    extents = (gap + radii + depth, *angles, *ends)
    near = _clipped(cosine * _clipped(own, a.half_length) + span.dot(second), b.half_length)
    apart = span + _clipped(cosine * near - span.dot(first), a.half_length) * first - near * second
    # Unless they are nearly parallel, the normal turns no faster than the bodies do.
    turn = Select(sine_squared - 0.25, _largest(*(-lead for lead in leading)), 0)
    lever = -_largest(-a.half_length, -b.half_length) / 4
    distance = _largest(_root(apart.dot(apart)) - radii, turn * lever)
    anchors = a.middle + own * a.direction, b.middle + theirs * b.direction
    along = [first, normal.cross(first)]
    return Meeting((DIRECTED_EDGES, EDGES), gap, normal, along, anchors, distance, extents)


def _round(away: Expr, radii: Expr, size: Expr) -> tuple[Expr, Expr, Expr]:
    """The gap of two round surfaces, as a polynomial; the normal at a touch; their distance."""
    reach, square = Select(radii, radii, size), away.dot(away)
    return (
        (square - radii**2) / (2 * reach),
        away / reach,
        Select(radii, _root(square) - radii, 1e300),
    )


def _corner_on_edge(a: Feature, b: Feature) -> Meeting:
    point, radii = _seen_from(b, a), a.radius + b.radius
    place = point.dot(b.direction)
    gap, outward, distance = _round(point - place * b.direction, radii, a.size)
    normal = b.turned * outward
    along = [b.turned * b.direction, b.turned * outward.cross(b.direction)]
    within = (b.half_length**2 - place**2) / (2 * b.half_length)
    return Meeting(
        (CORNERS, EDGES),
        gap,
        normal,
        along,
        (a.middle, b.middle + place * b.direction),
        _largest(distance, absolute(place) - b.half_length),
        (within, *_as_lengths(a, b, *b.leads(outward), *a.leads(-(a.turned.T * normal)))),
        radii > 0,
        ordered=True,
    )


def _corners(a: Feature, b: Feature) -> Meeting:
    radii = a.radius + b.radius
    gap, normal, distance = _round(a.in_world(a.middle) - b.in_world(b.middle), radii, a.size)
    leading = (*a.leads(-(a.turned.T * normal)), *b.leads(b.turned.T * normal))
    extents = tuple(_as_lengths(a, b, *leading))
    along = tangents(normal, turning=True)
    anchors = a.middle, b.middle
    return Meeting((CORNERS, CORNERS), gap, normal, along, anchors, distance, extents, radii > 0)


def separation(a: Feature, b: Feature) -> Expr:
    """Negative if two parts' cores are inside each other: no axis separates them."""
    span = a.in_world(a.centre) - b.in_world(b.centre)
    axes = [[part.turned * axis for axis in part.axes] for part in (a, b)]
    reaches = list(zip((*axes[0], *axes[1]), (*a.halves, *b.halves), strict=True))

    def gap_along(direction: Expr) -> Expr:
        covered = sum(half * absolute(axis.dot(direction)) for axis, half in reaches)
        return absolute(span.dot(direction)) - covered

    crossings = (first.cross(second) for first, second in product(*axes))
    return _largest(
        *map(gap_along, (*axes[0], *axes[1])),
        *(
            Select(
                way.dot(way) - PARALLEL**2, gap_along(way) / _root(way.dot(way)), -a.size - b.size
            )
            for way in crossings
        ),
    )
