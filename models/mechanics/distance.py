"""A gap must be a distance, or the normal force, and so the friction, is off by a factor.

Coordinates have no metric of their own. But those of equal, constant mass along which the slip has
unit length are the Cartesian axes of the touching body, and in them the gap can be measured. So it
can in polar, cylindrical and spherical coordinates, where the mass of an angle gives its radius.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from ...core.errors import ScenarioError
from ...core.model import TIME, Expr, Symbol
from ...core.motion import Floats
from .calculus import derivative_along, symbols_in
from .lagrange import Mechanics
from .metric import Metric

ROUNDED = 1e-3
"""A direction whose components were typed short has unit length to within this."""

EXACT = 1e-9

_CURE = "give the contact by point, with normal or surface, from which gap and slip both follow."


def steepness(level: Expr, axes: Mapping[Symbol, Expr]) -> Expr:
    """The length of the gradient where `level` is 0. Each axis has the square of its unit's length.

    Elsewhere the curvature adds to it, so that it does not vanish in the middle of a bowl.
    """
    gradient = {axis: derivative_along(level, {axis: 1}) for axis in axes}
    square = sum(slope**2 / axes[axis] for axis, slope in gradient.items())
    bending = sum(
        derivative_along(gradient[a], {b: 1}) ** 2 / (axes[a] * axes[b]) for a in axes for b in axes
    )
    if bending == 0:
        return sympy.sqrt(square)
    return (square**2 + level**2 * bending) ** sympy.Rational(1, 4)


def as_distance(
    gap: Expr,
    slip: tuple[Expr, ...],
    system: Mechanics,
    start: Callable[[], Mapping[Symbol, float]],
    place: str,
) -> tuple[Expr, Expr, tuple[Expr, ...]]:
    """The gap as a distance, its rate, and the slip without any part along the normal."""
    speed, used = system.rate(gap), symbols_in(sympy.Tuple(gap, *slip))
    speed_of = {
        q: u
        for q, u in zip(system.q, system.kinematics, strict=True)
        if u in system.u and not used.isdisjoint((q, u))
    }
    rows = [[derivative_along(row, {u: 1}) for u in speed_of.values()] for row in (speed, *slip)]
    metric = Metric(speed_of, system, start)
    rows = [[x / sympy.sqrt(s) for x, s in zip(row, metric.squares, strict=True)] for row in rows]
    frames = list(metric.frames(len(slip) + 1))
    if any(_plain_axes(rows, frame) for frame in frames):
        return gap, speed, slip
    probe = _Probe(gap, rows, metric, start()) if frames else None
    seen = [_Seen(frame, probe.rows[..., frame]) for frame in frames if probe and len(probe.rows)]
    cartesian = [view for view in seen if view.unit_along_surface]
    right = [view for view in cartesian if view.is_distance]
    if probe and any(_Seen(v.frame, probe.elsewhere[..., v.frame]).is_distance for v in right):
        return gap, speed, slip
    # Where gap and slip share no coordinate, a factor may as well be the arm of a lever.
    known = right[:1] or [view for view in cartesian if view.is_oblique]
    if len(known) == 1:
        return _normalised(gap, slip, metric.axes(known[0].frame), speed_of, system)
    if cartesian or any(view.unit for view in seen) or _is_squared(gap, system):
        raise ScenarioError(
            f"{place}.gap is no distance, or its slip is not along the surface, so its friction "
            f"would be wrong; {_CURE}"
        )
    return gap, speed, slip


def _plain_axes(rows: list[list[Expr]], frame: list[int]) -> bool:
    """Whether the normal and the slips are the axes themselves, which takes no numbers to see."""
    part = sympy.Matrix([[row[i] for i in frame] for row in rows])
    return all(x.is_Integer for x in part) and part * part.T == sympy.eye(len(rows))


class _Probe:
    """The rows of a contact at some points of its surface, over point, row and coordinate.

    `rows` has the scenario's parameters, and `elsewhere` has other ones, as a study may set them.
    """

    def __init__(
        self, gap: Expr, rows: list[list[Expr]], metric: Metric, start: Mapping[Symbol, float]
    ) -> None:
        q, parts = metric.coordinates, [gap, rows, metric.squares]
        symbols = sympy.Matrix([*rows, metric.squares, [gap] * len(q)]).free_symbols
        others = list(sympy.ordered(symbols - {*q}))
        self._function = sympy.lambdify([q, others], parts, ["scipy", "numpy"], dummify=True)
        near, values = (np.array([start.get(s, 0.0) for s in part]) for part in (q, others))
        timed = np.array([symbol == TIME for symbol in others], dtype=bool)
        random = np.random.default_rng(0)

        def moved(x: Floats) -> Floats:
            return x + np.where(x == 0, 1, x) * random.uniform(0.02, 0.2, len(x))

        def sampled(varied: Any) -> Floats:
            found = (self._at(moved(near), np.where(varied, moved(values), values)) for _ in "123")
            return np.reshape([r for r in found if r is not None], (-1, len(rows), len(q)))

        self.rows, self.elsewhere = sampled(timed), sampled(True)

    def _at(self, q: Floats, others: Floats) -> Floats | None:
        """The rows at a point of the surface near `q`, by Newton's method."""
        with np.errstate(all="ignore"):
            for _ in range(60):
                gap, rows, squares = (np.array(x, dtype=float) for x in self._function(q, others))
                step = gap * rows[0] / (rows[0] @ rows[0]) / np.sqrt(squares)
                if np.linalg.norm(step) <= EXACT**1.5 * np.linalg.norm(q):
                    return rows
                q = q - step
        return None


