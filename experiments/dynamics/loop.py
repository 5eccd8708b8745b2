"""A motion once around, in segments, with its derivatives: multiple shooting.

Each segment starts at a node of its own, in the middle of a smooth stretch, and the loop is an
orbit once each ends at the next node. Without ``t`` the durations are unknown too, and each node
moves only across the flow. Most orbits need one segment. More are needed where a single one would
magnify rounding errors, as a very unstable orbit or an earthquake does.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ..resume import Point
from .legs import accuracy, joined, rate_at, sizes_of, states_along
from .returns import Section, Strobe


@dataclass(frozen=True)
class Problem:
    """Find a state that `returns` returns of `map` bring back.

    Attributes
    ----------
    kept
        The indices of the states that must come back; the others drift.
    scale
        The least size of each state, against which its failure to come back is measured.
    free
        The parameter that is unknown too, if any.
    marked
        For a cycle that is followed from its birth, which may meet its section any number of
        times: the state whose highest returns stand for it.
    """

    map: Section | Strobe
    returns: int
    autonomous: bool
    kept: Ints
    scale: Floats
    free: tuple[str, ...] = ()
    marked: int | None = None


@dataclass(frozen=True)
class Guess:
    """Nodes that may be on an orbit, and the time from each to the next.

    With a `Strobe`, only the ratios of the `durations` count, and the first node is `lag` periods
    after a return. The nodes so follow the parameters.
    """

    scenario: Scenario
    points: tuple[Point, ...]
    durations: Floats
    lag: float = 0.0


@dataclass(frozen=True)
class Loop:
    """The `segments` from a guess, with derivatives by their starts and the free parameters."""

    problem: Problem
    guess: Guess
    segments: tuple[Motion, ...]

    @property
    def period(self) -> float:
        return float(self.guess.durations.sum())

    @cached_property
    def motion(self) -> Motion:
        return joined(self.segments)

    @cached_property
    def samples(self) -> Floats:
        """The states and their derivatives along each segment in turn."""
        return np.concatenate([states_along(own, own.duration) for own in self.segments])

    @cached_property
    def amplitude(self) -> Floats:
        """How far each kept state ranges."""
        return np.asarray(np.ptp(self.samples[:, 0, self.problem.kept], axis=0))

    @cached_property
    def scale(self) -> Floats:
        """The size of each kept state."""
        least = self.problem.scale[self.problem.kept]
        return np.maximum(sizes_of(self.samples[:, 0, self.problem.kept]), least)

    @cached_property
    def scales(self) -> Floats:
        """The same at each node, but less for a state that is far smaller there than elsewhere."""
        if len(self.segments) == 1:
            return self.scale[None]
        sizes = np.abs(self.samples[:, 0, self.problem.kept])
        sizes = sizes.reshape(len(self.segments), -1, len(self.scale))
        near = np.maximum(sizes.max(axis=1), np.roll(sizes.max(axis=1), 1, axis=0))
        own = np.maximum(sizes[:, 0], near / 1000)
        return np.where(self.signed, np.minimum(own, self.scale), self.scale)

    @cached_property
    def signed(self) -> NDArray[np.bool_]:
        """The kept states that swing and never change their sign, and so may span many orders.

        One that rebounds from zero, as at a wall, does not count.
        """
        states = self.samples[:, 0, self.problem.kept]
        one_sign = (states > 0).all(axis=0) | (states < 0).all(axis=0)
        log = self.motion.log
        if len(log.time) and log.before.shape[2] == len(self.problem.scale):
            jumps = log.before[(log.before != log.after)[:, 0].any(axis=1), 0][:, self.problem.kept]
            one_sign &= (np.abs(jumps) > 1e-14 * self.scale).all(axis=0)
        return np.asarray(one_sign & (self.amplitude > self.scale / 1000))

    @cached_property
    def gaps(self) -> Floats:
        """By how much each segment misses the next node, in each state."""
        nodes = np.roll([point.state for point in self.guess.points], -1, axis=0)
        return np.asarray([own.final[0] for own in self.segments] - nodes)

    @cached_property
    def residual(self) -> Floats:
        """The `gaps` in the kept states, as shares of their sizes."""
        return np.asarray(self.gaps[:, self.problem.kept] / np.roll(self.scales, -1, axis=0))

    @property
    def miss(self) -> float:
        return float(np.abs(self.residual).max())

    @cached_property
    def factors(self) -> Floats:
        """The derivative of each segment's end by its start, in scaled states."""
        kept = self.problem.kept
        plain = np.array([own.final[1 + kept][:, kept].T for own in self.segments])
        return np.asarray(
            plain * self.scales[:, None] / np.roll(self.scales, -1, axis=0)[..., None]
        )

    @property
    def monodromy(self) -> Floats:
        """In scaled states."""
        return reduce(lambda product, factor: factor @ product, self.factors)

    @cached_property
    def rates(self) -> tuple[Floats, Floats]:
        """Of the scaled states, at the start and at the end of each segment."""
        kept = self.problem.kept
        first = np.array([rate_at(own, 0)[kept] for own in self.segments])
        last = np.array([rate_at(own, own.duration)[kept] for own in self.segments])
        return first / self.scales, last / np.roll(self.scales, -1, axis=0)

    @cached_property
    def spectrum(self) -> tuple[NDArray[np.complex128], float | None]:
        """The multipliers that decide stability; and the trivial one along the flow, if any."""
        rates = self.rates[0]
        speeds = np.linalg.norm(rates, axis=1)
        if not self.problem.autonomous or speeds @ self.guess.durations < 1e-6:
            return _of_product(self.factors), None
        # In bases that start along the flow, the factors are block triangular.
        bases = np.linalg.qr(rates[..., None], mode="complete")[0]
        factors = np.roll(bases, -1, axis=0).mT @ self.factors @ bases
        return _of_product(factors[:, 1:, 1:]), float(factors[:, 0, 0].prod())

    @property
    def margin(self) -> float:
        """A multiplier this near the unit circle cannot be told from one on it."""
        return 1e-9 + 100 * accuracy(self.guess.scenario)

    @property
    def stability(self) -> str:
        """``stable``, ``unstable``, or ``neutral`` where the multipliers cannot tell."""
        multipliers = self.spectrum[0]
        if (np.abs(multipliers) < 1 - self.margin).all():
            return "stable"
        return "unstable" if (np.abs(multipliers) > 1 + self.margin).any() else "neutral"

    @property
    def tolerance(self) -> float:
        """Of the `miss` of an orbit."""
        return 1e-9 + 1000 * accuracy(self.guess.scenario)

    @property
    def closed(self) -> bool:
        """Whether this is an orbit: it ends as it began, and is no equilibrium on a section."""
        if self.miss > self.tolerance:
            return False
        modes = np.array([own.modes_at(own.span) for own in self.segments])
        joins = (modes[:, 1] == np.roll(modes[:, 0], -1, axis=0)).all()
        shrunk = (self.amplitude <= 1000 * self.tolerance * self.scale).all()
        returned = self.problem.marked is not None or len(self.return_times) == self.problem.returns
        return bool(joins) and returned and not (isinstance(self.problem.map, Section) and shrunk)

    @cached_property
    def return_times(self) -> Floats:
        """When the loop returns, from its start."""
        chosen, count = self.problem.map, self.problem.returns
        if isinstance(chosen, Section):
            return chosen.times(self.motion)
        return (np.arange(1, count + 1) - self.guess.lag % 1) * self.period / count * chosen.edge

    @property
    def return_states(self) -> Floats:
        """The state at each return."""
        return self.motion.vectors(self.motion.t_start + self.return_times)[:, 0]

    @property
    def unknowns(self) -> Floats:
        """The kept states at the first node, and the free parameters, from which all follows."""
        values = [self.guess.scenario.parameters[name] for name in self.problem.free]
        return np.append(self.guess.points[0].state[self.problem.kept], values)

    @cached_property
    def _system(self) -> tuple[Floats, Floats, Floats]:
        """The residual and the phase conditions, with their derivatives by the `unknowns`, and by
        the other nodes and the durations."""
        (count, size), problem = self.scales.shape, self.problem
        (first, last), ahead = self.rates, np.roll(self.scales, -1, axis=0)
        by_nodes, by_durations = (
            np.zeros((count, size, count, size)),
            np.zeros((count, size, count)),
        )
        phases = np.zeros((count, count, size))
        for i in range(count):
            by_nodes[i, :, i] += self.factors[i]
            by_nodes[i, :, (i + 1) % count] -= np.eye(size)
            by_durations[i, :, i] = last[i] / (np.linalg.norm(last[i]) or 1)
            phases[i, i] = first[i] / (np.linalg.norm(first[i]) or 1)
        start = 1 + len(problem.scale)
        by_free = np.array([own.final[start:, problem.kept].T for own in self.segments])
        by_free = by_free / ahead[..., None]
        if isinstance(problem.map, Strobe):  # a longer period starts and ends each segment later
            shares = np.cumsum([0, *self.guess.durations]) / self.period
            clock = self.guess.lag + problem.returns * shares[:, None]
            later = last * clock[1:] - np.einsum("ijk,ik->ij", self.factors, first) * clock[:-1]
            by_free += later[..., None] * problem.map.gradient(self.guess.scenario, problem.free)
            by_durations, phases = by_durations[..., :0], phases[:0]
        matrix = np.concatenate([by_nodes.reshape(count, size, -1), by_durations, by_free], axis=2)
        matrix = np.pad(matrix.reshape(count * size, -1), ((0, len(phases)), (0, 0)))
        matrix[count * size :, : count * size] = phases.reshape(-1, count * size)
        edge = count * size + len(phases)
        outer = np.hstack([matrix[:, :size] / self.scales[0], matrix[:, edge:]])
        return np.pad(self.residual.ravel(), (0, len(phases))), outer, matrix[:, size:edge]

    @cached_property
    def condensed(self) -> tuple[Floats, Floats]:
        """The scaled residual and its derivative by the `unknowns`, with all else eliminated.

        The elimination is orthogonal, so no multiplier magnifies its errors (Wright, 1992).
        """
        residual, outer, inner = self._system
        count, size = self.scales.shape
        rest = np.linalg.qr(inner, mode="complete")[0][:, inner.shape[1] :]
        # Of all bases of the rest, take one that changes smoothly from loop to loop.
        plain = np.eye(len(residual), size, k=-(count - 1) * size)
        if len(residual) > count * size:
            along = outer[count * size, :size] * self.scales[0]
            plain -= np.outer(plain @ along, along)
            plain[count * size] = along
        left, _, right = np.linalg.svd(rest.T @ plain)
        basis = rest @ left @ right
        return basis.T @ residual, basis.T @ outer

    @property
    def jacobian(self) -> Floats:
        return self.condensed[1]

    def response(self, change: Floats, share: float = 0.0) -> tuple[Floats, Floats]:
        """How the other nodes and the durations follow a `change` of the `unknowns`, so as to
        remove that `share` of the residual."""
        residual, outer, inner = self._system
        steps = np.linalg.lstsq(inner, -share * residual - outer @ change)[0]
        nodes, durations = np.split(steps, [self.scales[1:].size])
        speeds = np.linalg.norm(self.rates[1], axis=1)
        durations = durations / np.where(speeds > 0, speeds, 1) if len(durations) else 0 * speeds
        return nodes.reshape(self.scales[1:].shape) * self.scales[1:], durations

    def moved(self, change: Floats, share: float = 0.0) -> Guess:
        """The guess whose `unknowns` differ by `change`."""
        guess, kept = self.guess, self.problem.kept
        nodes, durations = self.response(change, share)
        states = np.array([point.state for point in guess.points])
        states[:, kept] += [change[: len(kept)], *nodes]
        values = (self.unknowns + change)[len(kept) :].tolist()
        changed = dict(zip(self.problem.free, values, strict=True))
        return Guess(
            guess.scenario.with_values(changed) if changed else guess.scenario,
            tuple(replace(p, state=own) for p, own in zip(guess.points, states, strict=True)),
            guess.durations + durations,
            guess.lag,
        )


def _of_product(factors: Floats) -> NDArray[np.complex128]:
    """The eigenvalues of the product of m factors, in which the large would drown the small.

    Their m-th roots are the eigenvalues of the cyclic matrix that has the factors as its blocks.
    """
    count, size = factors.shape[:2]
    if count == 1 or not size:
        return np.linalg.eigvals(factors[0]).astype(complex)
    cyclic = np.zeros((count, size, count, size))
    cyclic[np.roll(np.arange(count), -1), :, np.arange(count)] = factors
    powers = np.linalg.eigvals(cyclic.reshape(count * size, -1)).astype(complex) ** count
    values = np.empty(size, dtype=complex)
    for index in range(size):
        values[index] = powers[np.abs(powers).argmax()]
        powers = powers[np.argsort(np.abs(powers - values[index]))[count:]]
    return np.where(np.abs(values.imag) < 1e-7 * np.abs(values), values.real, values)
