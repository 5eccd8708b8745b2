"""Following an orbit as a parameter changes, by pseudo-arclength (Keller, 1977).

A step is taken only if the orbit keeps its character: the same events, and as many unstable
multipliers. Otherwise it is halved. The steps so close in on each bifurcation, of whatever kind,
and a short leap then crosses it. They also shorten while a multiplier nears the unit circle, so
that none passes over a narrow window of instability.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.errors import StickslipError
from ...core.motion import Floats
from ..outputs import Output
from ..steady.branch import UNBOUNDED, distance_to_zero
from .character import (
    border_kind,
    character,
    clearances_of,
    counted_events,
    events_of,
    excesses,
    smooth_kind,
)
from .kept import Orbit
from .legs import accuracy, leg
from .loop import Guess, Loop
from .returns import Section
from .shooting import NoReturn, newton, recentred, shoot

MAX_ATTEMPTS, MAX_CRAWL = 10_000, 300
"""Of steps in all, and of very short ones in a row. Locating a bifurcation takes about 50."""

CORRECTIONS = 8
"""Newton steps from a prediction. If that is not enough, a shorter step is cheaper than more."""

LONGEST, LEAP = 0.02, 1e-5
"""The arclengths of the longest step, and of that across a bifurcation. The ranges of the parameter
and of each state count as 1."""


@dataclass
class Branch:
    """A walk along the orbits, until it leaves the parameter's range.

    Attributes
    ----------
    loop, tangent
        The present orbit, and the way on in `units`.
    heading
        For a branch that has split off, the way on in `Loop.unknowns`. Any other sets out from
        `first` towards `last`.
    doublings
        The orbits at each period doubling.
    ending
        Why the walk ended within the range, if it did.
    """

    loop: Loop
    first: float
    last: float
    outputs: Sequence[Output] = ()
    heading: Floats | None = None
    orbits: list[Orbit] = field(default_factory=list)
    doublings: list[Loop] = field(default_factory=list)
    ending: str = ""

    def __post_init__(self) -> None:
        way = self._along_parameter(self.last - self.first)
        self.tangent = self._tangent(
            self.loop, way if self.heading is None else self.heading / self.units
        )
        self.shortest = 1e-9 + 10 * accuracy(self.loop.guess.scenario)
        self._least_swing = min(10 * LEAP, np.abs(self._swing(self.loop)).max() / 2)

    @property
    def units(self) -> Floats:
        """Of the arclength. A state that is constant in time may still vary along the branch."""
        levels = np.abs(self.loop.samples[0, 0, self.loop.problem.kept])
        if self.loop.problem.marked is not None:  # but a small cycle must be seen to grow
            levels = np.minimum(levels, 4 * self.loop.scales[0])
        return np.append(np.maximum(self.loop.scales[0], levels / 4), abs(self.last - self.first))

    def _note(self, kind: str = "", loop: Loop | None = None) -> None:
        self.orbits.append(Orbit.of(loop := loop or self.loop, self.outputs, kind))
        if kind == "period-doubling":
            self.doublings.append(loop)

    def follow(self) -> None:
        """Fill in `orbits` and `ending`."""
        self._note()
        step, successes, amplitude = LONGEST, 0, self.loop.amplitude.max()
        crawled = 0
        for _ in range(MAX_ATTEMPTS):
            crawled = 0 if step > 100 * LEAP else crawled + 1
            if crawled > MAX_CRAWL:
                self.ending = "the steps along it have become too short"
                return
            if (room := self._room()) < self.shortest:
                return
            arrives, step = room <= step, min(step, room)
            ahead = self._corrected(step, self._along_parameter(1) if arrives else self.tangent)
            if ahead is not None and self._continues(ahead, step):
                heading = self._offset(ahead) if step > LEAP else self.tangent
                clear = distance_to_zero(clearances_of(self.loop), clearances_of(ahead), step)
                self._go_to(ahead, heading, noted=arrives or step > LEAP)
                successes += 1
                step = min(2 * step, self._longest()) if successes > 1 else step
                step = min(step, max(clear, LEAP))
            elif step > self.shortest:
                step, successes = step / 2, 0
            elif self._leap():
                step, successes = 10 * LEAP, 0
            else:
                return
            amplitude = max(amplitude, self.loop.amplitude.max())
            if ending := self._degeneration(amplitude):
                self.ending = ending
                return
        self.ending = f"it has not left the range after {MAX_ATTEMPTS:,} steps"

    def _degeneration(self, amplitude: float) -> str:
        """How the orbit is ceasing to be one, if it is, given its largest size so far."""
        if self._is_doubled and np.abs(self._swing(self.loop)).max() < self._least_swing:
            return "it rejoins the orbit of half its period"
        first = self.orbits[0]
        # The cycles of linear equations all lie at one value. A resonance has to show far more.
        upright = abs(self.loop.unknowns[-1] - first.value) < 10 * self.shortest * self.units[-1]
        size = np.ptp(first.extremes, axis=0).max() * (1e3 if upright else 1e6)
        if self.loop.amplitude.max() > size > 0 and abs(self.tangent[-1]) < 10 * LEAP:
            return UNBOUNDED
        if not isinstance(self.loop.problem.map, Section):
            return ""
        if self.loop.amplitude.max() < 1e-3 * amplitude:
            return "it shrinks to an equilibrium"
        endless = self.loop.period > 100 * self.orbits[0].period
        return "its period grows without bound" if endless else ""

    def _longest(self) -> float:
        """An orbit that only grows, at an all but constant parameter, may do so in larger steps."""
        grown = self.loop.amplitude.max() > 30 * np.ptp(self.orbits[0].extremes, axis=0).max() > 0
        upright = self.heading is None and abs(self.tangent[-1]) < LONGEST
        return 10 * LONGEST if grown and upright else LONGEST

    @property
    def _is_doubled(self) -> bool:
        return self.heading is not None and self.loop.problem.returns > 1

    def _swing(self, loop: Loop) -> Floats:
        """Changes its sign if a step passes through an equilibrium, or an orbit of half the period.

        Beyond either, the branch would only retrace itself half a period out of phase.
        """
        if self._is_doubled:
            first, middle = loop.motion.vectors(
                loop.motion.t_start + np.array([0, loop.period / 2])
            )
            return np.asarray((middle - first)[0, loop.problem.kept] / loop.scale)
        return np.asarray(loop.rates[0][0] * isinstance(loop.problem.map, Section))

    def _room(self) -> float:
        """The arclength along the tangent to the end of the range."""
        slope = float(self.tangent[-1] * self.units[-1])
        edge = max(self.first, self.last) if slope > 0 else min(self.first, self.last)
        return float(edge - self.loop.unknowns[-1]) / slope if slope else np.inf

    def _along_parameter(self, sign: float) -> Floats:
        return np.append(np.zeros_like(self.loop.scale), np.sign(sign))

    def _tangent(self, loop: Loop, near: Floats) -> Floats:
        """The unit vector along the branch that is nearest to `near`."""
        tangent = self._along_branch(loop, near)
        return tangent / max(float(np.linalg.norm(tangent)), 1e-300)

    def _along_branch(self, loop: Loop, offset: Floats) -> Floats:
        """The part of an offset that leads to other orbits: on the branch, or in a family."""
        matrix = loop.jacobian * self.units
        return np.asarray(offset - np.linalg.lstsq(matrix, matrix @ offset, rcond=1e-12)[0])

    def _predicted(self, step: float) -> Guess:
        return self.loop.moved(step * self.tangent * self.units)

    def _corrected(self, step: float, normal: Floats) -> Loop | None:
        with suppress(StickslipError):
            predicted = shoot(self.loop.problem, self._predicted(step))
            loop = newton(predicted, normal / self.units, CORRECTIONS, halvings=1)
            return loop if loop.closed else None
        return None

    def _offset(self, loop: Loop) -> Floats:
        return (loop.unknowns - self.loop.unknowns) / self.units

    def _continues(self, ahead: Loop, step: float) -> bool:
        """Whether an orbit is on this branch, and any bifurcation before it has been noted."""
        aside = self._offset(ahead) - step * self.tangent
        # A stuck damper has an orbit at each of many offsets, whose edge may push the branch aside.
        strayed = max(
            np.linalg.norm(aside - self._along_branch(self.loop, aside)), np.linalg.norm(aside) / 16
        )
        near = strayed < step / 4 + LEAP / 10 and self._swing(ahead) @ self._swing(self.loop) >= 0
        if not near:
            return False
        if character(ahead) != character(self.loop):
            return step <= LEAP and self._note_crossing(ahead, step)
        self._note_tip(ahead, step)
        return True

    def _note_crossing(self, ahead: Loop, step: float) -> bool:
        """Locate by interpolation where one multiplier, or pair, crosses the circle, if it does.

        Steps that closed in on a branch point would let rounding divert them to the other branch.
        """
        ends = self.loop, ahead
        counts = [character(own)[1] for own in ends]
        if events_of(ahead) != events_of(self.loop) or counts[0] == counts[1]:
            return False
        before, after = (excesses(own)[min(counts) : max(counts)] for own in ends)
        if np.ptp(before) > ahead.margin or min(abs(before[0]), abs(after[0])) < ahead.margin:
            return False
        point = self._corrected(step * before[0] / (before[0] - after[0]), self.tangent)
        if point is None or abs(excesses(point)[min(counts)]) > abs(after[0] - before[0]) / 1000:
            return False
        turns = self.tangent[-1] * self._tangent(ahead, self.tangent)[-1] < 0
        self._note(smooth_kind(point, turns), point)
        return True

    def _note_tip(self, ahead: Loop, step: float) -> None:
        """A branch that turns back and keeps its multipliers has passed the tip of a pitchfork."""
        before, after = self.tangent[-1], self._tangent(ahead, self.tangent)[-1]
        if before * after >= -(LEAP**2):
            return
        tip, place, slope = ahead, step, after
        for _ in range(CORRECTIONS):  # secants, until the parameter is off by about LEAP^2
            place *= before / (before - slope)
            if abs(slope) < LEAP or not (nearer := self._corrected(place, self.tangent)):
                break
            tip, slope = nearer, self._tangent(nearer, self.tangent)[-1]
        if (np.abs(tip.spectrum[0] - 1) < LONGEST).any():
            self._note("branch-point", tip)

    def _go_to(self, loop: Loop, heading: Floats, *, noted: bool = True) -> None:
        tangent = self._tangent(loop, heading)
        scale = loop.problem.scale.copy()
        scale[loop.problem.kept] = loop.scale
        self.loop = replace(loop, problem=replace(loop.problem, scale=scale))
        with suppress(StickslipError):
            moved = recentred(self.loop)
            if moved is not self.loop:
                moved = newton(moved, self._along_parameter(1))
                if moved.closed and character(moved) == character(loop):
                    tangent = self._move_nodes(moved, tangent)
        self.tangent = self._tangent(self.loop, tangent)
        if noted:
            self._note()

    def _move_nodes(self, moved: Loop, tangent: Floats) -> Floats:
        """Take the same orbit with other nodes, and return the way on from those.

        Where the parameter stands still, as in a conservative family, the period shows the way.
        """

        def lengthening(way: Floats) -> float:
            return float(self.loop.response(way * self.units)[1].sum()) / self.loop.period

        before, self.loop = lengthening(tangent), moved
        if abs(tangent[-1]) >= LEAP * abs(before):
            return self._along_parameter(tangent[-1])
        way = np.linalg.svd(moved.jacobian * self.units)[2][-1]
        return np.asarray(way * np.sign(lengthening(way) * before))

    def _leap(self) -> bool:
        """Name the bifurcation just ahead, and cross it; whether the branch goes on."""
        here, leap = self.loop, max(LEAP, 100 * self.shortest)
        beyond = self._beyond(leap)
        if beyond is None or events_of(beyond) != events_of(here):
            kind = self._border_kind(beyond, leap)
            # The two halves of a symmetric orbit meet a border at once, but for rounding.
            met = next((own for own in reversed(self.orbits) if own.kind), None)
            if met and met.kind == kind and beyond is not None:
                twin = abs(met.value - here.unknowns[-1]) < 10 * leap * self.units[-1]
                kind = "" if twin else kind
        else:
            behind = self._corrected(-leap, self.tangent) or here
            before, after = (self._tangent(loop, self.tangent)[-1] for loop in (behind, beyond))
            changed = character(beyond) != character(here)
            kind = smooth_kind(here, turns=before * after < 0) if changed else ""
        self._note(kind)
        if beyond is None:
            self.ending = (
                f"no orbit is found beyond the {kind}" if kind else "Newton's method loses it"
            )
            return False
        # Such a doubled orbit would lead on to ever more borders and doublings within the chaos.
        if self._is_doubled and kind in ("grazing", "sliding") and beyond.stability == "unstable":
            self.ending = f"it is unstable beyond the {kind}"
            return False
        self._go_to(beyond, self._offset(beyond))
        return True

    def _beyond(self, leap: float) -> Loop | None:
        """The orbit just across.

        Where the events change, the branch may turn by any angle. The Jacobian then jumps by a
        matrix of rank one, whose rows are normal to the border. Newton's steps keep their distance
        from the border, and so stay on its far side.
        """
        here, loop = self.loop, self._corrected(leap, self.tangent)
        if loop is not None and np.linalg.norm(self._offset(loop)) < 100 * leap:
            return loop
        for distance in (leap, leap / 100):
            with suppress(StickslipError):
                across = shoot(here.problem, self._predicted(distance))
                jump = (across.jacobian - here.jacobian) * self.units
                loop = newton(across, np.linalg.svd(jump)[2][0] / self.units)
                near = np.linalg.norm(self._offset(loop)) < 20 * np.sqrt(distance)
                if loop.closed and near and events_of(loop) != events_of(here):
                    return loop
        return None

    def _events_ahead(self, leap: float) -> Counter[str]:
        """Those of the motion from a prediction, even if it does not come back."""
        guess, problem = self._predicted(leap), self.loop.problem
        try:
            return events_of(shoot(problem, guess))
        except NoReturn:
            duration = guess.durations.sum()
            return counted_events(
                leg(guess.scenario, guess.points[0], duration, switches=True), problem
            )

    def _border_kind(self, beyond: Loop | None, leap: float) -> str:
        """Where no orbit is found across, the motion from a guess there shows what changes."""
        here = self.loop
        try:
            after = self._events_ahead(leap) if beyond is None else events_of(beyond)
        except StickslipError:
            return ""
        if after == events_of(here):
            return ""
        return border_kind(here, after, beyond)
