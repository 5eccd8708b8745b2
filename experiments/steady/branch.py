"""Following a steady state over a parameter, by pseudo-arclength (Keller, 1977).

Where the number of unstable eigenvalues changes within a step, bisection locates the bifurcation.
Where a contact changes its status, or the equations have a corner, the search starts anew just
beyond.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ...core.errors import SolverError
from ...core.motion import Floats
from .balance import ROUNDING, Balances, State
from .newton import equilibrated, newton, null_space
from .search import find_state, near
from .spectrum import Spectrum, spectrum

LONGEST, LEAP = 0.02, 1e-7
"""The arclengths of the longest step and of that across a border, where the parameter's range and
each unknown's size count as 1."""

CORRECTIONS, MAX_STEPS = 8, 10_000


@dataclass(frozen=True)
class Station:
    """A steady state on a branch, with its bifurcation's `kind`, or the `border` of its regime."""

    state: State
    spectrum: Spectrum
    kind: str = ""
    border: str = ""

    @classmethod
    def of(cls, state: State) -> "Station":
        return cls(state, spectrum(state))

    @property
    def value(self) -> float:
        return float(self.state.values[0])

    @property
    def place(self) -> Floats:
        return np.append(self.state.unknowns, self.state.values)

    @property
    def critical(self) -> int:
        """The index of the eigenvalue that is nearest to the imaginary axis, and not below it."""
        own = self.spectrum
        return int(
            np.where(own.trivial | (own.values.imag < 0), np.inf, abs(own.values.real)).argmin()
        )


def follow(balances: Balances, values: Floats) -> tuple[list[Station], str]:
    """The branch from the first of `values` that has a steady state, and why it ends, if it does.

    Raises
    ------
    SolverError
        If the search finds none at several of the values.
    """
    failure = None
    for value in values[np.unique(np.linspace(0, len(values) - 1, 5).astype(int))]:
        try:
            first = Station.of(find_state(balances, np.array([value])))
        except SolverError as error:
            failure = failure or error
            continue
        way = np.sign(values[-1] - values[0])
        back, on = (_Walk(balances, values, [first]) for _ in range(2))
        endings = back.follow(-way), on.follow(way)
        return [*back.stations[:0:-1], *on.stations], endings[1] or endings[0]
    assert failure is not None
    raise failure


