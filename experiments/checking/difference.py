"""The global error of a motion, as its difference from a second solution that errs differently."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...audit.balls import program
from ...core.motion import Checkpoint, Floats, Ints, Motion
from ...core.scenario import Scenario
from ...core.scene import thinned
from ...core.settings import Settings
from ...solvers.kernel.constants import TINY
from ...solvers.registry import EVENT, EVENT_TOLERANCES
from ...solvers.runtime.outcomes import FAILED
from ...storage.estimate import ROUNDING, TRUSTED, Estimate
from .held import held_noise
from .instability import SPARE, Instability
from .linearised import is_examined
from .pairs import EventPairs
from .sizes import SIX_DIGITS, largest, sizes_of
from .steep import delay_at

SAMPLES = 128
"""The motions are compared at so many even times, and within as many of the steps."""

FIRST_VALUES, FEWEST = 1000, 16
"""A system with more states is first compared at fewer times, which do if it has `NINE_DIGITS`."""

NINE_DIGITS = 1e-9

MAX_VALUES = 2_000_000
"""A system with very many states is compared at fewer times."""

FIRST_STEPS = 10
"""Two solutions may round alike in their first few steps, before those fall out of step."""

GOLDEN = (5**0.5 - 1) / 2
"""Multiples of this spread evenly, and keep time with no period of the motion."""


@dataclass(frozen=True)
class Solution:
    """A motion as far as it got, with the settings as used and, if it failed, the reason.

    `scenario` is given if the motion starts beside the one that it is compared with.
    """

    motion: Motion
    settings: Settings
    failure: str = ""
    scenario: Scenario | None = None


@dataclass(frozen=True, eq=False)
class Difference:
    """Compares `motion` with `second`. The error is their difference times `factor`.

    `resolved` marks states of which `second` is known to have digits. Each keeps its own size.
    `amplified` is the estimate of `second` itself, if rounding alone ends trust in it.
    `least_sizes` are those that the states had in the runs that this one goes on from.
    """

    scenario: Scenario
    start: Checkpoint | None
    motion: Motion
    second: Solution
    factor: float = 1.0
    resolved: NDArray[np.bool_] | None = None
    amplified: Estimate | None = None
    least_sizes: tuple[float, ...] = ()

    @cached_property
    def estimate(self) -> Estimate:
        times, errors, sizes = self.errors
        right = (errors <= TRUSTED * sizes).all(axis=1) | ~np.isnan(self.steep_delays)
        last = -1 if right.all() else max(int(right.argmin()) - 1, 0)
        delays = self.factor * np.abs(self.events.delays[0])
        delay = 0.0 if self.second.failure else self.factor * (self.second.motion.t - self.motion.t)
        return Estimate(times, errors, sizes, delays, float(times[last]), (), self._offsets, delay)

    @property
    def _offsets(self) -> Floats:
        """The errors at the end, signed. A state on which both agree may still have been rounded.

        That is left out if it does not flow, as a counter, or if contacts may hold it.
        """
        (_, states, _, _), errors, own = self.compared, self.errors[1][-1], self.motion.final[0]
        apart = states[-1] - own
        agreed = (apart == 0) & (errors <= 2 * np.spacing(np.abs(own)) + TINY)
        rounded = np.zeros(len(own))
        if is_examined(self.scenario):
            kind = self.scenario.bodies[0].kind
            mode = kind.modes.get(self.motion.labels[self.motion.final_modes[0]])
            flows = np.array([mode is not None and mode.flow.get(x, 0) != 0 for x in kind.states])
            start = self.motion.vectors([self.motion.t_start])[0, 0]
            moved = (states != own).any(axis=0) | (start != own)
            side = np.where(states[0] == own, start, states[0]) - own
            rounded = np.copysign((flows & moved) * np.maximum(errors, TINY), side)
        offsets = np.where(agreed, rounded, np.copysign(errors, apart))
        if self.second.failure:
            return offsets
        lost = self._instability.lost_at_the_end()
        grown = np.copysign(np.maximum(np.abs(offsets), np.abs(lost)), lost)
        return np.where(np.abs(lost) > np.abs(apart), grown, offsets)

    @property
    def parts_at_once(self) -> bool:
        """Whether the two differ by more than rounding as soon as they are compared."""
        _, _, errors, sizes = self.compared
        return not (errors[:2] <= ROUNDING * np.fmax.reduce(sizes)).all()

    @property
    def grows_too_large(self) -> bool:
        """Whether trust ends for an error that was measured, and not for one that is unknown."""
        return bool(len(self.first_beyond(TRUSTED)))

    @property
    def worst(self) -> float:
        """The largest error, as a share of its state's size."""
        _, errors, sizes = self.errors
        return float(np.fmax.reduce(errors / np.where(sizes > 0, sizes, np.inf), axis=None))

    def first_beyond(self, share: float) -> Ints:
        """The states whose error is the first to exceed this share of their size, if any."""
        beyond = self.beyond(share)
        return np.flatnonzero(beyond[beyond.any(axis=1).argmax()])

    def with_digits(self) -> NDArray[np.bool_]:
        """The states that are neither zero nor `noise`."""
        return np.asarray(~self.noise & (self.compared[3] > 0))

    def beyond_own(self, share: float) -> NDArray[np.bool_]:
        """The states that are off by this share of their own values, whatever size they take."""
        return np.asarray((self.compared[2] > share * self.peaks).any(axis=0))

    def excused(self) -> NDArray[np.bool_]:
        """The states that are trusted only because they take the size of others."""
        return self.beyond_own(SIX_DIGITS) & (self.noise | (self.compared[3] > self.peaks))

    def resolves(self) -> NDArray[np.bool_]:
        """The states that are no rounding errors, if both solutions have only those."""
        times, states, errors, sizes = self.compared
        right = ~self.beyond_own(SIX_DIGITS)
        if self.motion.layout.bodies == ("",):
            if not self.scenario.model.contacts:
                return np.asarray(self.with_digits() & (sizes == self.peaks))
            right |= self._real(times, states, errors)
        return np.asarray(right & (self.peaks > _last_bit(self.scenario, states)))

    @cached_property
    def peaks(self) -> Floats:
        return np.asarray(np.fmax.reduce(np.abs(self.compared[1]), axis=0, initial=0.0))

    @cached_property
    def events(self) -> EventPairs:
        return EventPairs(self.motion, self.second.motion)

    def doubtful_events(self) -> list[tuple[str, float]]:
        """The name and time of each event that only one motion has, while both are trusted."""
        start = self.motion.t_start
        trusted, found = abs(self.estimate.trusted_until - start), []
        for motion, delays in zip(
            (self.motion, self.second.motion), self.events.delays, strict=True
        ):
            # An event at either end of a run may belong to the time before or after it.
            log, times = motion.log, np.abs(motion.log.time)
            inside = (times > self.events.moment) & (times < trusted - self.events.moment)
            alone = np.flatnonzero(inside & (np.abs(delays) > self.events.moment))
            found += [(motion.labels[log.label[i]], float(start + log.time[i])) for i in alone]
        return sorted(found, key=lambda event: abs(event[1] - start))

    def event_at_end(self) -> str | None:
        """If only the ends differ: an event that just one of the motions has reached by then."""
        wrong = self.errors[0][self.beyond(TRUSTED).any(axis=1)]
        if len(wrong) and abs(self.motion.t - wrong[0]) <= self.events.moment:
            for motion, delays in zip(
                (self.motion, self.second.motion), self.events.delays, strict=True
            ):
                late = np.abs(motion.log.time - self.motion.duration) <= self.events.moment
                for i in np.flatnonzero(late & (np.abs(delays) > self.events.moment)):
                    return motion.labels[int(motion.log.label[i])]
        return None

    @cached_property
    def noise(self) -> NDArray[np.bool_]:
        """The states that are nothing but the rounding error of the largest."""
        times, states, errors, sizes = self.compared
        worst = np.fmax.reduce(errors, axis=0)
        noise = (worst > SIX_DIGITS * sizes) & (worst <= ROUNDING * sizes.max())
        return np.asarray(noise & ~self._real(times, states, errors) if noise.any() else noise)

    def _real(self, times: Floats, states: Floats, errors: Floats) -> NDArray[np.bool_]:
        """The states that are merely small, since both solutions agree on their first steps.

        Contacts pass on errors that both share. There the agreement must be to six digits, and
        on more than the `_last_bit` of the start.
        """
        real = np.zeros(states.shape[1], dtype=bool) if self.resolved is None else self.resolved
        late = is_late(self.motion, times) & is_late(self.second.motion, times)
        if self.second.scenario and not self.scenario.model.contacts:
            # An error that grows from the start of the second takes most of its steps at the end.
            late |= np.abs(times - times[0]) > abs(self.motion.duration) / 2
        if not late.any():
            return real
        reached, worst = (np.fmax.reduce(np.abs(x[: late.argmax() + 1])) for x in (states, errors))
        if not self.scenario.model.contacts:
            return np.asarray(real | (10 * worst < reached))
        agree = (worst < SIX_DIGITS * reached) & (reached > _last_bit(self.scenario, states))
        return np.asarray(real | agree)

    @cached_property
    def _instability(self) -> Instability:
        (times, states, _, _), second = self.compared, self.second.motion
        return Instability(self.scenario, self.start, second, times, states, self._own_sizes)

    @cached_property
    def _own_sizes(self) -> Floats:
        """Beside the size that it is given, a state that is noise would seem to be at rest."""
        _, states, _, sizes = self.compared
        with np.errstate(over="ignore"):
            return np.minimum(sizes, largest(states, self.second.motion.layout) / SIX_DIGITS)

    @cached_property
    def unseen(self) -> Floats:
        """At each time, the error that both motions may share, as a share of the sizes."""
        times, _, errors, _ = self.compared
        if self.second.failure:
            return np.zeros(len(times))
        found, sizes = self._instability.errors(), self._own_sizes
        if found.any() and self._both_only_round:
            # Growth that parts the two solutions, as in chaos, is not lost. They measure it better.
            shown = np.maximum.accumulate((errors / np.where(sizes > 0, sizes, np.inf)).max(axis=1))
            found = np.where((found < SPARE * shown) & (found < TRUSTED), 0, found)
        return found

    def is_unseen(self, share: float) -> bool:
        """Whether that error first exceeds this share, and the difference does not grow alike."""
        row, (_, _, errors, sizes) = self.beyond(share).any(axis=1).argmax(), self.compared
        grows = self._both_only_round and (errors[row] > share / SPARE**2 * sizes).any()
        return bool(self.unseen[row] > share and not (grows and (errors > share * sizes).any()))

    def beyond(self, share: float) -> NDArray[np.bool_]:
        """Where the errors exceed this share of the sizes. No delay ends trust."""
        _, errors, sizes = self.errors
        beyond = errors > share * sizes
        return beyond & np.isnan(self.steep_delays)[:, None] if share >= TRUSTED else beyond

    @cached_property
    def steep_delays(self) -> Floats:
        """At each time, the delay that explains an error beyond `TRUSTED` while trust lasts."""
        times, errors, sizes = self.errors
        delays = np.full(len(times), np.nan)
        if self.motion.samples is None and self.factor == 1:
            for row in np.flatnonzero((errors > TRUSTED * sizes).any(axis=1)):
                if self.unseen[row] <= TRUSTED:
                    delays[row] = delay_at(times[row], self.motion, self.second.motion, sizes)
                if np.isnan(delays[row]):
                    break
        return delays

    @cached_property
    def errors(self) -> tuple[Floats, Floats, Floats]:
        """The times, the errors at them, and the sizes, beside which `noise` has six digits."""
        times, states, errors, sizes = self.compared
        if (errors <= SIX_DIGITS * sizes).all() and not self.unseen.any():
            return times, errors, sizes
        floor = ROUNDING / SIX_DIGITS * sizes.max()
        # Two solutions may share the first digits of their rounding errors.
        share = TRUSTED if self._both_only_round or self.amplified else 0.1
        if (lost := (errors > share * sizes).any(axis=0) & ~self.noise).any():
            # An error that has grown beyond the state must not become the measure of itself.
            known = np.where(errors <= share * np.abs(states), states, 0)
            sizes = np.where(lost, largest(known, self.motion.layout), sizes)
            if self._both_only_round:
                errors = np.where(lost & (errors > sizes), np.fmax(errors, np.abs(states)), errors)
        if self.second.failure and (errors > TRUSTED * sizes).any():
            # The second solution has failed after the two had parted, so no digit comes back.
            own = np.vstack([self.motion.vectors(times[:-1])[:, 0], self.motion.final[0]])
            errors = np.where(np.isnan(errors), np.fmax(np.abs(own), sizes), errors)
        errors = np.maximum(errors, self.unseen[:, None] * sizes)
        sizes = np.where(self.noise, floor, sizes)
        if own_estimate := self.amplified:
            # Once the second solution is not trusted, its own error hides in the difference.
            elapsed = np.abs(times - times[0])
            rows = np.abs(own_estimate.times - times[0]).searchsorted(elapsed, "right") - 1
            late = elapsed > abs(own_estimate.trusted_until - times[0])
            errors = errors + late[:, None] * np.nan_to_num(own_estimate.errors[rows])
        if self._both_only_round:
            # Once rounding has parted them, it is chance if they come to rest in the same place.
            met = self._parted(errors > TRUSTED * sizes) & (errors <= TRUSTED * sizes)
            errors = np.where(met, sizes, errors)
        return times, errors, sizes

    def _parted(self, beyond: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Where a state has been `beyond` for longer than a spike that comes a little late."""
        spans = np.abs(np.diff(self.compared[0]))[:, None] * (beyond[1:] & beyond[:-1])
        return np.cumsum(np.insert(spans, 0, 0, axis=0), axis=0) > self.events.moment

    @property
    def _both_only_round(self) -> bool:
        """Whether the second solution is no better than the first, which `event` made exactly."""
        settings = self.second.settings
        return settings.solver == EVENT and (settings.rtol or 1) < EVENT_TOLERANCES[0]

    @cached_property
    def compared(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Times, states, errors and sizes. The last row compares the two ends."""
        width = len(self.motion.layout.keys)
        count = min(max(MAX_VALUES // width, 4), SAMPLES)
        if (few := max(FIRST_VALUES // width, FEWEST)) < count / 2 and not is_examined(
            self.scenario
        ):
            _, _, errors, sizes = found = self._at(self._elapsed(few))
            if (errors <= NINE_DIGITS * sizes).all():
                return found
        return self._at(self._elapsed(count))

    def _at(self, elapsed: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        motion, second = self.motion, self.second.motion
        times = motion.t_start + elapsed[~self.events.straddled(elapsed)]
        with np.errstate(all="ignore"):
            # One that goes on from a delayed event is compared at equal times since that event.
            ways = (motion, times), (second, times + (second.t_start - motion.t_start))
            own, other = (np.vstack([m.vectors(at)[:, 0], m.final[0]]) for m, at in ways)
            times = np.append(times, motion.t)
            if second.status == FAILED:
                other[np.abs(times - motion.t_start) > abs(second.duration)] = other[-1] = np.nan
            errors = self.factor * np.abs(own - other) + np.finfo(float).eps * np.abs(own)
            errors += TINY * (own != 0)
        sizes, zero = sizes_of(
            self.scenario, motion.layout, other, errors, lambda: self._real(times, other, errors)
        )
        if (doubtful := (errors > SIX_DIGITS * sizes).any(axis=0)).any():
            run = times[:, None], other[:, None], sizes[None], (doubtful | zero)[None]
            (noise,) = held_noise(self.scenario, {}, *run)
            sizes, zero = np.maximum(sizes, noise / SIX_DIGITS), zero | (noise > 0)
        if self.least_sizes:
            sizes = np.maximum(sizes, self.least_sizes)
        if self.resolved is not None:
            sizes[self.resolved] = np.fmax.reduce(np.abs(other), axis=0)[self.resolved]
            zero &= ~self.resolved
        errors[:, zero] = np.maximum(errors[:, zero], np.abs(own[:, zero]))
        return times, other, errors, sizes

    def _elapsed(self, count: int) -> Floats:
        """Times from the start, in order and without the end."""
        motion = self.motion
        if motion.samples is not None:
            return thinned(motion.samples[:-1], 2 * count)
        length, sense = abs(motion.duration), np.sign(motion.duration)

        def within_steps(own: Motion, most: int) -> Floats:
            edges = np.unique(np.append(np.abs(own.pieces.start), length).clip(max=length))
            return thinned(edges[:-1] + GOLDEN * np.diff(edges), most)

        within = within_steps(motion, count)
        if is_examined(self.scenario) and not self._both_only_round:
            # Only the steps of `event` follow a short phase in which a lost deviation would grow.
            within = np.append(within[::2], within_steps(self.second.motion, count // 2))
        even = (np.arange(count) + GOLDEN) * (length / count)
        return np.asarray(sense * np.unique(np.concatenate([[0.0], even, within])))


def _last_bit(scenario: Scenario, states: Floats) -> float:
    """Of the largest state at the start; of a lone body, the largest that a contact reads."""
    start, contacts = np.abs(states[0]), scenario.model.contacts
    if len(scenario.bodies) == 1:
        slips = [slip for c in contacts for friction in c.frictions for slip in friction.slip]
        read = {*program([*(x for c in contacts for x in (c.gap, c.speed)), *slips]).names}
        start = start * [state.name in read for state in scenario.bodies[0].kind.states]
    return float(np.spacing(start.max()))


def is_late(motion: Motion, times: Floats) -> NDArray[np.bool_]:
    """Which times come after its `FIRST_STEPS`, or after half of them if that is fewer."""
    starts = np.unique(np.abs(motion.pieces.start))
    end = starts[min(FIRST_STEPS, len(starts) // 2)] if len(starts) else 0.0
    return np.asarray(np.abs(times - motion.t_start) > end)