@dataclass(frozen=True)
class _Seen:
    """A contact's `rows` in one `frame`, over point, row and axis."""

    frame: list[int]
    rows: Floats

    @property
    def unit(self) -> bool:
        """Whether the slip has unit length, and the gap changes."""
        return bool(self.rows[:, 0].any()) and _orthonormal(self.rows[:, 1:], ROUNDED)

    @property
    def unit_along_surface(self) -> bool:
        gradient, slip = self.rows[:, :1], self.rows[:, 1:]
        with np.errstate(all="ignore"):
            normal = gradient / np.linalg.norm(gradient, axis=-1, keepdims=True)
        return _orthonormal(slip - (slip * normal).sum(axis=-1, keepdims=True) * normal, ROUNDED)

    @property
    def is_distance(self) -> bool:
        return _orthonormal(self.rows, EXACT)

    @property
    def is_oblique(self) -> bool:
        return bool((self.rows[:, :1] * self.rows[:, 1:]).any())


def _orthonormal(rows: Floats, tolerance: float) -> bool:
    products = rows @ rows.swapaxes(-1, -2)
    return bool((np.abs(products - np.eye(rows.shape[-2])) <= tolerance).all())


def _normalised(
    gap: Expr,
    slip: tuple[Expr, ...],
    axes: Mapping[Symbol, Expr],
    speed_of: Mapping[Symbol, Symbol],
    system: Mechanics,
) -> tuple[Expr, Expr, tuple[Expr, ...]]:
    scale = steepness(gap, axes)
    speed = system.rate(gap) / scale

    def along_surface(part: Expr) -> Expr:
        slopes = {q: [derivative_along(x, {speed_of[q]: 1}) for x in (part, speed)] for q in axes}
        return part - sum(a * b / axes[q] for q, (a, b) in slopes.items()) * speed

    return gap / scale, speed, tuple(map(along_surface, slip))


def _is_squared(gap: Expr, system: Mechanics) -> bool:
    """Whether it is a difference of squared lengths, as ``r^2 - R^2`` is."""
    terms = [term for term in sympy.Add.make_args(gap) if symbols_in(term) & {*system.q}]
    powers = [(-term if term.could_extract_minus_sign() else term).as_base_exp() for term in terms]
    return all(power == 2 and base.is_polynomial(*system.q) for base, power in powers)