@dataclass
class _Walk:
    """A walk from the last of `stations`, which stops at each of `values` on its way."""

    balances: Balances
    values: Floats
    stations: list[Station]
    units: Floats = field(init=False)
    tangent: Floats = field(init=False)

    def follow(self, way: float) -> str:
        """Walk until the range is left; or else say why not."""
        self._set_out(way)
        step, span = LONGEST, np.ptp(self.values)
        for _ in range(MAX_STEPS):
            here, slope = self.stations[-1], self.tangent[-1] * span
            coming = self.values[(self.values - here.value) * np.sign(slope) > ROUNDING * span]
            if not len(coming):
                return ""
            stop = coming[np.abs(coming - here.value).argmin()]
            room = (stop - here.value) / slope
            predicted = here.place + min(step, room) * self.tangent * self.units
            if room <= step:
                predicted[-1] = stop
            ahead = self._corrected(predicted, None if room <= step else self.tangent)
            allowed = min(step, room) / 8 + LEAP / 100
            if (
                ahead
                and self._length(ahead.place - predicted) < allowed
                and not ahead.state.violated
            ):
                self._go_to(ahead)
                step = min(2 * step, LONGEST)
                if self._has_closed():
                    return "it closes on itself"
            elif step > LEAP / 100:
                step = min(step, room) / 2
            elif ending := self._leap(ahead):
                return ending
            else:
                step = LONGEST
        return f"it has not left the range after {MAX_STEPS:,} steps"

    def _set_out(self, way: float) -> None:
        """Each unknown's unit is its size, or its change over the range if that is more."""
        here, span = self.stations[-1], np.ptp(self.values)
        jacobian = here.state.jacobian
        rows, columns = equilibrated(jacobian[:, :-1])
        scaled = rows[:, None] * jacobian[:, :-1] * columns
        slopes = columns * np.linalg.lstsq(scaled, rows * jacobian[:, -1], rcond=ROUNDING)[0]
        sizes = np.maximum(np.abs(here.state.unknowns), span * np.abs(slopes)) / columns
        largest = sizes.max() or 1.0
        self.units = np.append(columns * np.where(sizes > LEAP * largest, sizes, largest), span)
        self.tangent = self._tangent(here, np.append(np.zeros_like(sizes), way))

    def _length(self, offset: Floats) -> float:
        return float(np.linalg.norm(offset / self.units))

    def _tangent(self, station: Station, heading: Floats) -> Floats:
        """The unit vector along the branch that is nearest to `heading`."""
        basis = np.linalg.qr(null_space(station.state.jacobian) / self.units[:, None])[0]
        tangent = basis @ (basis.T @ heading)
        tangent[np.abs(tangent) < ROUNDING * np.abs(tangent).max()] = 0
        length = np.linalg.norm(tangent)
        return np.asarray(tangent / length) if length else heading

    def _corrected(self, place: Floats, normal: Floats | None) -> Station | None:
        guess = self.stations[-1].state.balance.at(place[:-1], place[-1:])
        state = newton(guess, None if normal is None else normal / self.units, CORRECTIONS)
        return Station.of(state) if state else None

    def _go_to(self, ahead: Station) -> None:
        here, tangent = self.stations[-1], self._tangent(ahead, self.tangent)
        turns = bool(tangent[-1] * self.tangent[-1] < 0)
        # Steps that close in on a border would crowd the branch.
        if self._length(ahead.place - here.place) < 100 * LEAP and not (
            here.kind or here.border or here.value in self.values or len(self.stations) == 1
        ):
            self.stations.pop()
        while here.spectrum.unstable != ahead.spectrum.unstable:
            before, here = self._bracket(here, ahead)
            self.stations.append(self._named(before, here, ahead, turns))
        self.stations.append(ahead)
        heading = tangent * self.units
        self.units[:-1] = np.maximum(self.units[:-1], np.abs(ahead.state.unknowns))
        self.tangent = heading / self.units / np.linalg.norm(heading / self.units)

    def _bracket(self, before: Station, after: Station) -> tuple[Station, Station]:
        """Neighbours between which the number of unstable eigenvalues first changes."""
        while (length := self._length(after.place - before.place)) > ROUNDING:
            middle = self._corrected(chord := (before.place + after.place) / 2, self.tangent)
            if middle is None or self._length(middle.place - chord) > length / 4:
                break
            if middle.spectrum.unstable == before.spectrum.unstable:
                before = middle
            else:
                after = middle
        return before, after

    def _named(self, before: Station, after: Station, ahead: Station, turns: bool) -> Station:
        """The unstable one of two neighbours, named by the eigenvalue that has just crossed."""
        calm, wild = sorted((before, after), key=lambda own: own.spectrum.unstable)
        if wild.spectrum.repelled != calm.spectrum.repelled:
            return replace(before, border="a switch changes between holding and repelling")
        crossing = wild.spectrum.values[wild.spectrum.values.real > 0][-1]
        rate = max(np.abs(own.spectrum.values).max() for own in (self.stations[-1], ahead))
        if crossing.real > 1e-3 * rate:
            return replace(before, border="the eigenvalues jump")
        oscillates = abs(crossing.imag) > crossing.real
        return replace(wild, kind="hopf" if oscillates else "fold" if turns else "branch-point")

    def _leap(self, ahead: Station | None) -> str:
        """Cross the border just ahead; or else say why the branch ends there."""
        here, way = self.stations[-1], np.sign(self.tangent[-1])
        violated = ahead.state.violated if ahead else []
        border = violated[0].complaint if violated else "the equations have a corner"
        value = np.clip(here.value + way * LEAP * self.units[-1], *np.sort(self.values[[0, -1]]))
        self.stations[-1] = replace(here, border=border)
        state = near(self.balances, here.state, np.array([value]))
        if state is None:
            return f"{border}, and there is no steady state beyond"
        self.stations.append(Station.of(state))
        self._set_out(way)
        return ""

    def _has_closed(self) -> bool:
        first, last = self.stations[0], self.stations[-1]
        same = first.state.balance is last.state.balance and first.value == last.value
        return same and self._length(first.place - last.place) < LEAP
