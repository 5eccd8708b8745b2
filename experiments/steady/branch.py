"""Following a steady state over a parameter, by pseudo-arclength (Keller, 1977).

Steps shorten while an eigenvalue nears the imaginary axis, so that none passes over a narrow window
of instability. Where the number of unstable eigenvalues changes, bisection locates the bifurcation.
Where a contact changes its status, or the equations have a corner, the search starts anew just
beyond.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.errors import SolverError
from ...core.motion import Floats
from .balance import ROUNDING, Balances, State
from .newton import correction, equilibrated, newton, nonlinearity, null_space
from .regimes import Margin
from .search import find_state, near
from .spectrum import Spectrum, spectrum

LONGEST, LEAP = 0.02, 1e-7
"""The arclengths of the longest step and of that across a border, where the parameter's range and
each unknown's size count as 1."""

FINEST = 1e-5
"""The arclength of the first step, and of that across a change of stability which was foreseen."""

CORRECTIONS, MAX_STEPS = 8, 10_000

UNBOUNDED, GROWTH = "it grows without bound", 1000
"""Said of a state that has grown so many times while the parameter has all but stopped."""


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


def distance_to_zero(before: Floats, after: Floats, step: float) -> float:
    """Most of the way on to where the first of these numbers vanishes, at its rate over a step."""
    if before.shape != after.shape:
        return np.inf
    nearing = (np.sign(before) * np.sign(after) > 0) & (np.abs(after) < np.abs(before))
    return 0.9 * step * float((after[nearing] / (before - after)[nearing]).min(initial=np.inf))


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
        step, span, rooms = FINEST, np.ptp(self.values), [0.0]
        for _ in range(MAX_STEPS):
            here, slope = self.stations[-1], self.tangent[-1] * span
            coming = self.values[(self.values - here.value) * np.sign(slope) > ROUNDING * span]
            if len(coming):
                stop = coming[np.abs(coming - here.value).argmin()]
                room = (stop - here.value) / slope
            elif slope or here.value in self.values[[0, -1]]:
                return ""
            else:  # the parameter stands still, at a fold or towards a pole
                stop, room = here.value, np.inf
            # Towards a pole, the next value recedes as fast as the state grows.
            rooms = [*rooms, room] if room >= rooms[-1] > 1 / LONGEST else [room]
            if (len(rooms) - 1) * step > np.log(GROWTH):
                return UNBOUNDED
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
                clearances = here.spectrum.clearances, ahead.spectrum.clearances
                clear = distance_to_zero(*clearances, min(step, room))
                self._go_to(ahead)
                step = min(2 * step, LONGEST, max(clear, FINEST))
                if self._has_closed():
                    return "it closes on itself"
            elif step > LEAP / 100:
                step = min(step, room) / 2
            elif ending := self._leap(ahead):
                return ending
            else:
                step = FINEST
        return f"it has not left the range after {MAX_STEPS:,} steps"

    def _set_out(self, way: float) -> None:
        """Each unknown's unit is its size, or its change over the range if that is more.

        Beside a fold the slope promises far too much, so a step must also stay nearly linear.
        """
        here, span = self.stations[-1], np.ptp(self.values)
        columns = equilibrated(here.state.jacobian[:, :-1])[1]
        # A secant, since a force such as V^2 has no slope at the start.
        beside = here.state.balance.at(
            here.state.unknowns, here.state.values + way * LONGEST * span
        )
        rise = beside.residual if beside.finite and not beside.balanced else 0 * here.state.residual
        change = np.nan_to_num(correction(here.state, rise)) / LONGEST
        for _ in range(-int(np.log2(ROUNDING))):
            if nonlinearity(here.state, LONGEST * change) < 1:
                break
            change /= 2
        sizes = np.maximum(np.abs(here.state.unknowns), np.abs(change)) / columns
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
        return Station(state, spectrum(state, by_arclength=normal is not None)) if state else None

    def _go_to(self, ahead: Station) -> None:
        here, tangent = self.stations[-1], self._tangent(ahead, self.tangent)
        turns = bool(tangent[-1] * self.tangent[-1] < 0)
        # Steps that close in on a border would crowd the branch.
        if self._length(ahead.place - here.place) < 100 * LEAP and not (
            here.kind or here.border or here.value in self.values or len(self.stations) == 1
        ):
            self.stations.pop()
        if turns and here.spectrum.unstable == ahead.spectrum.unstable:  # the tip of a pitchfork
            tip, _ = self._bracket(here, ahead, lambda s: self._tangent(s, self.tangent)[-1] > 0)
            self.stations.append(replace(tip, kind="branch-point"))
        while here.spectrum.unstable != ahead.spectrum.unstable:
            before, here = self._bracket(here, ahead, lambda own: own.spectrum.unstable)
            met, last = self._named(before, here, ahead, turns), self.stations[-1]
            if met.border and last.border and self._length(met.place - last.place) < LEAP / 100:
                self.stations.pop()  # one border, which rounding has split
            self.stations.append(met)
        self.stations.append(ahead)
        heading = tangent * self.units
        self.units[:-1] = np.maximum(self.units[:-1], np.abs(ahead.state.unknowns))
        self.tangent = heading / self.units / np.linalg.norm(heading / self.units)

    def _bracket(
        self, before: Station, after: Station, trait: Callable[[Station], object]
    ) -> tuple[Station, Station]:
        """Neighbours between which the trait first changes."""
        while (length := self._length(after.place - before.place)) > ROUNDING:
            middle = self._corrected(chord := (before.place + after.place) / 2, self.tangent)
            if middle is None or self._length(middle.place - chord) > length / 4:
                break
            if trait(middle) == trait(before):
                before = middle
            else:
                after = middle
        return before, after

    def _named(self, before: Station, after: Station, ahead: Station, turns: bool) -> Station:
        """The unstable one of two neighbours, named by the eigenvalue that has just crossed."""
        calm, wild = sorted((before, after), key=lambda own: own.spectrum.unstable)
        if wild.spectrum.repelled != calm.spectrum.repelled:
            return replace(before, border="a contact or a switch starts or ceases to repel")
        crossing = wild.spectrum.values[wild.spectrum.values.real > 0][-1]
        behind = (
            s for s in self.stations[::-1] if self._length(s.place - ahead.place) > LONGEST / 2
        )
        around = next(behind, self.stations[0]), ahead
        rate = max(np.abs(own.spectrum.values).max(initial=0) for own in around)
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
        if not (state and self._is_beside(state)):
            if turned := self._turned(violated[:1], 2 * here.value - value):
                self.stations[-1] = replace(here, kind="fold", border=border)
                state, way = turned, -way
            elif state is None:
                return f"{border}, and there is no steady state beyond"
            elif state.balance is here.state.balance:
                return f"{border}, and the branch does not go on"
        assert state is not None
        self.stations.append(Station.of(state))
        self._set_out(way)
        return ""

    def _turned(self, violated: Sequence[Margin], value: float) -> State | None:
        """The steady state across the border, if the branch turns back there to this `value`."""
        here, regime = self.stations[-1], self.stations[-1].state.balance.regime
        across = (here.place + LEAP * self.tangent * self.units)[: here.state.balance.rows]
        others = [regime.changed({m.element: status}) for m in violated for status in m.instead]
        for balance in (self.balances[own] for own in others or [regime]):
            if not balance.steady:
                continue
            guess = np.pad(across, (0, len(balance.unknowns) - len(across)))
            state = newton(balance.at(guess, np.array([value])))
            if not state or state.violated or not self._is_beside(state):
                continue
            if others or self._is_off_tangent(state):
                return state
        return None

    def _is_off_tangent(self, state: State) -> bool:
        offset = (np.append(state.unknowns, state.values) - self.stations[-1].place) / self.units
        return bool(abs(offset @ self.tangent) < (1 - np.sqrt(LEAP)) * np.linalg.norm(offset))

    def _is_beside(self, state: State) -> bool:
        """Whether a leap has changed the states little. The forces may jump."""
        shift = state.states - self.stations[-1].state.states
        return bool(np.linalg.norm(shift / self.units[: len(shift)]) < LONGEST)

    def _has_closed(self) -> bool:
        first, last = self.stations[0], self.stations[-1]
        same = first.state.balance is last.state.balance and first.value == last.value
        return same and self._length(first.place - last.place) < LEAP
