"""Errors that grow in no solution, since each has lost the deviation that should grow.

A motion that comes closer to a stable solution, at rest or moving, than doubles can tell stays on
it when it turns unstable. So does an implicit method, whose long steps damp an instability. Both
solutions then agree, and are wrong. Here the eigenvalues of the flow's Jacobian give the growth
that they leave out, and a short run from a perturbed state confirms it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sympy import sympify

from ...core.errors import ScenarioError, SolverError
from ...core.model import TIME, Expr, Kind
from ...core.motion import Floats, Ints
from ...solvers.kernel.constants import TINY
from ...storage.estimate import ROUNDING, TRUSTED
from .linearised import NUDGE, Linearised, Mask, is_examined, is_small
from .regrowth import LEGS, Regrowth
from .sizes import SIX_DIGITS

UNDERFLOW = TINY / ROUNDING
"""Below this, `event` no longer holds a state to its own size."""


PROBES = 3
"""After so many suspicions that prove false, the eigenvalues are taken to say nothing."""

SPARE = 100
"""A probe confirms the growth that eigenvalues promise only to within this factor."""


_TO_SIX_DIGITS = float(np.log(SIX_DIGITS / ROUNDING))
_LAST_BIT = float(np.finfo(float).eps)


class Suspicion(NamedTuple):
    """Rates of growth, and the logarithm of the growth that only reaches rounding error."""

    rates: Floats
    depth: float
    still: Mask


@dataclass(frozen=True, eq=False)
class Instability(Linearised):
    """The growth that a motion lacks, where it has lost a deviation."""

    def errors(self) -> Floats:
        """At each time, the error that the motion does not show, as a share of the sizes."""
        found = np.zeros(len(self.times))
        if not is_small(self.scenario) or self.motion.samples is not None or len(found) < 2:
            return found
        change = self._change
        with np.errstate(all="ignore"):
            in_contact = self._regrown_in_contact(change <= ROUNDING * self.sizes)
            if self._in_contact.all():
                return np.minimum(np.maximum.accumulate(in_contact), 1)
            exact, quiet, below = self._resting
            stuck = quiet & (np.abs(self.states) > ROUNDING * self.sizes)
            if below.any() or (stuck.any() and not _is_linear(self._kind)):
                found = self._passed_on(below, stuck & self._flowing)
            for rates, depth, still in self._suspected:
                growth = self._confirmed(rates, depth, still) - depth
                found = np.maximum(found, ROUNDING * np.exp(growth) * (growth > 0))
            found = np.maximum(found, self._regrown(~exact, ~exact & (change > 0)))
        return np.minimum(np.maximum.accumulate(np.maximum(found, in_contact)), 1)

    def lost_at_the_end(self) -> Floats:
        """What the last bits of resting states have grown into, signed so that it grows on.

        It may be too small for `errors`, and yet decide a run that goes on from here. Of the two
        sides it takes that from which the motion has come.
        """
        lost = np.zeros(len(self.sizes))
        if not is_examined(self.scenario) or self.motion.samples is not None or len(self.times) < 2:
            return lost
        with np.errstate(all="ignore"):
            _, quiet, below = self._resting
            for rates, depth, still in self._suspected:
                if (growth := self._growth(rates, still)[1][-1]) > 0:
                    bits = TINY * below[-1] if depth else _LAST_BIT * np.abs(self.states[-1])
                    grown = bits * quiet[-1] * np.exp(min(growth, depth + _TO_SIX_DIGITS))
                    lost = np.maximum(lost, grown)
            if not lost.any():
                return lost
            modes, vectors = np.linalg.eig((self._jacobians[-1] * np.outer(lost > 0, lost > 0)).T)
        left = vectors[:, np.where(modes != 0, modes.real, -np.inf).argmax()].real * (lost > 0)
        side = np.copysign(1, left @ ((self.states[0] - self.states[-1]) / self._scales))
        return np.asarray(lost * np.sign(side * left))

    @cached_property
    def _change(self) -> Floats:
        change = np.abs(np.diff(self.states, axis=0))
        return np.vstack([change[:1], change])

    @cached_property
    def _resting(self) -> tuple[Mask, Mask, Mask]:
        """Where states are exact; where others are quiet; and where those have underflowed."""
        exact = self._exact(self._change == 0) | self._in_contact[:, None]
        quiet = (self._change <= ROUNDING * self.sizes) & ~exact
        return exact, quiet, quiet & (np.abs(self.states) < UNDERFLOW)

    @cached_property
    def _suspected(self) -> list[Suspicion]:
        return [*self._suspicions(*self._resting)]

    def _regrown_in_contact(self, quiet: Mask) -> Floats:
        """The error that grows from states that have faded to rest, if a contact is closed then.

        One that comes to rest just as a contact changes is held by it, and has lost nothing.
        """
        found, log = np.zeros(len(self.times)), self.motion.forces
        if not (log and self._in_contact.any() and (quiet[1:] & quiet[:-1]).any()):
            return found
        changes = [own[np.diff(log.status[own], prepend=0) != 0] for own in log.pairs.values()]
        instants = np.sort(np.abs(log.start[np.concatenate(changes)]))
        phases = instants.searchsorted(np.abs(self.times - self.motion.t_start), "right")
        moved, rows = _latest(~quiet), np.arange(len(found))[:, None]
        faded = (moved > 0) & (rows > moved + 1)
        faded &= phases.take(moved - 1, mode="clip") == phases.take(moved + 1, mode="clip")
        values = np.abs(self.states)
        lost = faded & ((values > ROUNDING * self.sizes) | (values < UNDERFLOW))
        # A state that so far has been only the rounding of the forces has no deviation to lose.
        lost &= np.maximum.accumulate(values) > 10 * SIX_DIGITS * self.sizes
        lost &= self._in_contact[:, None]
        if not (
            lost.any()
            and (lost := lost & (self._flowing | self._pushed) & ~self._exact(quiet)).any()
        ):
            return found
        seeds = np.logical_or.accumulate(lost) * (_LAST_BIT * values / self._scales + UNDERFLOW)
        times, end = self.times, self.scenario.t_end
        if self.motion.status == "at_rest" and end is not None and np.isfinite(end):
            # It claims to stay so, and its last state answers for the rest of the time.
            times = np.append(times, np.linspace(times[-1], end, LEGS + 1)[1:])
        own = np.arange(len(times)).clip(max=len(found) - 1)
        errors = Regrowth(times, self.states[own], self._scales, self._probe).errors(seeds[own])
        np.maximum.at(found, own, errors)
        return found

    def _regrown(self, among: Mask, moving: Mask) -> Floats:
        """The error that the last bits of `moving` states grow into, by the Jacobian of `among`."""
        found = np.zeros(len(self.times))
        if not (moving.any() and self._may_lose_a_deviation(among)):
            return found
        modes, left = self._leading_modes(among)
        rates = np.where(self._in_contact, 0, modes.real)
        # A rate that only one end of an interval has, as in a quick jump, does not last through it.
        lasting = 2 * np.minimum(rates[1:], rates[:-1]).clip(min=0)
        gains = np.abs(np.diff(self.times)) * np.minimum((rates[1:] + rates[:-1]) / 2, lasting)
        total = np.cumsum(np.append(0, gains.clip(-1 / ROUNDING, 1 / ROUNDING)))
        # The left eigenvector says how much of each state's rounding error goes into the mode.
        bits = _LAST_BIT * (np.abs(left * self.states) * moving / self._scales).max(axis=1)
        seeds, first = np.log(bits) - total, 0
        for _ in range(PROBES):
            seeds[:first] = -np.inf
            errors = np.exp(total + np.maximum.accumulate(seeds))
            if not (large := errors > SIX_DIGITS).any():
                if len(self.sizes) == 1 and not first:
                    # The eigenvalue of a lone state is its growth, so no probe is needed.
                    return np.where(errors > ROUNDING, errors, 0)
                break
            end = int(large.argmax())
            begin, first = int(seeds[:end].argmax()), end
            rate = (total[end] - total[begin]) / abs(self.times[end] - self.times[begin])
            if self._amplifies(begin, end, left[begin], rate):
                first += int(np.append(gains[end:] <= 0, True).argmax()) + 1
                found[begin:first] = np.maximum(found, errors)[begin:first]
        return found

    def _may_lose_a_deviation(self, among: Mask) -> bool:
        """Whether the flow contracts by many digits, and changes so that it could expand again.

        States that are equal or opposite throughout have no deviation to lose.
        """
        if _keeps_volume(self._kind) or _is_linear(self._kind):
            return False
        divergence = (np.diagonal(self._jacobians, axis1=1, axis2=2) * among).sum(axis=1)
        volume = np.cumsum(np.abs(np.diff(self.times)) * (divergence[1:] + divergence[:-1]) / 2)
        if not (np.maximum.accumulate(volume.clip(min=0)) - volume).max() > _TO_SIX_DIGITS:
            return False
        histories = [own.tobytes() for own in np.abs(self.states.T[among.any(axis=0)])]
        return len(set(histories)) == len(histories)

    def _amplifies(self, begin: int, end: int, left: NDArray[np.complex128], rate: float) -> bool:
        """Whether runs from just beside the motion part as a last bit that grows to 1e-6 would.

        They get a hundredth of that growth to spare. Over a whole swing or orbit, the eigenvalues
        of a motion promise far more growth than there is.
        """
        times = self.times[begin : end + 1]
        shift = ROUNDING * np.abs(self.states[begin]) * np.sign(left.real)
        least = ROUNDING * SIX_DIGITS / _LAST_BIT / SPARE
        # In a steep change, to be this little early or late is no departure.
        delay = np.sqrt(ROUNDING * SIX_DIGITS) * abs(self.motion.duration)
        apart = least * self._scales + delay * np.abs(self._samples.rates.T[begin : end + 1])
        other = self.states[begin : end + 1]
        for side in (1, -1):
            try:
                probe = self._probe(self.states[begin] + side * shift, times, rate)
            except ScenarioError:
                return False
            except SolverError as error:
                probe = error.run
            reached = np.abs(times - times[0]) < abs(probe.duration)
            own = np.where(reached[:, None], probe.vectors(times)[:, 0], np.nan)
            own[-1] = probe.final[0]
            if probe.status != "finished":
                other = np.vstack([other[:-1], self.motion.vectors([probe.t])[:, 0]])
            if not (np.abs(own - other) > apart).any():
                return False
            other = own  # so that an error of the motion itself confirms nothing
        return True

    def _exact(self, constant: Mask) -> Mask:
        """Where a state still has the value that the start or a jump gave it."""
        motion, exact = self.motion, np.logical_and.accumulate(constant)
        if not (len(motion.log.time) and (constant & ~exact).any()):
            return np.asarray(exact)
        events, sense = motion.t_start + motion.log.time, self.scenario.sense
        after, before = (
            motion.vectors(times)[:, 0] for times in (events, np.nextafter(events, -sense * np.inf))
        )
        jumps = _latest(np.abs(after - before) > SIX_DIGITS * np.abs(before))
        jumps = np.vstack([np.full(len(self.sizes), -1), jumps])
        latest = jumps[np.searchsorted(sense * events, sense * self.times, "right")]
        return np.asarray(
            exact | (latest >= 0) & (self.states == np.take_along_axis(after, latest, 0))
        )

    def _passed_on(self, below: Mask, stuck: Mask) -> Floats:
        """The error of states whose rates read a deviation that another state has lost.

        One that is `below` may be any smaller. Another that is `stuck` may be off by its last bit,
        which counts where a rate answers that out of all proportion, as a logarithm or a threshold
        does. If its own rate does so, a switch holds it there exactly.
        """
        each = np.eye(len(self.sizes))[..., None]
        plain = self._flows(np.zeros((len(each), 1, len(self.times))))

        def changes(shifts: Floats) -> Floats:
            """With the axes rate, shifted state and time."""
            return np.nan_to_num(np.abs(self._flows(shifts.T[:, None] * each) - plain))

        errors = np.zeros((len(each), len(each), len(self.times)))
        if below.any():
            errors += changes((ROUNDING - 1) * self.states * below)
        if stuck.any():
            small, large = (
                np.maximum(changes(stuck * shifts), changes(stuck * -shifts))
                for shifts in (np.spacing(self.states), NUDGE * self.states)
            )
            held = ((small > TRUSTED * large) * each).any(axis=0)
            errors += np.where((small > SIX_DIGITS * large) & ~held, small, 0)
        shares = (errors.sum(axis=1) / self._scales[:, None]).max(axis=0)
        return np.cumsum(np.abs(np.diff(self.times, prepend=self.times[0])) * shares)

    def _suspicions(self, exact: Mask, quiet: Mask, below: Mask) -> Iterator[Suspicion]:
        small = np.abs(self.states) <= ROUNDING * self.sizes
        faded = _latest(below) > _latest(~small | exact) if below.any() else below
        if faded.any():
            # The rest of its way back from the underflow may lie between two samples.
            yield Suspicion(self._rates(faded), -np.log(UNDERFLOW) / 2, self._still(faded))
        # A small state keeps its digits, so an instability among those alone shows by itself.
        if (stuck := (quiet & ~small).any(axis=1, keepdims=True)).any():
            shown = self._rates(quiet & stuck & small) * ~self._coupled(quiet & ~small, small)
            yield Suspicion(_beyond(self._rates(quiet & stuck), shown), 0, self._still(quiet))
        if self.motion.counts.get("jacobians"):
            steps = self._trace.length[self._samples.piece]
            rates = _beyond(self._rates(~exact, steps), self._rates(faded))
            yield Suspicion(rates, 0, self._still(~exact))

    def _still(self, among: Mask) -> Mask:
        """The times at which these are just one state, whose rate is exactly zero.

        Nothing then disturbs it, so its deviation must first regain all that it has lost.
        """
        if (alone := among.sum(axis=1) == 1).any():
            rates = self._flows(np.zeros((len(self.sizes), 1, len(self.times))))[:, 0].T
            alone &= ~(among & (rates != 0)).any(axis=1)
        return np.asarray(alone)

    def _coupled(self, large: Mask, small: Mask) -> Mask:
        """At each time, whether small states act on large ones whose last bits cost them digits."""
        pairs = small[:, :, None] & large[:, None, :]
        gathered = np.abs(self._jacobians) * _LAST_BIT * abs(self.motion.duration)
        spoils = gathered > SIX_DIGITS * (np.abs(self.states) / self._scales)[:, :, None]
        acts = self._jacobians.transpose(0, 2, 1) != 0
        return np.asarray((pairs & spoils).any(axis=(1, 2)) & (pairs & acts).any(axis=(1, 2)))

    def _confirmed(self, rates: Floats, depth: float, still: Mask) -> Floats:
        """The logarithm of the growth up to each time, since the time from which it is largest."""
        rates = np.where(self._in_contact, -1 / UNDERFLOW**0.5, rates)  # a contact ends the growth
        for _ in range(PROBES):
            total, growth = self._growth(rates, still)
            if not (large := growth > depth + _TO_SIX_DIGITS).any():
                break
            end = int(large.argmax()) + 1
            begin = int(total[:end].argmin())
            if self._departs(peak := begin + int(rates[begin:end].argmax()), rates[peak]):
                return np.asarray(growth)
            rates = np.where(np.arange(len(rates)) < end, 0, rates)
        return np.zeros(len(rates))

    def _growth(self, rates: Floats, still: Mask) -> tuple[Floats, Floats]:
        """The logarithm of the growth at these rates: since the start, and since a disturbance."""
        spans, undisturbed = np.abs(np.diff(self.times)), still[1:] & still[:-1]
        # Decay beyond this undoes any growth, and would only cost the sum its digits.
        gains = (spans * (rates[1:] + rates[:-1]) / 2).clip(np.log(TINY), -np.log(TINY))
        most = (spans * np.maximum(rates[1:], rates[:-1])).clip(min=-1 / ROUNDING)
        total = np.cumsum(np.append(0, np.where(undisturbed, most, gains)))
        disturbed = np.where(np.append(False, undisturbed), np.inf, total)
        return total, total - np.minimum.accumulate(disturbed)

    def _departs(self, sample: int, rate: float) -> bool:
        """Whether a run in short steps, from beside the motion, leaves it at about this rate.

        Eigenvalues mislead where the Jacobian changes quickly, as for Kapitza's pendulum.
        """
        motion, sense = self.motion, self.scenario.sense
        span = min(_TO_SIX_DIGITS / rate, abs(motion.duration))
        elapsed = min(abs(self.times[sample] - motion.t_start), abs(motion.duration) - span)
        times = motion.t_start + sense * np.linspace(elapsed, elapsed + span, 8)
        modes, vectors = np.linalg.eig(self._jacobians[sample])
        own, leading = motion.vectors(times)[:, 0], modes.real.argmax()
        moved = own[0] + NUDGE**1.5 * self._scales * vectors[:, leading].real
        try:
            probe = self._probe(moved, times, abs(modes[leading]))
        except (ScenarioError, SolverError):
            return True
        apart = np.abs(probe.vectors(times)[:, 0] - own) / self._scales
        return bool(apart.max() > NUDGE)


@lru_cache(maxsize=256)
def _keeps_volume(kind: Kind) -> bool:
    """Whether no state's rate reads that state, so that the flow has no divergence."""
    flows = (flow for mode in kind.modes.values() for flow in mode.flow.items())
    return not any(state in sympify(rate).free_symbols for state, rate in flows)


@lru_cache(maxsize=256)
def _is_linear(kind: Kind) -> bool:
    """Whether there is one flow, whose Jacobian reads neither the time nor a state."""
    if len(kind.modes) > 1 or kind.memory or (kind.inertia and kind.inertia.implicit):
        return False
    (mode,), states = kind.modes.values(), set(kind.states)

    def is_linear(rate: Expr) -> bool:
        rest = rate.as_independent(*states, TIME, as_Add=False)[1]
        if rest.is_Add:
            return all(map(is_linear, rest.args))
        return rest in states or states.isdisjoint(rest.free_symbols)

    return all(is_linear(sympify(rate)) for rate in mode.flow.values())


def _beyond(rates: Floats, shown: Floats) -> Floats:
    """Without the growth that is accounted for already."""
    return np.where((rates > 0) & (rates < 2 * shown), 0, rates)


def _latest(mask: Mask) -> Ints:
    """For each row and column, the last row so far that is true, or -1."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask))[:, None], -1))
