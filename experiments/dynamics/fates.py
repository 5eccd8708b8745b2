"""Where each of many starts ends up: at rest, on a cycle of so many returns, or on neither."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...core.errors import StickslipError
from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ...solvers.solve import initial_values
from ..resume import Point
from .ensemble import GOLDEN, Ensemble
from .legs import leg, leg_so_far
from .returns import Section, Strobe, leg_with_returns

AT_REST, NEVER = 0, -1
"""In place of the number of returns after which a motion repeats."""

STILL, REPEATS, FAR = 1e-6, 1e-4, 1e4
"""A motion is at rest if it moves by less than the first share of the states' sizes. It repeats if
it misses itself by less than the second share of its own size. Beyond the third it has escaped."""

CELL, MOST_APART = 2e-3, 16
"""Motions that visit neighbouring cells of at most this size are on one attractor. Cells grow while
that leaves more than so many attractors with one number of returns, as in a set of rest states."""

WIDEST = 0.05
"""Cells grow no further."""

CAPTURE = 8
"""A run has reached a known cycle if so many returns in a row lie within a cell of it."""

_BETWEEN = np.arange(1, 22) * GOLDEN % 1
"""Shares of a line that are in step with no row of evenly spaced equilibria."""

_GOING = ("finished", "at_rest")


class Fates:
    """For each run: the `kept` run that stands for it, or else -1 and its `ending`; its `warning`;
    and after how many returns it had `settled`, or 0 if it never did."""

    def __init__(self, count: int) -> None:
        self.kept, self.settled = np.full(count, -1), np.zeros(count, dtype=int)
        self.ending, self.warning = np.full((2, count), "", dtype=object)


@dataclass(frozen=True)
class Trial:
    """How the starts are run, and how their states are compared.

    Attributes
    ----------
    pace
        About the time between two returns to a section.
    keep
        How many returns are looked at. Cycles of up to half as many are told.
    earliest
        Before so many returns, a run may only be captured by a cycle that is known.
    weights
        One over the size of each state, or 0 for one that drifts.
    """

    scenario: Scenario
    map: Section | Strobe
    pace: float
    keep: int
    earliest: int
    weights: Floats
    workers: int

    @np.errstate(all="ignore")  # some starts overflow
    def settle(
        self, values: Mapping[str, Floats], starts: Ints, most: int, census: "Census", fates: Fates
    ) -> None:
        """Enter the fates of these `starts`. Each runs until it has one, or for `most` returns."""
        runs = self._ensemble({name: column[starts] for name, column in values.items()})
        done, before = 0, np.full(len(starts), NEVER)
        while len(starts):
            ahead = done + max(CAPTURE, done // 4) if runs.goes_on else max(2 * done, self.earliest)
            done = ahead if ahead + max(CAPTURE, ahead // 8) <= most else most
            runs.advance(done, max(CAPTURE, done // 10), self.workers)
            ending, amplitude = self._outcomes(runs, done)
            kept, returns = np.full(len(starts), -1), np.full(len(starts), NEVER)
            going = ending == ""
            still = going & (amplitude < STILL)
            rests = np.full(still.sum(), AT_REST)
            kept[still] = census.add(rests, runs.probes[still, -1:], amplitude[still])
            near = going & ~still & (runs.count >= CAPTURE)
            kept[near] = census.captured(runs.latest(near, CAPTURE))
            waiting, looked = going & (kept < 0), min(self.keep, done)
            ripe = waiting & (runs.count >= looked) & (done >= self.earliest)
            returns[ripe] = _repeats(runs.latest(ripe, looked) * self.weights, amplitude[ripe])
            # A run may linger near an unstable cycle. So a cycle must last for two legs, and one
            # that would capture other runs must last to the end.
            lasting = np.where(returns == before, returns, NEVER)
            new = waiting & ((done == most) | (lasting > 0) & (not census.captures))
            kept[new] = census.add(lasting[new], runs.latest(new, looked), amplitude[new])
            fates.kept[starts], fates.ending[starts] = kept, ending
            fates.settled[starts] = np.where(waiting & (lasting == NEVER), 0, done)
            fates.warning[starts] = runs.warning
            runs.retain(waiting := waiting & ~new)
            starts, before = starts[waiting], returns[waiting]

    @np.errstate(all="ignore")
    def attracts(self, values: Mapping[str, Floats], rests: Floats, returns: int) -> bool:
        """Whether any start just beside these, which have come to the `rests`, ends near one."""
        weights = dict(zip(self.scenario.state_keys, self.weights, strict=True))
        nudges = [
            10 * STILL * GOLDEN**k / weights[name] if weights.get(name) else 0
            for k, name in enumerate(values)
        ]
        pairs = zip(values.items(), nudges, strict=True)
        runs = self._ensemble({name: np.append(own + d, own - d) for (name, own), d in pairs})
        runs.advance(returns, CAPTURE, self.workers)
        distances = np.abs((runs.probes[:, -1:] - rests) * self.weights).max(axis=2)
        return bool((distances < 10 * CELL).any())

    @np.errstate(all="ignore")
    def is_transient(self, values: Mapping[str, Floats], early: int, late: int) -> bool:
        """Whether all runs swing, or scatter their returns, half as far late as early, or twice."""
        runs, sizes = self._ensemble(values), []
        for returns in (early, late):
            runs.advance(returns, self.keep, self.workers)
            clouds = runs.probes, runs.latest(runs.count >= 0, self.keep)
            sizes.append(np.array([np.ptp(c * self.weights, axis=1).max(axis=1) for c in clouds]))
        shrunk, grown = (sizes[1] < sizes[0] / 2).any(axis=0), ~(sizes[1][0] <= 2 * sizes[0][0])
        return bool(shrunk.all() or grown.all())

    def settled(self, start: Mapping[str, float], settle: int) -> tuple[Scenario, Motion, float]:
        """One start's scenario, its run for about `settle` returns, and the time between those."""
        scenario = self.scenario.with_values(start)
        pace = self.map.period(scenario) if isinstance(self.map, Strobe) else self.pace
        motion = leg_so_far(scenario.with_settings(samples=2), None, (settle + GOLDEN) * pace)
        return scenario, motion, pace

    def keeps_volume(self, start: Mapping[str, float], settle: int, returns: int) -> bool:
        """Whether this start's motion keeps the volume of nearby states, and so attracts none.

        A cycle is measured over one period, after which the coordinates make no difference.
        """
        scenario, before, pace = self.settled(start, settle)
        if before.status != "finished":
            return False
        count, point = returns if returns > 0 else CAPTURE, Point.at_end(before)
        duration = count * pace
        with suppress(StickslipError):
            if isinstance(self.map, Section) and returns > 0:
                ahead = leg_with_returns(scenario, self.map, point, count + 1, 2 * duration)
                if len(times := self.map.times(ahead)) > count:
                    duration = times[count] - times[0]
            derivatives = leg(scenario, point, duration, scenario.state_keys).final[1:]
            return bool(abs(np.linalg.slogdet(derivatives)[1]) < count * REPEATS)
        return False

    def sets_of_rest(self, rests: Floats) -> Ints:
        """A number for each state of rest, shared with those that a line of such states joins."""
        pairs = np.array(list(combinations(range(len(rests)), 2)))
        first, second = rests[pairs.T, None]
        starts = (first + _BETWEEN[:, None] * (second - first)).reshape(-1, rests.shape[1])
        runs = self._ensemble(dict(zip(self.scenario.state_keys, starts.T, strict=True)))
        runs.advance(CAPTURE, CAPTURE, self.workers)
        moved = np.abs((runs.probes - starts[:, None]) * self.weights).max(axis=(1, 2))
        stays = np.isin(runs.status, _GOING) & (moved < STILL)
        return _components(pairs[stays.reshape(len(pairs), -1).all(axis=1)], len(rests))

    def _ensemble(self, values: Mapping[str, Floats]) -> Ensemble:
        return Ensemble(self.scenario, self.map, self.pace, max(self.keep, CAPTURE), values)

    @cached_property
    def _level(self) -> float:
        return float(np.abs(self.weights * [*initial_values(self.scenario).values()]).max())

    def _outcomes(self, runs: Ensemble, done: int) -> tuple[NDArray[np.object_], Floats]:
        """Each run's ending, if it has one, and how far it still moves; inf if it is too early."""
        probes = runs.probes * self.weights
        ending = np.where(np.isin(runs.status, _GOING), "", runs.status)
        amplitude = np.full(len(probes), np.inf)
        if done >= self.earliest:
            amplitude = np.ptp(probes, axis=1).max(axis=1)
            near = np.abs(probes).max(axis=(1, 2)) < FAR * (1 + self._level)
            ending[(ending == "") & ~near] = "escaped"
        return ending, np.where(runs.status == "at_rest", 0.0, amplitude)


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
        self._weights, self.captures = weights, bool(weights.any())
        self._numbers: dict[tuple[int, ...], int] = {}
        self.returns: list[int] = []
        self.states: list[Floats] = []
        self._sides: list[float] = []

    def add(self, returns: Ints, states: Floats, amplitude: Floats) -> Ints:
        """For each run, the number of the kept run that stands for it.

        A small motion has settled more closely, and gets smaller cells. So attractors are told
        apart on a grid that is far larger than they are.
        """
        errors = np.clip(100 * REPEATS * amplitude, 10 * STILL, CELL)
        halvings = np.floor(np.log2(CELL / errors))
        sides = np.where(returns == NEVER, 10 * CELL, CELL) / 2**halvings
        places = np.rint(states[:, -1] * self._weights / sides[:, None])
        cells = np.column_stack([returns, halvings, places])
        keys, firsts, inverse = np.unique(
            cells.astype(int), axis=0, return_index=True, return_inverse=True
        )
        for key, first in zip(map(tuple, keys.tolist()), firsts, strict=True):
            if self._numbers.setdefault(key, len(self.returns)) == len(self.returns):
                self.returns.append(key[0])
                self._sides.append(sides[first])
                self.states.append(
                    states[first, 0 if key[0] == NEVER else -max(key[0], 1) :].copy()
                )
        return np.array([self._numbers[tuple(key)] for key in keys.tolist()], dtype=int)[inverse]

    def captured(self, states: Floats) -> Ints:
        """For each run, a kept cycle within a cell of which its last few returns lie; or else -1.

        This tells a run's fate long before it has converged.
        """
        cycles = [run for run, returns in enumerate(self.returns) if returns > 0]
        if not cycles or not self.captures:
            return np.full(len(states), -1)
        tree = KDTree(np.concatenate([self.states[run] for run in cycles]) * self._weights)
        owners = np.append(np.repeat(cycles, [self.returns[run] for run in cycles]), -1)
        late = states[:, -CAPTURE:] * self._weights
        distances, points = tree.query(late, p=np.inf, distance_upper_bound=CELL)
        nearest = owners[points]
        nearest[distances > np.take(self._sides, nearest)] = -1
        returns = np.append(self.returns, NEVER)[nearest]
        return np.where((returns == returns[:, -1:]).all(axis=1), nearest[:, -1], -1)

    def attractors(self, visited: NDArray[np.bool_]) -> Iterator[Ints]:
        """Of the kept runs that still stand for a start, those on each attractor."""
        for returns in np.unique(np.compress(visited, self.returns)):
            runs = np.flatnonzero(np.equal(self.returns, returns) & visited)
            points = np.array([self.states[run] for run in runs]) * self._weights
            sides = np.take(self._sides, runs)
            while (labels := _linked(points, sides)).max() >= MOST_APART and sides.min() < WIDEST:
                sides = np.maximum(sides, 2 * sides.min())
            yield from (runs[labels == label] for label in range(labels.max() + 1))


def _linked(points: Floats, sides: Floats) -> Ints:
    """A number for each run, which it shares with all that visit the same or neighbouring cells.

    Of the two runs' `sides` for a cell, the smaller counts.
    """
    (count, visits, size), edges = points.shape, []
    for side in np.unique(sides):
        runs = np.flatnonzero(sides >= side)
        places, visitors = np.rint(points[runs] / side).reshape(-1, size), np.repeat(runs, visits)
        cells, firsts, visited = np.unique(places, axis=0, return_index=True, return_inverse=True)
        neighbours = KDTree(cells).query_pairs(1.5, p=np.inf, output_type="ndarray")
        owners = visitors[firsts]
        edges += [owners[neighbours], np.column_stack([visitors, owners[visited]])]
    return _components(np.vstack(edges), count)


def _components(edges: Ints, count: int) -> Ints:
    """For each of `count` nodes, the number of its connected part of the graph."""
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
