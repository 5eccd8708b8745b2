"""Parameters that all recordings share, fitted together with each recording's own unknowns.

The loss is robust twice over. A recording counts by the logarithm of its mean square, as if each
had noise of its own size, so one that no stroke explains hardly pulls. Within a recording, samples
far off count by Cauchy's weight. A recording's own unknowns are eliminated from each step.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ...core.errors import SolverError
from ...core.motion import Floats
from ...solvers.solve import initial_values
from ...storage.tracks import Recording
from .evolution import MIN_RECORDINGS, evolved
from .intervals import JACKKNIFE_FROM, Evidence, Prior, Uncertainty, repetition, uncertainty
from .problem import Problem
from .scouting import scouted
from .search import descend
from .trial import Fit, Trial, Unknown
from .weights import bends, most_likely, unexplained

HORIZONS: tuple[float, ...] = (0.15, 0.4, 1.0, 1.0, 1.0)
"""The share of each recording that counts, round by round. Each round searches anew."""

STEPS = 12

SETTLED = 0.02
"""No further round follows one that lowered whole recordings' mean squares by a lesser share."""

ROUGH = 0.005
"""Steps that gain a lesser share are left to the evolution strategy, where that follows."""

LOST = 2.0
"""A step that raises a recording's mean square by this factor has left its minimum."""

STRETCHES, FOLDS = 24, 3
"""To predict a recording, it is cut into stretches, and every third of them is left out in turn."""

Mapper: TypeAlias = Callable[..., list[Any]]
"""Like `map`, with a list as its result."""


@dataclass(frozen=True)
class Calibration:
    """The shared parameters, their uncertainty, and the fits that gave them.

    `unexplained` is the typical error, as a share of the spread of the samples.
    """

    start: Mapping[str, float]
    values: Mapping[str, float]
    uncertainty: Uncertainty
    unexplained: float
    fits: Mapping[str, Fit]


@dataclass(frozen=True)
class _Member:
    """One recording in the joint fit."""

    trial: Trial
    point: Floats
    mean_square: float

    @classmethod
    def of(cls, fit: Fit) -> "_Member":
        """A fit with robust weights."""
        likely = most_likely(fit)
        return cls.settled(likely.trial, likely.point, steps=0)

    @classmethod
    def settled(cls, trial: Trial, point: Floats, steps: int) -> "_Member":
        points, squares = descend(trial, trial.confined(point[None]), trial.samples, steps)
        return cls(trial, points[0], float(squares[0]))

    def following(self, values: Mapping[str, float], shift: Floats) -> "_Member":
        """The member under other shared `values`, which should `shift` its point by so much."""
        trial = self.trial.with_values(values)
        moved = _Member.settled(trial, self.point + shift * trial.spread, steps=3)
        if moved.mean_square < LOST * self.mean_square or not trial.unknowns:
            return moved
        # A late hit was probably lost. The early samples lead back to it.
        points = moved.point[None]
        for share in (0.3, 0.55):
            points = descend(trial, points, trial.samples.early(share), steps=2)[0]
        return min(moved, _Member.settled(trial, points[0], 4), key=lambda own: own.mean_square)

    def evidence(
        self,
        shared: Sequence[Unknown],
        values: Floats,
        floor: float,
        starts: Sequence[Unknown] = (),
    ) -> Evidence:
        """`starts` are held at their guesses, which are off by about their spreads."""
        freed = self.trial.freeing([*shared, *starts])
        point = np.hstack([self.point, values, [start.guess for start in starts]])
        residuals, slopes = freed.linearised(point[None], freed.samples)
        scale = np.sqrt(self.mean_square + floor)
        slopes = slopes[0] * freed.spread[:, None, None] / scale
        slopes[: len(self.point)][self.trial.at_limit(self.point)] = 0
        slopes, disturbances = np.split(slopes, [len(point) - len(starts)])
        own = self.trial.unknowns
        return Evidence.of(residuals[0] / scale, slopes, own, freed.samples, disturbances)


