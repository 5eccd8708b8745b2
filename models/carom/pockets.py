"""Six pockets: the cushions between them, each with a jaw at either end, and the drop.

A ball can touch only the two cushions beside the nearest pocket. Going round the table, every
other cushion is of one *set*, so it has one contact with each set. It remembers which part of that
cushion is nearest: the nose, the tip or the jaw. The distance to a convex cushion is smooth from
part to part, so a ball that is pressed against the nose can roll round the tip without an impact.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import sympy

from ...core.model import Expr, Kind, Mode, Parameter, Symbol, Transition
from .ball import BALL, Twist
from .parameters import CUSHION_HEIGHT, E_CUSHION, LENGTH, RADIUS, TOUCHING, WIDTH
from .rails import CLEARS_NOSE, Rail, worn_restitution
from .vectors import Vector, X, Y, above, assign, either, larger, named, pick, positive, smaller

PARAMETERS = (
    Parameter("corner_mouth", 0.1143, "m", "between the tips of the jaws", positive=True),
    Parameter("side_mouth", 0.127, "m", "between the tips of the jaws", positive=True),
    Parameter("corner_jaw_deg", 142.0, "deg", "from nose to jaw, through the rubber", 90, 180),
    Parameter("side_jaw_deg", 104.0, "deg", "from nose to jaw, through the rubber", 90, 180),
    Parameter("corner_shelf", 0.04, "m", "from the line between the tips to the drop", low=0),
    Parameter("side_shelf", 0.005, "m", "from the line between the tips to the drop", low=0),
)
CORNER_MOUTH, SIDE_MOUTH, CORNER_JAW, SIDE_JAW, CORNER_SHELF, SIDE_SHELF = (
    parameter.symbol for parameter in PARAMETERS
)
CORNER_TO_TIP = CORNER_MOUTH / sympy.sqrt(2)

POCKETED = sympy.Symbol("pocketed", real=True)
"""A ball's memory: 1 once it has dropped, else 0."""

OVERSHOOT = TOUCHING * RADIUS / 100
"""A ball looks round again this far past a border, where rounding cannot doubt its side."""


@dataclass(frozen=True)
class CushionEnd:
    """One end of a cushion. Its nose and its jaw run from the `tip`.

    `nose` and `jaw` are their directions, and `behind_nose` and `behind_jaw` lead into the rubber.
    """

    tip: Vector
    nose: Vector
    behind_nose: Vector
    jaw_deg: Expr

    @cached_property
    def jaw(self) -> Vector:
        return self._turned(self.nose, self.behind_nose)

    @cached_property
    def behind_jaw(self) -> Vector:
        return self._turned(-self.behind_nose, self.nose)

    def _turned(self, start: Vector, towards: Vector) -> Vector:
        angle = self.jaw_deg * sympy.pi / 180
        return start.scaled(sympy.cos(angle)) + towards.scaled(sympy.sin(angle))

    def mirrored(self, x_sign: Expr, y_sign: Expr) -> "CushionEnd":
        """This end, mirrored about the middle of the table along each axis whose sign is -1."""

        def direction(vector: Vector) -> Vector:
            return Vector(x_sign * vector.x, y_sign * vector.y)

        tip = direction(self.tip) + Vector((1 - x_sign) * LENGTH / 2, (1 - y_sign) * WIDTH / 2)
        return CushionEnd(tip, direction(self.nose), direction(self.behind_nose), self.jaw_deg)

    def where(self, flag: Expr, otherwise: "CushionEnd") -> "CushionEnd":
        """This end if `flag` is 1, and the other if it is 0."""
        return CushionEnd(
            pick(flag, self.tip, otherwise.tip),
            pick(flag, self.nose, otherwise.nose),
            pick(flag, self.behind_nose, otherwise.behind_nose),
            pick(flag, self.jaw_deg, otherwise.jaw_deg),
        )


