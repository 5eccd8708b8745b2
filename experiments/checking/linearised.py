"""The flow of one small body, linearised along its motion."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...audit.balls import Ball
from ...audit.samples import Samples
from ...audit.trace import Trace, places, speeds
from ...core.model import Kind
from ...core.motion import Checkpoint, Floats, Motion
from ...core.scenario import Scenario
from ...core.settings import Settings
from ...solvers.registry import EVENT
from ...solvers.solve import solve

Mask: TypeAlias = NDArray[np.bool_]

MOST_STATES = 30
"""Beyond this, the eigenvalues cost more than a run."""

UNRESOLVED = 10
"""No step follows a mode through so many of its time constants."""

NUDGE = 1e-6
"""The step of central differences, as a share of each state's size."""

FEW_STATES = 6
"""With more, the eigenvalues along a moving solution are found at fewer times, for their cost."""


def is_examined(scenario: Scenario) -> bool:
    """Whether the flow of one small body gives the whole motion."""
    return is_small(scenario) and not scenario.model.contacts


def is_small(scenario: Scenario) -> bool:
    return len(scenario.bodies) == 1 and len(scenario.state_keys) <= MOST_STATES


@dataclass(frozen=True, eq=False)
class Linearised:
    """Along `motion`, which has `states` at `times`. `start` is where it went on from."""

    scenario: Scenario
    start: Checkpoint | None
    motion: Motion
    times: Floats
    states: Floats
    sizes: Floats

    def swings_at_the_end(self) -> bool:
        """Whether the flow there has a mode that turns by half a period within the run's length."""
        with np.errstate(all="ignore"):
            modes = np.linalg.eigvals(self._jacobians[-1])
        return bool(modes.imag.max() * abs(self.motion.duration) > np.pi)

    @property
    def _kind(self) -> Kind:
        return self.scenario.bodies[0].kind

    @cached_property
    def _scales(self) -> Floats:
        return np.where(self.sizes > 0, self.sizes, 1.0)

    @cached_property
    def _trace(self) -> Trace:
        return Trace(self.scenario, self.motion, self.start)

    @cached_property
    def _samples(self) -> Samples:
        return Samples.grid(self._trace, np.abs(self.times - self.motion.t_start))

    @cached_property
    def _in_contact(self) -> Mask:
        """The times at which a contact is closed, so that the flow is not the whole rate."""
        closed, elapsed = np.zeros(len(self.times), bool), np.abs(self.times - self.motion.t_start)
        if log := self.motion.forces:
            for pieces in log.pairs.values():
                begun = np.searchsorted(np.abs(log.start[pieces]), elapsed, "right")
                closed |= np.append(False, log.status[pieces] != 0)[begun]
        return closed

    @property
    def _flowing(self) -> Mask:
        """Where the mode gives a state a rate."""
        found = np.zeros(self.states.shape, dtype=bool)
        for _, mode, points in self._samples.by_mode():
            found[points] = [mode.flow.get(state, 0) != 0 for state in self._kind.states]
        return found

    @property
    def _pushed(self) -> Mask:
        """The states to which contacts may give a rate."""
        return np.isin(np.arange(len(self.sizes)), speeds(self._kind))

    @cached_property
    def _jacobians(self) -> Floats:
        """Axes time, rate and state, in units of the sizes and in the direction of the run."""
        count = len(self.sizes)
        shifts = NUDGE * self._scales[:, None] * np.hstack([np.eye(count), -np.eye(count)])
        rates = self._flows(np.broadcast_to(shifts[..., None], (*shifts.shape, len(self.times))))
        slopes = (rates[:, :count] - rates[:, count:]).transpose(2, 0, 1) / (2 * NUDGE)
        slopes *= self.scenario.sense / self._scales[:, None]
        return np.nan_to_num(slopes, posinf=0, neginf=0)

    def _flows(self, shifts: Floats) -> Floats:
        """The rates at shifted states. Both have the axes state, shift and time."""
        samples, kind, (count, copies, _) = self._samples, self._kind, shifts.shape
        rates = np.zeros(shifts.shape)
        for _, mode, points in samples.by_mode():
            given = {
                name: Ball(self.states[points, row] + shifts[row][:, points])
                for name, row in places(kind).items()
            }
            own = np.zeros((count, copies, len(points)))
            own[[places(kind)[state.name] for state in mode.flow]] = samples.evaluate(
                mode.flow.values(), points, given=given, plain=True, copies=(copies,)
            ).mid
            if kind.inertia and kind.inertia.implicit:
                rows, entries = speeds(kind), kind.inertia.matrix
                mass = np.zeros((copies, len(points), len(rows), len(rows)))
                mass[(..., *np.transpose(list(entries)))] = samples.evaluate(
                    entries.values(), points, given=given, plain=True, copies=(copies,)
                ).mid.transpose(1, 2, 0)
                forces = own[rows].transpose(1, 2, 0)[..., None]
                with suppress(np.linalg.LinAlgError):
                    own[rows] = np.linalg.solve(mass, forces)[..., 0].transpose(2, 0, 1)
            rates[..., points] = own
        return rates

    def _rates(self, among: Mask, steps: Floats | None = None) -> Floats:
        """The largest real part of an eigenvalue of these states' Jacobian, at each time.

        With `steps`, a growing mode counts only if the step does not resolve it.
        """
        rates, chosen = np.zeros(len(self.times)), among.any(axis=1)
        if steps is not None:
            chosen &= np.abs(self._jacobians).sum(axis=2).max(axis=1) * steps > UNRESOLVED
        if chosen.any():
            block = among[chosen, :, None] & among[chosen, None, :]
            modes = np.linalg.eigvals(self._jacobians[chosen] * block)
            counted = modes != 0  # those of the states that are left out
            if steps is not None:
                counted &= (modes.real < 0) | (np.abs(modes) * steps[chosen, None] > UNRESOLVED)
            rates[chosen] = np.where(counted, modes.real, -np.inf).max(axis=1)
        return np.nan_to_num(rates, neginf=0)

    def _leading_modes(self, among: Mask) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """At each time, the eigenvalue with the largest real part, and its left eigenvector."""
        stride = max(len(self.sizes) // FEW_STATES, 1) ** 2
        block = among[::stride, :, None] & among[::stride, None, :]
        modes, vectors = np.linalg.eig((self._jacobians[::stride] * block).transpose(0, 2, 1))
        leading = np.where(modes != 0, modes.real, -np.inf).argmax(axis=1)
        rows = np.arange(len(self.times)) // stride
        return modes[rows, leading[rows]], vectors[rows, :, leading[rows]]

    def _probe(self, state: Floats, times: Floats, rate: float | None = None) -> Motion:
        """A run over `times` from this state, in steps that resolve a mode of this rate, if any."""
        motion = self.motion
        settings = Settings(solver=EVENT, max_step=rate and 1 / rate, max_steps=10_000)
        scenario = self.scenario.with_values(dict(zip(motion.layout.keys, state, strict=True)))
        scenario = replace(scenario, t_start=float(times[0]), t_end=float(times[-1]))
        return solve(scenario, settings, start=Checkpoint(tuple(motion.modes_at(times[0])[0])))
