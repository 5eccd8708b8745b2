"""Where a sweep samples. Rows come a block at a time, and do not depend on the block's size."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats, Ints
from .factors import Distribution


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of levels. The last name varies fastest."""

    columns: Mapping[str, Floats]

    @property
    def count(self) -> int:
        return prod(map(len, self.columns.values()))

    def blocks(self, size: int) -> Iterator[Floats]:
        axes = list(self.columns.values())
        for rows in _row_numbers(self.count, size):
            places = np.unravel_index(rows, [len(axis) for axis in axes])
            yield np.column_stack([axis[at] for axis, at in zip(axes, places, strict=True)])


@dataclass(frozen=True, eq=False)
class Table:
    """Rows given one by one, as columns of equal length."""

    columns: Mapping[str, Floats]

    @property
    def count(self) -> int:
        return len(next(iter(self.columns.values())))

    def blocks(self, size: int) -> Iterator[Floats]:
        for rows in _row_numbers(self.count, size):
            yield np.column_stack([column[rows] for column in self.columns.values()])


@dataclass(frozen=True, eq=False)
class Sample:
    """A scrambled Sobol sequence, or a Latin hypercube, through each name's distribution."""

    columns: Mapping[str, Distribution]
    method: Literal["sobol", "lhs"]
    count: int
    seed: int

    def blocks(self, size: int) -> Iterator[Floats]:
        points = self._sobol(size) if self.method == "sobol" else self._hypercube(size)
        for shares in points:
            pairs = zip(self.columns.values(), shares.T, strict=True)
            yield np.column_stack([law.quantile(share) for law, share in pairs])

    def _sobol(self, size: int) -> Iterator[Floats]:
        from scipy.stats import qmc

        sequence = qmc.Sobol(len(self.columns), rng=self.seed)
        for rows in _row_numbers(self.count, size):
            # SciPy warns of a first block that is no power of two; the balance is the whole's.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                points = sequence.random(len(rows))
            yield points

    def _hypercube(self, size: int) -> Iterator[Floats]:
        random = np.random.default_rng(self.seed)
        keys = random.integers(2**63, size=(len(self.columns), 8), dtype=np.uint64)
        for rows in _row_numbers(self.count, size):
            strata = np.column_stack([_shuffled(rows, self.count, key) for key in keys])
            yield (strata + random.random(strata.shape)) / self.count


Design: TypeAlias = Grid | Table | Sample


def _row_numbers(count: int, size: int) -> Iterator[Ints]:
    for start in range(0, count, size):
        yield np.arange(start, min(start + size, count))


def _shuffled(rows: Ints, count: int, keys: NDArray[np.uint64]) -> Ints:
    """Where a random permutation of ``range(count)`` sends `rows`, without holding it whole.

    A Feistel network permutes the numbers of so many bits; applying it again to those that land
    beyond `count` leaves a permutation of the rest.
    """
    half = max(2, (count.bit_length() + 1) // 2)
    places = rows.astype(np.uint64)
    beyond = np.arange(len(rows))
    while len(beyond):
        left, right = np.divmod(places[beyond], 1 << half)
        for key in keys:
            mixed = (right ^ key) * 0x9E3779B97F4A7C15
            mixed = (mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15
            left, right = right, left ^ (mixed >> (64 - half))
        places[beyond] = (left << half) | right
        beyond = beyond[places[beyond] >= count]
    return places.astype(np.int64)
