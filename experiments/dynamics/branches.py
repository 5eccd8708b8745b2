"""Which branches of orbits a bifurcation diagram follows, and where each comes from."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile

import numpy as np

from ...core.errors import SolverError, StickslipError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ..outputs import Output
from ..steady.balance import Balances
from ..steady.branch import Station, follow
from .axes import Axis
from .continuation import LEAP, Branch
from .cycle import orbit_warnings
from .frames import peaking_states
from .kept import Orbit
from .loop import Loop
from .returns import Section, Strobe, autonomous
from .search import find_orbit
from .shooting import shoot
from .splits import cycle_at, doubled


def steady_branch(scenario: Scenario, axis: Axis) -> tuple[list[Station], int]:
    """The steady states if they have a Hopf point, and a state that swings in its cycle."""
    with suppress(StickslipError):
        moving = autonomous(scenario)
        stations, _ = follow(Balances(moving, [axis.name]), axis.values)
        candidates = [moving.state_keys.index(name) for name in peaking_states(moving)]
        for hopf in (station for station in stations if station.kind == "hopf"):
            for state in candidates:
                if hopf.spectrum.shapes[hopf.critical, state]:
                    return stations, state
    return [], 0


@dataclass
class Branches:
    """The branches followed so far, and the origin of each.

    An origin is ``start`` or ``end`` for the orbit at that end of the range, ``doubling``, or for a
    Hopf point its onset: ``gentle`` or ``jump``.
    """

    scenario: Scenario
    map: Section | Strobe
    axis: Axis
    outputs: Sequence[Output]
    followed: list[Branch] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)

    def from_ends(self, returns: int, drifting: Sequence[str] | None) -> None:
        """From the first value; and if that branch ends early, as at a resonance, from the last.

        Raises
        ------
        SolverError
            If there is no orbit at the first value.
        """

        def orbit_at(value: float) -> Loop:
            scenario = self.scenario.with_values({self.axis.name: value})
            loop, _ = find_orbit(scenario, self.map, returns, drifting)
            return shoot(replace(loop.problem, free=(self.axis.name,)), loop.guess)

        first, last = self.axis.values[[0, -1]].tolist()
        if self._follow("start", Branch(orbit_at(first), first, last, self.outputs)).ending:
            with suppress(SolverError):
                self._follow("end", Branch(orbit_at(last), last, first, self.outputs))

    def from_hopf_points(self, stations: Sequence[Station], marked: int) -> None:
        assert isinstance(self.map, Section)
        for place, hopf in enumerate(stations):
            if hopf.kind != "hopf":
                continue
            period = 2 * np.pi / hopf.spectrum.values[hopf.critical].imag
            if branch := self._reaching(hopf.value, period):
                branch.orbits.append(_at_hopf(branch.orbits[-1], hopf, period))
            elif found := cycle_at(self.scenario, self.map, hopf, self.axis.name, marked):
                branch = self._split("jump", *found)
                self.origins[-1] = _onset(branch, hopf, stations[max(place - 1, 0) : place + 2])
                branch.orbits.insert(0, _at_hopf(branch.orbits[0], hopf, period))

    def from_doublings(self, most_returns: int) -> None:
        for parent in self.followed:  # which grows meanwhile
            for loop in parent.doublings:
                new = not self._reaching(loop.unknowns[-1], 2 * loop.period)
                if new and loop.problem.returns < most_returns and (found := doubled(loop)):
                    self._split("doubling", *found)

    def warnings(self) -> Iterator[str]:
        """Of one checked orbit between each two bifurcations. At those, events are in doubt.

        Those of the outputs are of every orbit.
        """
        for branch in self.followed:
            yield from dict.fromkeys(own.warning for own in branch.orbits if own.warning)
            for special, stretch in groupby(branch.orbits, lambda own: bool(own.kind)):
                if not special:
                    orbits = list(stretch)
                    yield orbit_warnings(orbits[len(orbits) // 2].guess)

    def _split(self, origin: str, loop: Loop, heading: Floats) -> Branch:
        first, last = self.axis.values[[0, -1]]
        return self._follow(origin, Branch(loop, first, last, self.outputs, heading))

    def _follow(self, origin: str, branch: Branch) -> Branch:
        branch.follow()
        self.followed.append(branch)
        self.origins.append(origin)
        return branch

    def _reaching(self, value: float, period: float) -> Branch | None:
        """A branch that has ended at such an orbit, so that one from there would retrace it."""
        near = np.sqrt(LEAP) * np.array([np.ptp(self.axis.values), period])
        for branch in self.followed:
            end = branch.orbits[-1]
            fades = branch.ending and end.kind not in ("grazing", "sliding")
            if fades and (np.abs([end.value - value, end.period - period]) < near).all():
                return branch
        return None


def _at_hopf(beside: Orbit, hopf: Station, period: float) -> Orbit:
    """The cycle of no size at a Hopf point."""
    states, unknown = hopf.state.states, np.full_like(beside.outputs, np.nan)
    point = replace(beside, kind="hopf", value=hopf.value, period=period, largest=1.0)
    return replace(point, states=states[None], extremes=np.array([states, states]), outputs=unknown)


def _onset(branch: Branch, hopf: Station, beside: Sequence[Station]) -> str:
    """``gentle`` if small cycles exist where their mode grows, and else ``jump``."""
    calm = min(beside, key=lambda own: own.spectrum.unstable)
    for orbit in takewhile(lambda own: not own.kind, branch.orbits):
        shift = np.sign(hopf.value - calm.value) * (orbit.value - hopf.value)
        if abs(shift) > 10 * branch.shortest * abs(branch.last - branch.first):
            return "gentle" if shift > 0 else "jump"
    return "jump"
