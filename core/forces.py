"""What a solver records of the contacts' forces, and what users read from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from math import perm

import numpy as np
from numpy.typing import NDArray

from .model import Contact, Friction

_Ints = NDArray[np.int64]
_Floats = NDArray[np.float64]

_WORDS = {"sliding": ("stick", "slip"), "rolling": ("still", "roll"), "spinning": ("still", "spin")}
STUCK, LIMIT, FREE = 0, 1, 4


@dataclass(frozen=True)
class ForceLog:
    """Polynomials in ``t - start`` for the forces of each pair, each valid until that pair's next.

    Attributes
    ----------
    pair
        For each piece: the contact's place in the model, its two bodies, and their two features.
    status
        0 for an open contact. Else 1, plus for each friction four bits, which `grip` reads.
    degree, offset, coefficients
        As in `Pieces`, with a column for the normal force and one for each slip. The degree is -1
        where a pair has parted. Each derivative adds such a block of columns.
    features
        The constants of each feature.
    """

    pair: _Ints
    status: _Ints
    start: _Floats
    degree: _Ints
    offset: _Ints
    coefficients: _Floats
    features: _Floats
    blocks: int = 1

    @cached_property
    def pairs(self) -> dict[tuple[int, ...], _Ints]:
        """The pieces of each pair, in order."""
        order = np.lexsort(self.pair.T[::-1])
        ends = np.flatnonzero(np.diff(self.pair[order], axis=0).any(axis=1)) + 1
        return {tuple(self.pair[own[0]].tolist()): own for own in np.split(order, ends) if len(own)}

    def at(self, pieces: _Ints, rows: int, elapsed: _Floats) -> tuple[_Floats, _Ints]:
        """One pair's forces, over time and row, and its status."""
        forces, status = self.blocks_at(pieces, rows, elapsed)
        return forces[:, 0], status

    def blocks_at(
        self, pieces: _Ints, rows: int, elapsed: _Floats, order: int = 0
    ) -> tuple[_Floats, _Ints]:
        """Like `at`, over time, block and row, differentiated `order` times by time.

        The blocks after the first are the derivatives by the parameters.
        """
        rows *= self.blocks
        place = np.searchsorted(self.start[pieces], elapsed, side="right") - 1
        index = pieces[np.maximum(place, 0)]
        degree = np.where(place < 0, -1, self.degree[index])
        forces = np.zeros((len(elapsed), rows))
        for power in range(degree.max(initial=-1), order - 1, -1):
            forces *= (elapsed - self.start[index])[:, None]
            first = self.offset[index[degree >= power]] + power * rows
            terms = self.coefficients[first[:, None] + np.arange(rows)]
            forces[degree >= power] += perm(power, order) * terms
        by_block = forces.reshape(len(elapsed), self.blocks, rows // self.blocks)
        return by_block, np.where(place < 0, 0, self.status[index])


def grip(status: int | _Ints, friction: int) -> tuple[_Ints, _Ints]:
    """A friction's status (stuck, at its limit, or above that, moving), and whether backwards."""
    bits = np.right_shift(status, 1 + 4 * friction) & 15
    return bits >> 1, bits & 1


def phases(
    contacts: Sequence[Contact], log: ForceLog | None, bodies: int
) -> list[dict[float, str]]:
    """For each body: when its contacts change, and the name of the phase that then begins.

    It lists the closed contacts and what each does: ``free``, or ``left stick, right slip+``.
    """
    histories = [{-np.inf: "free"} for _ in range(bodies)]
    if log is None:
        return histories
    changes = np.zeros(len(log.status), dtype=bool)
    for pieces in log.pairs.values():
        changes[pieces] = np.diff(log.status[pieces], prepend=0) != 0
    described = cache(lambda number, status: _described(contacts[number], status))
    words = [[""] * len(contacts) for _ in range(bodies)]
    columns = log.start, log.pair[:, 1], log.pair[:, 0], log.status
    rows = zip(*(column[changes].tolist() for column in columns), strict=True)
    for (time, body), own in groupby(rows, key=lambda row: row[:2]):
        for _, _, number, status in own:
            words[body][number] = described(number, status)
        histories[body][time] = ", ".join(filter(None, words[body])) or "free"
    return histories


def _described(contact: Contact, status: int) -> str:
    if not status or contact.tie == "joint":
        return ""
    doings = [_doing(friction, *grip(status, g)) for g, friction in enumerate(contact.frictions)]
    return f"{contact.name} {' '.join(filter(None, doings)) or 'closed'}"


def _doing(friction: Friction, status: _Ints, backwards: _Ints) -> str:
    if status == FREE:
        return ""
    held, moving = _WORDS[friction.role]
    sign = "" if len(friction.slip) > 1 else "-" if backwards else "+"
    return held if status == STUCK else ("limit" if status == LIMIT else moving) + sign
