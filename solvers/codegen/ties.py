"""Speeds that contacts and constraints tie to a slip, as a slope ties its two components."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy
from scipy.linalg import qr

from ...core.model import Expr, Symbol

EXACT = 1e-9
"""The share of a row that may be left of it, if other rows make it up."""


class Tie(NamedTuple):
    """A speed has `sense` times the sign of a slip, while the `rows` with these places are zero."""

    sense: Expr
    rows: frozenset[int]


@lru_cache(maxsize=256)
def tie(speed: Expr, slip: Expr, rows: tuple[Expr, ...], speeds: tuple[Symbol, ...]) -> Tie | None:
    """If `speed` is a sum of multiples of `slip` and `rows`. Earlier rows are taken first."""
    matrix = sympy.Matrix([_coefficients(row, speeds) for row in (speed, slip, *rows)])
    if matrix.has(*speeds) or (numbers := _at_random(matrix)) is None:
        return None
    basis: list[int] = []
    for i in range(1, len(numbers)):
        if np.linalg.matrix_rank(numbers[[*basis, i]], EXACT) > len(basis):
            basis.append(i)
    shares = np.linalg.lstsq(numbers[basis].T, numbers[0])[0]
    used = [i for i, share in zip(basis, shares, strict=True) if abs(share) > EXACT]
    if 1 not in used or np.linalg.norm(shares @ numbers[basis] - numbers[0]) > EXACT:
        return None
    columns = qr(numbers[used], pivoting=True)[2][: len(used)].tolist()
    # By Cramer's rule the slip's multiple is the ratio of two determinants.
    above, below = (matrix[[first, *used[1:]], columns].det("berkowitz") for first in (0, 1))
    sense = sympy.Mul(*(sympy.sign(x, evaluate=bool(x.is_number)) for x in (above, below)))
    return Tie(sense, frozenset(i - 2 for i in used[1:]))


def _coefficients(row: Expr, speeds: Sequence[Symbol]) -> list[Expr]:
    """Of each speed, and then the part that has none."""
    return [*(row.diff(speed) for speed in speeds), row.xreplace(dict.fromkeys(speeds, 0))]


def _at_random(matrix: sympy.Matrix) -> np.ndarray | None:
    """Its values at some point, in rows of unit length; None if it has none there."""
    symbols = list(sympy.ordered(matrix.free_symbols))
    point = np.random.default_rng(0).uniform(0.1, 0.6, len(symbols)).tolist()
    values = sympy.lambdify(symbols, matrix, ["scipy", "numpy"], dummify=True)
    with np.errstate(all="ignore"):
        numbers = np.array(values(*np.array(point)), dtype=float)
        numbers /= np.linalg.norm(numbers, axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    return numbers if np.isfinite(numbers).all() else None
