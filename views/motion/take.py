"""A run as it is shown, whether it comes from a run's file or from a study's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ...core.motion import Floats, Ints, Motion
from ...core.scene import Drawing, thinned
from ..sections import amount, with_unit
from .wording import PLAIN, Wording

MAX_SERIES = 6
MAX_MARKS = 500


@dataclass(frozen=True, eq=False)
class Events:
    """The time of each event, its description, and the place of its first body."""

    times: Floats = field(default_factory=lambda: np.zeros(0))
    texts: Sequence[str] = ()
    bodies: Ints = field(default_factory=lambda: np.zeros(0, dtype=int))

    @classmethod
    def of(
        cls,
        times: Floats,
        sequence: Iterable[tuple[str, Sequence[str]]],
        names: Sequence[str],
        wording: Wording = PLAIN,
    ) -> "Events":
        """From the name and the bodies of each event; `names` are all the bodies, in order."""
        places, texts, bodies = {name: place for place, name in enumerate(names)}, [], []
        for name, parties in sequence:
            who = " and ".join(filter(None, parties))
            texts.append(": ".join(filter(None, (wording.event(name), who))))
            bodies.append(places[parties[0]] if who else 0)
        return cls(times, texts, np.array(bodies, dtype=int))


@dataclass(frozen=True, eq=False)
class Distance:
    """How far a run is from another at some times. The `label` says from which."""

    label: str
    unit: str
    times: Floats
    values: Floats

    @classmethod
    def between(cls, own: xr.Dataset, other: xr.Dataset, name: str) -> "Distance | None":
        """Of two trajectories at the same times; None if they have no state in common.

        Between bodies that have positions, it is that of the body that is farthest off. Otherwise
        it is the largest difference of any state.
        """
        own, other = xr.align(own, other, join="inner")
        apart = own - other
        if not apart.data_vars or set(own.dims) != set(other.dims) or 0 in apart.sizes.values():
            return None
        axes = [axis for axis in "xyz" if axis in apart and own[axis].attrs.get("units") == "m"]
        with np.errstate(over="ignore"):
            if axes and "body" in apart.dims:
                sizes = (apart[axes].to_dataarray() ** 2).sum("variable", min_count=1) ** 0.5
                label, unit = f"distance from {name}", "m"
            else:
                sizes, label, unit = (
                    abs(apart.to_dataarray()),
                    f"largest difference from {name}",
                    "",
                )
        rows = sizes.transpose("time", ...).to_numpy().reshape(apart.sizes["time"], -1)
        return cls(label, unit, apart["time"].to_numpy(), np.fmax.reduce(rows, axis=1))


@dataclass(frozen=True, eq=False)
class Take:
    """One run as it is shown. Without its motion, it has no phases.

    Attributes
    ----------
    series
        The first states that change, at each frame, by their name and unit.
    forces
        What `Run.forces` gives; empty if no forces are shown.
    trusted_until
        The time after which the run is not to be trusted, if there is one.
    """

    label: str
    drawing: Drawing
    bodies: tuple[str, ...] = ()
    time_unit: str = "s"
    events: Events = field(default_factory=Events)
    series: Mapping[str, Floats] = field(default_factory=dict)
    motion: Motion | None = None
    forces: xr.Dataset = field(default_factory=xr.Dataset)
    distance: Distance | None = None
    backwards: bool = False
    trusted_until: float | None = None
    failure: str = ""
    wording: Wording = PLAIN

    @classmethod
    def of(cls, label: str, drawing: Drawing, motion: Motion, wording: Wording = PLAIN) -> "Take":
        """All that a motion and its drawing tell."""
        layout = motion.layout
        events = Events.of(
            motion.t_start + motion.log.time, motion.sequence(), layout.bodies, wording
        )
        units = [layout.units.get(name, "") for own in layout.states for name in own]
        names = [*map(with_unit, layout.keys, units)]
        series = changing(names, motion.vectors(drawing.times)[:, 0])
        take = cls(label, drawing, layout.bodies, layout.time_unit, events, series, motion)
        return replace(take, backwards=motion.duration < 0, wording=wording)

    @property
    def time_label(self) -> str:
        return with_unit("time", self.time_unit)

    def unit(self, si: str) -> str:
        """`si` if the model counts in seconds; otherwise its units are not known."""
        return si if self.time_unit == "s" else ""

    def pace(self, speed: float) -> str:
        """In words, a speed of playback that shows so much of the run's time each second."""
        if self.time_unit == "s":
            return f"{amount(speed)}\N{MULTIPLICATION SIGN} true time"
        return f"{amount(speed, self.time_unit)} per second"

    @cached_property
    def least_force(self) -> float:
        """A smaller force is rounding error: over a metre, its work is lost in the run's energy."""
        energy = np.nan_to_num(self.drawing.quantities.get("energy", np.zeros(1)))
        return float(np.finfo(float).eps * np.abs(energy).max())

    @cached_property
    def phases(self) -> NDArray[np.str_]:
        """The name of each body's mode, with the axes frame and body."""
        assert self.motion is not None
        return self.motion.modes_at(self.drawing.times)

    @cached_property
    def marked(self) -> tuple[Ints, Ints]:
        """The events to mark, spread over the whole run, and the frame of each.

        Only an event that has a frame of its own is marked, since only its place is known.
        """
        frames = self.drawing.times
        chosen = thinned(np.flatnonzero(np.isin(self.events.times, frames)), MAX_MARKS)
        return chosen, np.searchsorted(frames, self.events.times[chosen])


def span(takes: Sequence[Take]) -> tuple[float, float]:
    """The times at which a film of the runs starts and ends."""
    earliest = min(float(take.drawing.times[0]) for take in takes)
    latest = max(float(take.drawing.times[-1]) for take in takes)
    return (latest, earliest) if takes[0].backwards else (earliest, latest)


def changing(names: Sequence[str], states: Floats) -> dict[str, Floats]:
    """The first columns of `states` that change, by name; or the first, if none does."""
    columns = np.flatnonzero((states != states[0]).any(axis=0)).tolist() or range(len(names))
    return {names[column]: states[:, column] for column in columns[:MAX_SERIES]}


def in_words(name: str) -> str:
    """The name of an event or a mode as it is read."""
    return PLAIN.event(name)
