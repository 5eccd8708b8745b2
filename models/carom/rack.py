"""Racks: where the balls of a game stand for the break."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from ...core.model import Expr
from .parameters import LENGTH, STANDARD_RADIUS, WIDTH
from .vectors import Vector, X, Y

CUE_BALL = "white"
HEAD_SPOT, CENTRE_SPOT, FOOT_SPOT = (Vector(n * LENGTH / 4, WIDTH / 2) for n in (1, 2, 3))

# Snooker's marks on a full-size table, in proportion on any other.
BAULK_SPOT = Vector(LENGTH * (0.737 / 3.569), WIDTH / 2)
BLACK_SPOT = Vector(LENGTH * (1 - 0.324 / 3.569), WIDTH / 2)
D_RADIUS = WIDTH * (0.292 / 1.778)

Places = dict[str, Vector]


@dataclass(frozen=True)
class Racker:
    """Packs balls `gap` apart. With a source of chance it does so unevenly, in any legal order."""

    gap: float
    random: np.random.Generator | None

    @property
    def pitch(self) -> Expr:
        return 2 * STANDARD_RADIUS + self.gap

    def pack(self, names: Sequence[str], rows: Sequence[int], apex: Vector) -> Places:
        """Rows of so many balls, from the apex towards the foot of the table."""
        steps = (
            Vector(row * sympy.sqrt(3) / 2, sympy.Rational(2 * seat + 1 - count, 2))
            for row, count in enumerate(rows)
            for seat in range(count)
        )
        places = (apex + step * self.pitch + self._shift() for step in steps)
        return dict(zip(names, places, strict=True))

    def ordered(self, numbers: Sequence[int]) -> list[int]:
        return [*numbers] if self.random is None else self.random.permutation(numbers).tolist()

    def _shift(self) -> Vector:
        """Anywhere within half a gap, so that neighbours never overlap."""
        if self.random is None:
            return Vector()
        area, turn = self.random.random(2)
        shift = self.gap / 2 * np.sqrt(area) * np.exp(2j * np.pi * turn)
        return Vector(float(shift.real), float(shift.imag))


def nine_ball(racker: Racker) -> Places:
    """A diamond, with the 1 on the foot spot and the 9 in the middle."""
    numbers = [1, *racker.ordered(range(2, 9))]
    numbers.insert(4, 9)
    return _numbered(racker, numbers, (1, 2, 3, 2, 1))


def eight_ball(racker: Racker) -> Places:
    """A triangle, with the 8 in the middle and a solid and a stripe in the rear corners."""
    (*solids, solid), (*stripes, stripe) = map(racker.ordered, (range(1, 8), range(9, 16)))
    mixed = [number for pair in zip(solids, stripes, strict=True) for number in pair]
    numbers = [*racker.ordered(mixed), stripe]
    numbers.insert(4, 8)
    numbers.insert(10, solid)
    return _numbered(racker, numbers, (1, 2, 3, 4, 5))


def _numbered(racker: Racker, numbers: Sequence[int], rows: Sequence[int]) -> Places:
    pack = racker.pack([f"ball{number}" for number in numbers], rows, FOOT_SPOT)
    return {CUE_BALL: HEAD_SPOT} | {f"ball{n}": pack[f"ball{n}"] for n in sorted(numbers)}


def snooker(racker: Racker) -> Places:
    """The colours on their spots, and fifteen reds a millimetre behind the pink."""
    apex = FOOT_SPOT + X * (racker.pitch + 0.001)
    return {
        CUE_BALL: BAULK_SPOT - Y * (D_RADIUS / 2),
        **racker.pack([f"red{n}" for n in range(1, 16)], (1, 2, 3, 4, 5), apex),
        "yellow": BAULK_SPOT - Y * D_RADIUS,
        "green": BAULK_SPOT + Y * D_RADIUS,
        "brown": BAULK_SPOT,
        "blue": CENTRE_SPOT,
        "pink": FOOT_SPOT,
        "black": BLACK_SPOT,
    }


GAMES: dict[str, Callable[[Racker], Places]] = {
    "eight-ball": eight_ball,
    "nine-ball": nine_ball,
    "snooker": snooker,
}


def rack(game: str, gap: float, seed: int | None) -> Places:
    """The place of every ball of a game, the cue ball first."""
    return GAMES[game](Racker(gap, None if seed is None else np.random.default_rng(seed)))
