"""The derivatives of many runs' ends, each carried along its run.

The solver marks the ties and grazes at which a derivative does not exist. A corner in a formula, or
a start on the very border between two modes, shows only in nearby runs. Those cost more than the
derivative does, so they are made for the runs that may be on a corner. A sample is also solved with
other steps, since a derivative can lose more digits than its run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Batch, Floats, Ints
from ...core.scenario import Scenario
from ...solvers.batch import initial_states, solve_many
from ...solvers.registry import EVENT, resolve
from ...solvers.runtime.outcomes import INVALID
from ...storage.estimate import TRUSTED
from ..checking.second import compiled, is_most_exact, recut, refined
from ..checking.single import cure
from ..checking.sizes import SIX_DIGITS
from .differences import PROBES, SHARES, STENCIL, common_limit, contradicted, gain_of
from .ranges import alike

Mask: TypeAlias = NDArray[np.bool_]

FIRST, EVERY = 16, 100
"""So many first runs and every so many after them stand for those whose values are not round."""

ROUND_DIGITS = 6

SPOILT = (
    f"a derivative is not to be trusted: with other steps it differs by more than {TRUSTED:.1%}."
)
ROUNDED = (
    "Rounding errors spoil it in chaos, in a very stiff jump, and where a law's load vanishes."
)


def with_gradients(
    scenario: Scenario, values: Mapping[str, Floats], wrt: Sequence[str], workers: int
) -> tuple[Batch, Floats]:
    """The runs, and derivatives over run, result (``t``, then the states) and parameter.

    A run is exactly on a corner only by design: through a round value of its own, or through what
    it shares with the others, in which case a sample of them shows it and all are checked.
    """
    batch = solve_many(scenario, values, wrt=wrt, workers=workers)
    jets = _jets(batch)
    solved, kinks = np.isfinite(jets[:, 0, 0]), batch.kinks >= 0
    smooth = solved & ~kinks.all(axis=1)
    place = np.cumsum(smooth)
    sample = smooth & ((place <= FIRST) | (place % EVERY == 0))
    checked = sample | (smooth & _has_round_value(values))

    def around(rows: Mask) -> _Neighbours:
        own = {name: column[rows] for name, column in values.items()}
        return _Neighbours(scenario, own, wrt, jets[rows], workers)

    doubtful = kinks & solved[:, None]
    doubtful[checked] |= around(checked).corners()
    if (doubtful & ~kinks)[sample].any():
        doubtful[smooth & ~checked] |= around(smooth & ~checked).corners()
    exist = solved[:, None] & ~doubtful
    if around(sample).spoilt()[exist[sample]].any():
        warning, settings = batch.warning.copy(), resolve(scenario.settings)
        sentence = f"{SPOILT} {ROUNDED if is_most_exact(settings) else cure(settings)}"
        for row in np.flatnonzero(solved)[(around(solved).spoilt() & exist[solved]).any(axis=1)]:
            warning[row] = "\n".join([*warning[row].splitlines(), sentence])
        batch = replace(batch, warning=warning)
    for column in np.flatnonzero(doubtful.any(axis=0)).tolist():
        jets[doubtful[:, column], 1 + column] = around(doubtful[:, column]).limits(column)
    return batch, jets[:, 1:].swapaxes(1, 2)


def _jets(batch: Batch) -> Floats:
    """Over run, value and then its derivatives, and result. All NaN for a run without an end."""
    times = np.column_stack([batch.t, batch.end_delay])
    times[np.isnan(batch.final[:, 0, 0])] = np.nan
    return np.concatenate([times[..., None], batch.final], axis=2)


def _has_round_value(values: Mapping[str, Floats]) -> Mask:
    """Which runs have a value of few digits that not all the runs have."""
    found = np.zeros(len(next(iter(values.values()))), dtype=bool)
    for column in values.values():
        if (column != column[:1]).any():
            # Against the largest, so that what rounding leaves of a zero counts as one.
            size = np.maximum(np.abs(column), 1e-3 * np.abs(column).max())
            digits = column * 10 ** (ROUND_DIGITS - np.ceil(np.log10(size)))
            found |= np.abs(digits - np.rint(digits)) < 1e-6
    return found


@dataclass(frozen=True)
class _Neighbours:
    """Runs near some given ones, whose `jets` are known."""

    scenario: Scenario
    values: Mapping[str, Floats]
    wrt: Sequence[str]
    jets: Floats
    workers: int

    def corners(self) -> Mask:
        """By run and parameter, where nearby runs contradict a derivative."""
        found = np.zeros((len(self.jets), len(self.wrt)), dtype=bool)
        # One direction that mixes them all, with weights that cannot cancel, clears most runs.
        mixed = {column: 2 ** (-column / len(self.wrt)) for column in range(len(self.wrt))}
        rows = self._unconfirmed(self._suspects(mixed), mixed)
        for column in range(len(self.wrt)):
            found[self._unconfirmed(rows, {column: 1.0}, blind=False), column] = True
        return found

    def spoilt(self) -> Mask:
        """By run and parameter, where `event` gets another derivative with other steps."""
        settings = resolve(self.scenario.settings)
        if not len(self.jets):
            return np.zeros((len(self.jets), len(self.wrt)), dtype=bool)
        duration = np.abs(self.jets[:, 0, 0] - self.scenario.t_start).mean()
        is_event = settings.solver == EVENT
        settings = recut(refined(settings), duration, 0) if is_event else compiled(settings)
        second = solve_many(
            self.scenario, self.values, settings, wrt=self.wrt, workers=self.workers
        )
        scales = np.transpose(self._scales)[..., None]
        own, other = self.jets[:, 1:, 1:] * scales, second.final[:, 1:] * scales
        largest = np.abs(np.concatenate([self.jets[:, :1, 1:], own], axis=1)).max(axis=(1, 2))
        allowed = TRUSTED * np.abs(own) + SIX_DIGITS * largest[:, None, None]
        return np.asarray((np.abs(own - other) > allowed).any(axis=2))

    def limits(self, column: int) -> Floats:
        """For one parameter, the derivatives that both sides agree on, or NaN."""
        rows = np.arange(len(self.jets))
        batch = self._moved(rows, {column: 1.0}, PROBES.ravel(), wrt=[self.wrt[column]])
        probes = _jets(batch).swapaxes(1, 2)
        probes[batch.kinks[:, 0] >= 0] = np.nan
        shape = (*PROBES.shape, len(rows))
        probes, valid = probes.reshape(*shape, -1, 2), (batch.status != INVALID).reshape(shape)
        size = self._sizes[column][:, None]
        return common_limit(
            self.scenario, self.jets[:, 0], probes, valid, size, self._gains[:, None]
        )

    def _suspects(self, weights: Mapping[int, float]) -> Ints:
        """The runs that one neighbour to each side does not suffice to clear."""
        if not len(rows := np.arange(len(self.jets))):
            return rows
        middle = self.jets[:, 0]
        near = _jets(self._moved(rows, weights, SHARES[0] * STENCIL[1:3])).reshape(2, *middle.shape)
        straight = np.array([middle, *near, *(2 * near - middle)])
        slope, gain = self._slope(rows, weights), self._gains[rows, None]
        wrong = contradicted(self.scenario, slope, straight, SHARES[0], gain)
        return rows[(wrong | np.isnan(near).any(axis=0)).any(axis=1)]

    def _slope(self, rows: Ints, weights: Mapping[int, float]) -> Floats:
        moves = {c: weight * self._sizes[c][rows, None] for c, weight in weights.items()}
        return np.asarray(sum(move * self.jets[rows, 1 + c] for c, move in moves.items()))

    def _unconfirmed(self, rows: Ints, weights: Mapping[int, float], *, blind: bool = True) -> Ints:
        """Those of `rows` whose slope along a direction is contradicted at every step.

        With `blind`, those too that have no neighbour on one side.
        """
        if not len(rows):
            return rows
        slope = self._slope(rows, weights)
        wrong = np.ones(slope.shape, dtype=bool)
        for share in SHARES:
            ends = _jets(self._moved(rows, weights, share * STENCIL))
            ends = ends.reshape(len(STENCIL), *slope.shape)
            wrong &= contradicted(self.scenario, slope, ends, share, self._gains[rows, None]) | (
                blind & np.isnan(ends).any(axis=0)
            )
            left = wrong.any(axis=1)
            rows, slope, wrong = rows[left], slope[left], wrong[left]
            if not len(rows):
                break
        return rows

    def _moved(
        self, rows: Ints, weights: Mapping[int, float], shares: Floats, wrt: Sequence[str] = ()
    ) -> Batch:
        """The runs `rows` moved along a direction, by the first of `shares`, then the next, ..."""
        values = {name: np.tile(own[rows], len(shares)) for name, own in self.values.items()}
        for column, weight in weights.items():
            name, size = self.wrt[column], self._sizes[column][rows]
            values[name] = (self._start[name][rows] + np.outer(shares, weight * size)).ravel()
        return solve_many(self.scenario, values, wrt=wrt, workers=self.workers)

    @cached_property
    def _start(self) -> dict[str, Floats]:
        """Every parameter and initial state of each run."""
        fixed = {name: np.full(len(self.jets), x) for name, x in self.scenario.parameters.items()}
        return fixed | initial_states(self.scenario, self.values) | dict(self.values)

    @cached_property
    def _sizes(self) -> list[Floats]:
        """For each parameter, what its steps in each run are shares of."""
        return [scales / self._gains for scales in self._scales]

    @cached_property
    def _gains(self) -> Floats:
        """For each run, the largest `gain_of` any parameter."""
        starts = np.column_stack([self._start[key] for key in self.scenario.state_keys])
        sizes = np.abs(np.column_stack([starts, self.jets[:, 0, 1:]])).max(axis=1)
        changes = self.jets[:, 1:, 1:] * np.transpose(self._scales)[..., None]
        return np.asarray(gain_of(changes, sizes[:, None, None]).max(axis=1))

    @cached_property
    def _scales(self) -> list[Floats]:
        """For each parameter, its `scale` in each run."""
        declared = self.scenario.declared
        kin = ([name] if name in declared else alike(self.scenario, name) for name in self.wrt)
        sizes = (np.abs([self._start[key] for key in keys]).max(axis=0) for keys in kin)
        return [np.where(size > 0, size, 1.0) for size in sizes]
