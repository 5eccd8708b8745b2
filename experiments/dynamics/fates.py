"""Where each of many starts ends up: at rest, on a cycle of so many returns, or on neither."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...core.motion import Batch, Floats, Ints
from ...core.scenario import Scenario
from ...solvers.batch import solve_many
from ...solvers.solve import initial_values
from .returns import Section, Strobe

AT_REST, NEVER = 0, -1
"""In place of the number of returns after which a motion repeats."""

STILL, REPEATS, FAR = 1e-6, 1e-4, 1e4
"""A motion is at rest if it moves by less than the first share of the states' sizes. It repeats if
it misses itself by less than the second share of its own size. Beyond the third it has escaped."""

CELL, MOST_APART = 2e-3, 16
"""Motions that visit neighbouring cells of this size are on one attractor. Cells grow while that
leaves more than so many attractors with one number of returns, as in a set of rest states."""

CAPTURE = 8
"""A run has reached a known cycle if so many returns in a row lie within a cell of it."""

_PROBES = 1 - np.sort(np.arange(1, 9) * (np.sqrt(5) - 1) / 2 % 1)[::-1] / 10
"""Shares of a run, within its last tenth, that are in step with no cycle."""

_BETWEEN = np.arange(1, 22) * (np.sqrt(5) - 1) / 2 % 1
"""Shares of a line that are in step with no row of evenly spaced equilibria."""


@dataclass(frozen=True)
class Fates:
    """For each run: its `returns`, its last `states` at those, and any other `ending`."""

    returns: Ints
    states: Floats
    ending: NDArray[np.str_]
    warning: NDArray[np.object_]


@dataclass(frozen=True)
class Trial:
    """How the starts are run, and how their states are compared.

    Attributes
    ----------
    pace
        About the time between two returns to a section.
    keep
        How many returns are looked at. Cycles of up to half as many are told.
    weights
        One over the size of each state, or 0 for one that drifts.
    """

    scenario: Scenario
    map: Section | Strobe
    pace: float
    keep: int
    weights: Floats
    workers: int

    @np.errstate(all="ignore")  # some starts overflow
    def fates(self, values: Mapping[str, Floats], length: int) -> Fates:
        """After so many returns from the starts that `values` give."""
        trial = replace(self, keep=min(self.keep, length))
        batch, states, probes, enough = trial._run(values, length)
        scaled, probes = states * self.weights, probes * self.weights
        amplitude = np.ptp(probes, axis=1).max(axis=1)
        returns = np.where(enough, _repeats(scaled, amplitude), NEVER)
        still = (amplitude < STILL) | (batch.status == "at_rest")
        returns[still], states[still] = AT_REST, batch.final[still, :1]
        ending = np.where(np.isin(batch.status, ("finished", "at_rest")), "", batch.status)
        gone = (ending == "") & ~(np.abs(probes).max(axis=(1, 2)) < FAR * (1 + self._level))
        return Fates(
            returns,
            states,
            np.where(gone, "escaped", ending),
            batch.warning,
        )

    def sets_of_rest(self, rests: Floats) -> Ints:
        """A number for each state of rest, shared with those that a line of such states joins."""
        pairs = np.array(list(combinations(range(len(rests)), 2)))
        first, second = rests[pairs.T, None]
        starts = (first + _BETWEEN[:, None] * (second - first)).reshape(-1, rests.shape[1])
        fates = self.fates(dict(zip(self.scenario.state_keys, starts.T, strict=True)), CAPTURE)
        moved = np.abs((fates.states[:, -1] - starts) * self.weights).max(axis=1)
        stays = (fates.ending == "") & (fates.returns == AT_REST) & (moved < STILL)
        return _components(pairs[stays.reshape(len(pairs), -1).all(axis=1)], len(rests))

    @property
    def _level(self) -> float:
        return float(np.abs(self.weights * [*initial_values(self.scenario).values()]).max())

    def _run(
        self, values: Mapping[str, Floats], length: int
    ) -> tuple[Batch, Floats, Floats, NDArray[np.bool_]]:
        """The batch, its states at the last returns and at the probes, and which have so many."""
        scenario, chosen, strobed = self.scenario, self.map, isinstance(self.map, Strobe)
        shares, pace = _PROBES, np.asarray(self.pace)
        if isinstance(chosen, Strobe):
            shares = np.append(shares, 1 - np.arange(self.keep)[::-1] / length)
            pace = chosen.edge * chosen.formula({**scenario.parameters, **values})
        order = np.argsort(shares)
        batch = solve_many(
            replace(scenario, t_end=scenario.t_start + length * float(pace.max())),
            values,
            times=scenario.t_start + length * pace[..., None] * shares[order],
            states=scenario.state_keys,
            events=not strobed,
            event_states=not strobed,
            workers=self.workers,
        )
        probes, states = np.split(batch.sampled[:, np.argsort(order), 0], [len(_PROBES)], axis=1)
        enough = np.ones(len(probes), dtype=bool)
        if isinstance(chosen, Section):
            # A motion with too few returns is known by its probes.
            states = probes[:, np.arange(self.keep) % len(_PROBES)] * 1.0
            named = np.array([label == chosen.event for label in batch.labels])[batch.event_label]
            runs = np.repeat(np.arange(len(probes)), batch.event_count)[named]
            last = np.searchsorted(runs, np.arange(len(probes)), side="right")
            enough = np.diff(last, prepend=0) >= self.keep
            rows = last[enough, None] - np.arange(self.keep, 0, -1)
            states[enough] = batch.event_states[named][rows, 1, 0]
        return batch, states, probes, enough


def _repeats(states: Floats, amplitude: Floats) -> Ints:
    """The least number of returns after which each run repeats far better than after any fewer."""
    half = states.shape[1] // 2
    misses = np.abs(states[:, -2 : -2 - half : -1] - states[:, -1:]).max(axis=2)
    sizes = np.minimum.accumulate(np.column_stack([amplitude, misses[:, :-1]]), axis=1)
    close = misses < REPEATS * sizes
    returns = np.where(close.any(axis=1), close.argmax(axis=1) + 1, NEVER)
    for count in np.unique(returns[returns > 0]).tolist():
        own = np.flatnonzero(returns == count)  # one near miss may be chance
        late = states[own, -count - max(count, half // 4) :]
        miss = np.abs(late[:, count:] - late[:, :-count]).max(axis=(1, 2))
        returns[own[miss >= 10 * REPEATS * sizes[own, count - 1]]] = NEVER
    return returns


class Census:
    """Sorts runs into attractors. Of the runs that end in one cell, only the first is kept."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._numbers: dict[tuple[int, ...], int] = {}
        self.returns: list[int] = []
        self.states: list[Floats] = []

    def add(self, returns: Ints, states: Floats) -> Ints:
        """For each run, the number of the kept run that stands for it."""
        sides = np.where(returns == NEVER, 10 * CELL, CELL)[:, None]
        cells = np.column_stack([returns, np.rint(states[:, -1] * self._weights / sides)])
        keys, firsts, inverse = np.unique(
            cells.astype(int), axis=0, return_index=True, return_inverse=True
        )
        for key, first in zip(map(tuple, keys.tolist()), firsts, strict=True):
            if self._numbers.setdefault(key, len(self.returns)) == len(self.returns):
                self.returns.append(key[0])
                self.states.append(
                    states[first, 0 if key[0] == NEVER else -max(key[0], 1) :].copy()
                )
        return np.array([self._numbers[tuple(key)] for key in keys.tolist()], dtype=int)[inverse]

    def captured(self, states: Floats) -> Ints:
        """For each run, a kept cycle within a cell of which its last few returns lie; or else -1.

        This tells a run's fate long before it has converged.
        """
        cycles = [run for run, returns in enumerate(self.returns) if returns > 0]
        if not cycles or not self._weights.any():
            return np.full(len(states), -1)
        tree = KDTree(np.concatenate([self.states[run] for run in cycles]) * self._weights)
        owners = np.append(np.repeat(cycles, [self.returns[run] for run in cycles]), -1)
        late = states[:, -CAPTURE:] * self._weights
        nearest = owners[tree.query(late, p=np.inf, distance_upper_bound=CELL)[1]]
        returns = np.append(self.returns, NEVER)[nearest]
        return np.where((returns == returns[:, -1:]).all(axis=1), nearest[:, -1], -1)

    def attractors(self) -> Iterator[Ints]:
        """The kept runs on each attractor."""
        for returns in sorted(set(self.returns)):
            runs = np.flatnonzero(np.equal(self.returns, returns))
            points = np.array([self.states[run] for run in runs]) * self._weights
            side = 10 * CELL if returns == NEVER else CELL
            while (labels := _linked(points / side)).max() >= MOST_APART and side < 0.05:
                side *= 2
            yield from (runs[labels == label] for label in range(labels.max() + 1))


def _linked(points: Floats) -> Ints:
    """A number for each run, which it shares with all that visit the same or neighbouring cells."""
    count, visits, size = points.shape
    cells, visited = np.unique(np.rint(points).reshape(-1, size), axis=0, return_inverse=True)
    neighbours = KDTree(cells).query_pairs(1.5, p=np.inf, output_type="ndarray")
    own = np.column_stack([np.repeat(visited[::visits], visits), visited])
    return _components(np.vstack([neighbours, own]), len(cells))[visited[::visits]].reshape(count)


def _components(edges: Ints, count: int) -> Ints:
    """For each of `count` nodes, the number of its connected part of the graph."""
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