AT_CORNER = CushionEnd(X * CORNER_TO_TIP, X, -Y, CORNER_JAW)
AT_SIDE = CushionEnd(X * ((LENGTH - SIDE_MOUTH) / 2), -X, -Y, SIDE_JAW)
ON_SHORT_RAIL = CushionEnd(Y * CORNER_TO_TIP, Y, -X, CORNER_JAW)
"""The three ends in the quarter of the table at the origin. All others are their mirror images."""


HALFWAY = {
    sympy.Symbol("past_head_string", real=True): BALL.position.x - LENGTH / 4,
    sympy.Symbol("past_foot_string", real=True): BALL.position.x - 3 * LENGTH / 4,
    sympy.Symbol("past_long_string", real=True): BALL.position.y - WIDTH / 2,
}
"""The lines at which another pocket becomes the nearest, and the memory of the ball's side."""

PAST_HEAD, PAST_FOOT, PAST_MIDDLE = map(positive, HALFWAY.values())
Y_SIGN = 1 - 2 * PAST_MIDDLE


def _nearest_ends() -> tuple[CushionEnd, ...]:
    """Of each set. The first has the long cushions at low x, and the short one at high x."""
    sets = (
        (AT_CORNER, AT_SIDE, ON_SHORT_RAIL.mirrored(-1, 1)),
        (ON_SHORT_RAIL, AT_SIDE.mirrored(-1, 1), AT_CORNER.mirrored(-1, 1)),
    )
    return tuple(
        foot.where(PAST_FOOT, middle.where(PAST_HEAD, head)).mirrored(1, Y_SIGN)
        for head, middle, foot in sets
    )


def _nearest_drop(tip: Vector) -> tuple[Vector, Expr]:
    """The direction out of the pocket that has this tip, and the drop's place along it."""
    x_sign = 1 - PAST_HEAD - PAST_FOOT
    at_corner = x_sign**2
    axis = pick(at_corner, Vector(x_sign, Y_SIGN) / sympy.sqrt(2), Y.scaled(Y_SIGN))
    return axis, tip.dot(axis) - pick(at_corner, CORNER_SHELF, SIDE_SHELF)


@dataclass(frozen=True)
class NearestPart:
    """The part of a cushion's end that is nearest to a ball.

    Attributes
    ----------
    nose, jaw
        Their directions from the `tip`.
    behind
        Leads into the rubber behind the nearer of those two.
    beside_nose, beside_jaw
        1 if the ball is beside that part, and 0 if not. Beside neither, the tip is nearest.
    """

    tip: Vector
    nose: Vector
    jaw: Vector
    behind: Vector
    beside_nose: Expr
    beside_jaw: Expr

    @classmethod
    def of(cls, end: CushionEnd) -> "NearestPart":
        along_nose, along_jaw = (
            (BALL.position - end.tip).dot(part) for part in (end.nose, end.jaw)
        )
        behind = pick(positive(along_jaw - along_nose), end.behind_jaw, end.behind_nose)
        return cls(end.tip, end.nose, end.jaw, behind, positive(along_nose), positive(along_jaw))

    @classmethod
    def remembered(cls, name: str) -> "NearestPart":
        """Symbols for a ball's memory."""
        vectors = ("tip", "nose", "jaw", "behind")
        tip, nose, jaw, behind = (named(f"{name}_{v}_x", f"{name}_{v}_y") for v in vectors)
        flags = named(f"{name}_beside_nose", f"{name}_beside_jaw")
        return cls(tip, nose, jaw, behind, flags.x, flags.y)

    def __iter__(self) -> Iterator[Expr]:
        for vector in (self.tip, self.nose, self.jaw, self.behind):
            yield from (vector.x, vector.y)
        yield from (self.beside_nose, self.beside_jaw)

    @cached_property
    def is_tip(self) -> Expr:
        return (1 - self.beside_nose) * (1 - self.beside_jaw)

    def rail(self) -> Rail:
        """Only a nose is worn."""
        ahead = self.tip - BALL.position.level
        from_tip = (ahead.squared - RADIUS**2) / (2 * RADIUS)
        return Rail(
            outward=pick(self.is_tip, ahead / ahead.length, self.behind),
            gap=pick(self.is_tip, from_tip, ahead.dot(self.behind) - RADIUS),
            restitution=pick(self.beside_nose, worn_restitution(self.nose), E_CUSHION),
        )

    def borders(self) -> tuple[Expr, Expr]:
        """Both are positive while this part stays the nearest."""
        away = BALL.position - self.tip
        return _inside(self.beside_nose, away.dot(self.nose)), _inside(
            self.beside_jaw, away.dot(self.jaw)
        )


