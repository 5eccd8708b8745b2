"""One recording beside the scenario that is to reproduce it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ...solvers.solve import initial_values
from .orientations import Orientation
from .readings import readings

START = "t_start"
"""The name of the unknown moment at which the motion begins."""


@dataclass(frozen=True)
class Unknown:
    """A parameter, an initial state or `START`, with a first guess and its likely error.

    A finite `prior` is the standard deviation to which it is known without any recording. A
    `magnitude` may be off by a factor, and not just by its `spread`.
    """

    name: str
    guess: float
    spread: float
    low: float = -np.inf
    high: float = np.inf
    prior: float = np.inf
    magnitude: bool = False


@dataclass(frozen=True)
class Disc:
    """Two unknowns that together stay within `radius` of their first guesses."""

    names: tuple[str, str]
    radius: float


@dataclass(frozen=True)
class Samples:
    """Measurements in order of time.

    Attributes
    ----------
    states
        For each sample, the places in `Trial.states` of the components of `measured`.
    weights
        Each residual is multiplied by its sample's weight, which is 0 for a spike.
    """

    times: Floats
    states: Ints
    measured: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: slice | Ints | NDArray[np.bool_]) -> "Samples":
        return Samples(*(array[index] for array in vars(self).values()))

    @property
    def spread(self) -> float:
        """The weighted RMS distance of the samples from the means of their states."""
        owners, index = np.unique(self.states[:, 0], return_inverse=True)
        counted = [(index == n) & (self.weights > 0) for n in range(len(owners))]
        means = np.array([self.measured[rows].sum(axis=0) / (rows.sum() or 1) for rows in counted])
        offsets = self.measured - means[index]
        return float(np.sqrt(np.mean(np.square(offsets).sum(axis=1) * self.weights**2)))

    @property
    def column_weights(self) -> Floats:
        """For each sample, the largest weight of any sample of its state."""
        owners = self.states[:, 0]
        weights = np.zeros(owners.max() + 1)
        np.maximum.at(weights, owners, self.weights)
        return weights[owners]

    def thinned(self, most: int) -> "Samples":
        """At most this many, evenly through the list."""
        return self[np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(np.int64)]

    def early(self, share: float) -> "Samples":
        """The first `share` of the samples."""
        return self[: ceil(share * len(self))]


@dataclass(frozen=True, eq=False)
class Trial:
    """What to vary in a scenario, and what to compare it with.

    A *point* has one value for each of `unknowns`.

    Attributes
    ----------
    states
        The states that are measured, and any quantities or forces.
    rates
        The rate of each of `states`, where `START` is an unknown.
    orientations
        The quaternions among the samples. The simulated ones take their signs.
    started
        Those of `states` that start at their first sample.
    steps
        How many steps a run takes, if that is known.
    """

    name: str
    scenario: Scenario
    states: tuple[str, ...]
    samples: Samples
    unknowns: tuple[Unknown, ...]
    rates: tuple[str, ...] = ()
    discs: tuple[Disc, ...] = ()
    orientations: tuple[Orientation, ...] = ()
    started: tuple[str, ...] = ()
    steps: int = 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(unknown.name for unknown in self.unknowns)

    @cached_property
    def guess(self) -> Floats:
        return np.array([unknown.guess for unknown in self.unknowns])

    @cached_property
    def spread(self) -> Floats:
        return np.array([unknown.spread for unknown in self.unknowns])

    def with_values(self, values: Mapping[str, float]) -> "Trial":
        """This trial with other parameters."""
        return replace(self, scenario=self.scenario.with_values(values))

    def freeing(self, unknowns: Sequence[Unknown]) -> "Trial":
        """This trial with more unknowns, after its own."""
        return replace(self, unknowns=(*self.unknowns, *unknowns))

    def confined(self, points: Floats) -> Floats:
        """The points, with any value that is out of its range or disc moved to the edge."""
        low, high = np.reshape([(u.low, u.high) for u in self.unknowns], (-1, 2)).T
        points = np.clip(points, low, high)
        for disc in self.discs:
            pair = [self.names.index(name) for name in disc.names]
            offsets = points[:, pair] - self.guess[pair]
            excess = 1 - disc.radius / np.maximum(np.hypot(*offsets.T), disc.radius)
            points[:, pair] -= offsets * excess[:, None]
        return points

    def at_limit(self, point: Floats) -> NDArray[np.bool_]:
        """Which unknowns are at the edge of their range or disc."""
        nudges = np.diag(1e-6 * self.spread)
        up, down = (
            np.diag(self.confined(moved) != moved) for moved in (point + nudges, point - nudges)
        )
        return np.asarray(up | down)

    def residuals(self, points: Floats, samples: Samples) -> Floats:
        """Simulated less measured, by point, sample and component; NaN where a run failed."""
        return self._compared(points, samples, derivatives=False)[:, 0]

    def linearised(self, points: Floats, samples: Samples) -> tuple[Floats, Floats]:
        """The `residuals`, and their exact derivatives with the unknown as second axis."""
        both = self._compared(points, samples, derivatives=True)
        return both[:, 0], both[:, 1:]

    def mean_square(self, points: Floats, samples: Samples) -> Floats:
        """The mean squared distance for each point; infinite where the run failed."""
        squares = np.square(self.residuals(points, samples)).sum(axis=2).mean(axis=1)
        return np.where(np.isfinite(squares), squares, np.inf)

    def _compared(self, points: Floats, samples: Samples, derivatives: bool) -> Floats:
        values = dict(zip(self.names, points.T, strict=True))
        origin = self.scenario.t_start
        # The laws do not depend on the time, so a later start is an earlier look.
        delays = values.pop(START, np.full(len(points), origin)) - origin
        moments, rows = np.unique(samples.times, return_inverse=True)
        times = moments - delays[:, None]
        scenario = replace(self.scenario, t_end=max(origin, times.max()))
        timed = derivatives and START in self.names
        sampled = readings(
            scenario,
            # A batch takes its size from its values.
            values or _unchanged(scenario),
            tuple(values) if derivatives else (),
            times,
            self.states + (self.rates if timed else ()),
        )
        for own in self.orientations:
            places = [self.states.index(key) for key in own.state_keys()]
            sampled[..., places] *= own.signs(sampled[:, :1, :, places], moments)[..., None]
        compared = sampled[:, :, rows[:, None], samples.states]
        compared[:, 0] -= samples.measured
        if timed:
            rates = sampled[:, 0, rows[:, None], samples.states + len(self.states)]
            moving = (times > origin)[:, rows, None]
            compared = np.insert(compared, 1 + self.names.index(START), -rates * moving, axis=1)
        # A run that blows up is as good as failed, and its squares would overflow.
        return np.where(np.abs(compared) < 1e50, compared, np.nan) * samples.weights[:, None]


def _unchanged(scenario: Scenario) -> dict[str, Floats]:
    name, value = next(iter((scenario.parameters or initial_values(scenario)).items()))
    return {name: np.array([value])}


@dataclass(frozen=True)
class Fit:
    """A trial and the best point found for it.

    `jumps` is added to the errors, to move samples to the other side of an event at their instant.
    """

    trial: Trial
    point: Floats
    jumps: Floats | float = 0.0

    @cached_property
    def squares(self) -> Floats:
        """The squared distance of each sample; NaN if the run fails."""
        return np.asarray(np.square(self.residuals).sum(axis=1))

    @property
    def residuals(self) -> Floats:
        """The `errors` with their weights."""
        return self.errors * self.trial.samples.weights[:, None]

    @cached_property
    def errors(self) -> Floats:
        """Simulated less measured, with no weights, by sample and component."""
        samples = self.trial.samples
        unweighted = replace(samples, weights=np.ones(len(samples)))
        return np.asarray(self.trial.residuals(self.point[None], unweighted)[0] + self.jumps)

    @property
    def rms(self) -> float:
        """The root of the mean squared distance; infinite if the run fails."""
        return float(np.nan_to_num(np.sqrt(self.squares.mean()), nan=np.inf, posinf=np.inf))

    @property
    def scenario(self) -> Scenario:
        """The scenario with the unknowns at `point`, up to the last sample."""
        scenario, values = self.trial.scenario, dict(zip(self.trial.names, self.point, strict=True))
        start = float(values.pop(START, scenario.t_start))
        end = max(start, float(self.trial.samples.times[-1]))
        solved = scenario.with_values({name: float(value) for name, value in values.items()})
        return replace(solved, t_start=start, t_end=end)