def calibrate(
    problem: Problem,
    recordings: Sequence[Recording],
    names: Sequence[str],
    mapped: Mapper,
    progress: Callable[[str], None],
) -> Calibration:
    """Fit the parameters `names`, starting from the scenario's values."""
    shared, horizons = problem.shared(names), HORIZONS
    names = [unknown.name for unknown in shared]
    if not problem.is_billiards:
        problem, horizons = scouted(problem, recordings, names, progress), HORIZONS[-2:]
        pairs = zip(shared, problem.shared(names), strict=True)
        shared = [replace(old, spread=max(old.spread, new.spread)) for old, new in pairs]
    evolves = problem.from_first_sample and not problem.free and len(recordings) >= MIN_RECORDINGS
    fits: Sequence[Fit | None] = [None] * len(recordings)
    for number, share in enumerate(horizons, start=1):
        progress(f"Calibrating, round {number} of at most {len(horizons)}")
        found = mapped(
            lambda recording, known: problem.fit(recording, known, share, thrift=4),  # noqa: B023
            recordings,
            fits,
        )
        members = {n: _Member.of(fit) for n, fit in enumerate(found) if np.isfinite(fit.rms)}
        if not members:
            raise SolverError("no recording can be simulated to its end; try other first values.")
        values = np.array([problem.scenario.parameters[name] for name in names])
        # Steps end within a tenth of a standard error, and rounds within one.
        chance = 0.0 if problem.is_billiards else _chance([found[n] for n in members])
        enough = max(chance / 100, ROUGH * evolves)
        values, moved = _descend_jointly([*members.values()], shared, values, enough)
        problem = problem.with_values(dict(zip(names, values.tolist(), strict=True)))
        for n, member in zip(members, moved, strict=True):
            found[n] = Fit(replace(member.trial, samples=found[n].trial.samples), member.point)
        fits = found
        gain = _gain([*members.values()], moved, _floor(moved))
        if share == 1 and gain < max(SETTLED, chance):
            break
    final = {n: own for n, own in zip(members, moved, strict=True) if np.isfinite(own.mean_square)}
    moved = [*final.values()]
    # Among many recordings, their disagreement shows what the noise of their starts does.
    starts = {n: _noisy_starts(found[n]) if len(final) < JACKKNIFE_FROM else [] for n in final}
    evidence = [own.evidence(shared, values, _floor(moved), starts[n]) for n, own in final.items()]
    # Of the parameters that the user did not name, those that the laws never use go unreported.
    felt = np.sum([own.curvature for own in evidence], axis=0).any(axis=0)
    kept = np.flatnonzero(felt | np.isinf([unknown.prior for unknown in shared]))
    shared, values = [shared[n] for n in kept], values[kept]
    evidence = [own.about(kept) for own in evidence]
    if evolves:
        progress("Calibrating, without derivatives")
        near = _about(shared, values, uncertainty(evidence, shared, values))
        random = np.random.default_rng(problem.seed)
        values = evolved([member.trial for member in moved], near, random, mapped)
    return Calibration(
        start={unknown.name: unknown.guess for unknown in shared},
        values={u.name: value for u, value in zip(shared, values.tolist(), strict=True)},
        uncertainty=uncertainty(evidence, shared, values),
        unexplained=float(np.median([unexplained(found[n]) for n in final])),
        fits={recording.name: fit for recording, fit in zip(recordings, found, strict=True)},
    )


def _noisy_starts(fit: Fit) -> list[Unknown]:
    """The states that start at a first sample, with the noise of their columns as spreads."""
    trial, values = fit.trial, initial_values(fit.trial.scenario)
    noise = {key: bends(fit, trial.states.index(key)) for key in trial.started}
    return [
        Unknown(key, values[key], float(np.sqrt(np.square(own).mean())))
        for key, own in noise.items()
        if own.any()
    ]


def _about(shared: Sequence[Unknown], values: Floats, found: Uncertainty) -> list[Unknown]:
    """The parameters at `values`, with the widths of their intervals as spreads."""
    return [
        replace(unknown, guess=value, spread=min(width, unknown.spread / 10))
        for unknown, value, width in zip(shared, values, found.high - found.low, strict=True)
    ]