def _inside(side: Expr, line: Expr) -> Expr:
    """Positive while `line` has the sign that the flag `side` remembers."""
    return (2 * side - 1) * line


NEAREST = (NearestPart.remembered("first"), NearestPart.remembered("second"))
"""The ball's memory of each set of cushions."""

POCKET_AXIS, DROP = named("pocket_x", "pocket_y"), sympy.Symbol("drop", real=True)


def rails() -> tuple[Rail, ...]:
    """The nearest cushion of each set."""
    return tuple(part.rail() for part in NEAREST)


def among_pockets(kind: Kind) -> Kind:
    """The same ball, which in every mode keeps track of its surroundings, and may drop."""
    surroundings = _surroundings()
    borders = [_inside(side, line) for side, line in HALFWAY.items()]
    borders += [border for part in NEAREST for border in part.borders()]
    to_drop = BALL.position.dot(POCKET_AXIS) - DROP
    drops = (
        Transition("pocketed", to_drop, -1, "pocketed", {POCKETED: 1}, sympy.Not(CLEARS_NOSE)),
        Transition("off_table", to_drop, -1, "off_table", condition=CLEARS_NOSE),
    )

    def watchful(name: str, mode: Mode) -> Mode:
        looks = tuple(
            Transition("looks_round", border + OVERSHOOT, -1, name, eager=True, silent=True)
            for border in borders
        )
        travels = BALL.position.x in mode.flow
        transitions = (*mode.transitions, *drops, *looks) if travels else mode.transitions
        return replace(mode, transitions=transitions, entry={**mode.entry, **surroundings})

    modes = {name: watchful(name, mode) for name, mode in kind.modes.items()}
    return replace(
        kind,
        modes=modes | {"pocketed": Mode(entry=BALL.twist.set_to(Twist()), at_rest=True)},
        memory=(*kind.memory, POCKETED, *surroundings),
        choices=((POCKETED > 0, "pocketed"), *kind.choices),
    )


@cache
def _surroundings() -> dict[Symbol, Expr]:
    """The ball's memory of the table, from its position."""
    ends = _nearest_ends()
    axis, drop = _nearest_drop(ends[0].tip)
    memory = {side: positive(line) for side, line in HALFWAY.items()}
    memory |= assign(POCKET_AXIS, axis) | {DROP: drop}
    for symbols, end in zip(NEAREST, ends, strict=True):
        memory |= dict(zip(symbols, NearestPart.of(end), strict=True))
    return memory


def requirements(name: str, position: Vector, radius: Expr) -> Iterator[tuple[Expr, str]]:
    """What must hold for a ball's start, each with the complaint if it does not.

    A start inside a cushion or a jaw is an overlap, which the contacts themselves refuse.
    """
    room = smaller(LENGTH / 4 - larger(CORNER_TO_TIP, SIDE_MOUTH / 2), WIDTH / 2 - CORNER_TO_TIP)
    yield above(room, radius), "the pockets are too wide for the table; give smaller mouths"
    # Mirrored into the quarter of the table at the origin.
    x, y = smaller(position.x, LENGTH - position.x), smaller(position.y, WIDTH - position.y)
    to_corner_drop = x + y - (CORNER_TO_TIP - sympy.sqrt(2) * CORNER_SHELF)
    yield (
        above(either(above(x, LENGTH / 4), y + SIDE_SHELF, to_corner_drop), 0),
        f"ball {name} is in a pocket or off the table; put it on the cloth",
    )
    inside = larger(smaller(x, y) - radius, radius + CUSHION_HEIGHT - position.z)
    yield (
        above(inside, -TOUCHING * radius),
        f"ball {name} is above a cushion or a pocket; put its centre a radius or more inside",
    )