def predicted_errors(fits: Sequence[Fit], shared: Sequence[Unknown]) -> list[Floats]:
    """Each sample's error when its stretch of time is left out, and all is fitted again.

    `shared` are the calibrated parameters, with their values as guesses.
    """
    folds = [np.arange(len(fit.errors)) * STRETCHES // len(fit.errors) % FOLDS for fit in fits]
    whole, errors = [_Member.of(fit) for fit in fits], [fit.errors.copy() for fit in fits]
    for fold in range(FOLDS):
        members: Sequence[_Member] = [
            _Member.settled(replace(m.trial, samples=m.trial.samples[own != fold]), m.point, 6)
            for m, own in zip(whole, folds, strict=True)
        ]
        if shared:
            values = np.array([unknown.guess for unknown in shared])
            _, members = _descend_jointly(members, shared, values, ROUGH)
        for fit, member, own, found in zip(fits, members, folds, errors, strict=True):
            trial = replace(member.trial, samples=fit.trial.samples[own == fold])
            found[own == fold] = Fit(trial, member.point).errors
    return errors


def _chance(fits: Sequence[Fit]) -> float:
    """The share of the mean square that is gained by moving one standard error."""
    return 1 / sum(fit.errors.size / repetition(fit.residuals, fit.trial.samples) for fit in fits)


def _floor(members: Sequence[_Member]) -> float:
    """Added to each mean square, lest one lucky recording outweigh the rest."""
    return float(np.median([member.mean_square for member in members])) / 4 + 1e-100


def _gain(before: Sequence[_Member], after: Sequence[_Member], floor: float) -> float:
    """The mean fall in the logarithm of the mean squares.

    A change beyond the usual is a hit gained or lost, which the next search mends. A good step
    may cost one real shot in six a late hit, so such changes are cut short, lest they veto it.
    """
    squares = [[member.mean_square for member in members] for members in (before, after)]
    gains = np.subtract(*np.log(np.minimum(squares, 1e100) + floor))
    limit = np.quantile(np.abs(gains), 0.6, method="higher")
    counts = [len(member.trial.samples) for member in before]
    return float(np.average(np.clip(gains, -limit, limit), weights=counts))


def _descend_jointly(
    members: Sequence[_Member], shared: Sequence[Unknown], values: Floats, enough: float
) -> tuple[Floats, Sequence[_Member]]:
    """Levenberg-Marquardt steps in the shared parameters, which each member's own follow.

    They end at a gain of less than `enough`, if not before.
    """
    low, high, spread = np.array([(u.low, u.high, u.spread) for u in shared]).T
    count = sum(len(member.trial.samples) for member in members)
    floor, damping = _floor(members), 1e-5

    for _ in range(STEPS):
        evidence = [member.evidence(shared, values, floor) for member in members]
        prior = Prior.of(shared, evidence)
        gradient = sum((own.gradient for own in evidence), prior.gradient(values)) / count
        curvature = sum((own.curvature for own in evidence), prior.curvature) / count
        held = np.where(gradient > 0, values <= low, values >= high)
        curvature[held] = curvature[:, held] = gradient[held] = 0
        for _ in range(5):
            # The constant keeps a parameter that the data hardly feel within about its spread.
            added = damping * (np.diag(curvature) + 1000) + 1e-9
            step = -np.linalg.solve(curvature + np.diag(added), gradient)
            tried = np.clip(values + step * spread, low, high)
            named = {u.name: value for u, value in zip(shared, tried.tolist(), strict=True)}
            moved = [
                member.following(named, own.following @ ((tried - values) / spread))
                for member, own in zip(members, evidence, strict=True)
            ]
            gain = _gain(members, moved, floor) + (prior.loss(values) - prior.loss(tried)) / count
            damping *= 0.1 if gain > 0 else 20
            if gain > 0:
                values, members = tried, moved
            if gain > -1e-9:
                break
        # Gains are weighed against what the noise would give, or against a fit's own roughness.
        if gain < max(enough, min(1e-3, 0.01 / len(members))):
            break
    return values, members
