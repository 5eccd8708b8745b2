"""A run: a computed motion together with where it came from."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ..core.errors import ScenarioError
from ..core.group import Group
from ..core.motion import Checkpoint, Motion
from ..core.reactions import declared_contacts, reactions
from ..core.scenario import Scenario
from ..core.scene import Drawing, draw
from ..core.settings import Settings
from ..core.signals import contact_signals
from ..core.units import magnitude
from ..storage.estimate import Estimate, Inherited
from ..storage.files import PathLike
from ..storage.hdf5 import read_groups, reading, write_groups
from ..storage.motion import motion_from, motion_groups
from ..storage.record import Record, provenance, record_of, settings_of, to_json
from ..storage.signals import evaluated, interpolated

if TYPE_CHECKING:
    import xarray as xr

_DRAWING, _ESTIMATE, _SIGNALS = "/drawing/", "/motion/estimate", "/motion/signals"


@dataclass(frozen=True, eq=False)
class _Stored:
    """What a file holds in place of the scenario, so that opening it derives nothing."""

    attrs: Mapping[str, Any]
    drawing: Drawing
    forces: Group
    signals: Group | None


@dataclass(frozen=True)
class Prelude:
    """What a resumed run takes over from those before it, beside the time and the states.

    The names and bodies of their `events` are kept if the model judges a run by its events.
    """

    checkpoint: Checkpoint | None
    events: tuple[tuple[str, tuple[str, ...]], ...] = ()
    inherited: Inherited = field(default_factory=Inherited)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of `simulate` or `open_run`.

    Attributes
    ----------
    estimate
        Of its error; None if it was not checked.
    failure
        Why it failed, if it did.
    """

    motion: Motion
    _origin: Scenario | _Stored
    settings: Settings
    prelude: Prelude | None = None
    estimate: Estimate | None = None
    failure: str = ""

    def summary(self) -> dict[str, Any]:
        """The dict that ``stickslip run --json`` prints.

        ``status``
            ``finished`` (reached ``t_end``), ``at_rest``, ``stopped`` (by ``until``), ``failed``,
            or a model's own ending such as ``off_table``.
        ``warnings``
            A sentence for each doubt about the answer. Ordinary runs have none.
        ``error``, ``trusted_until``
            The estimated error of each state at the end, and the time up to which the run is right
            to 1e-3; ``null`` if it was not checked.
        ``failure``
            Only of a failed run: the reason. The command also gives it as ``error``.
        ``t``, ``state``, ``modes``
            The time, every state and each body's mode at the end.
        ``events``
            For each: ``t``, ``name`` and ``bodies``.
        ``solver``, ``steps``, ``evaluations``, ``rejected``, ``jacobians``, ``factorisations``
            The solver's name, and its work.
        others
            The model's *verdicts* on the events, such as whether a shot scored.
        """
        checked: dict[str, Any] = {"error": None, "trusted_until": None, "unchecked": None}
        if estimate := self.estimate:
            errors = dict(zip(self.motion.layout.keys, estimate.errors[-1].tolist(), strict=True))
            checked = {"error": errors, "trusted_until": estimate.trusted_until}
            checked["unchecked"] = list(estimate.unchecked)
        if self.failure:
            checked["failure"] = self.failure
        return {**self.motion.summary(), **checked, "solver": self.settings.name, **self.verdicts}

    @cached_property
    def error(self) -> "xr.Dataset":
        """An estimate of each state's absolute error, over time and any named bodies."""
        if self.estimate is None:
            reason = "it failed" if self.motion.status == "failed" else "it was not checked"
            raise ScenarioError(f"this run has no estimate of its error, since {reason}.")
        layout, order = self.motion.layout, slice(None, None, -1 if self.motion.duration < 0 else 1)
        errors = layout.group(self.estimate.errors[order], "time").dataset()
        times = ("time", self.estimate.times[order], {"units": layout.time_unit})
        return errors.assign_coords(time=times)

    @cached_property
    def trajectory(self) -> "xr.Dataset":
        """One variable per state, over time and, where bodies are named, body."""
        return self.motion.trajectory().dataset()

    @cached_property
    def events(self) -> "xr.Dataset":
        """Time, name and bodies of each event, with those bodies' states before and after."""
        return self.motion.events().dataset()

    @cached_property
    def steps(self) -> "xr.Dataset":
        """The `time` at which each of the solver's steps ends, and its `size`, over `step`."""
        return self.motion.step_sizes().dataset()

    def at(self, times: ArrayLike) -> "xr.Dataset":
        """Like `trajectory`, at any times, to the solver's accuracy.

        Outside the run it is NaN, except after the motion has come to rest. It also has each
        declared contact's ``NAME.normal``, ``NAME.slip`` and ``NAME.friction``.
        """
        origin, motion = self._origin, self.motion
        states = motion.at(magnitude("times", times, motion.layout.time_unit))
        instants = states.coords["time"].values
        if isinstance(origin, Scenario):
            forces = contact_signals(origin, motion, instants).variables
        else:
            forces = evaluated(origin.signals, motion, instants) if origin.signals else {}
        return Group({**states.variables, **forces}, states.coords).dataset()

    @cached_property
    def quantities(self) -> "xr.Dataset":
        """The model's named quantities, such as ``energy``, over time."""
        import xarray as xr

        series = {name: ("time", values) for name, values in self.drawing.quantities.items()}
        unit = {"units": self.motion.layout.time_unit}
        return xr.Dataset(series, coords={"time": ("time", self.drawing.times, unit)})

    @cached_property
    def forces(self) -> "xr.Dataset":
        """The forces of the contacts that lasted, over `time` and `contact`.

        `normal` and `friction` are their sizes, and `status` is ``open``, ``stuck`` or
        ``slipping``. `force` is the whole force on the first body.

        ``normal``, ``friction``
            The normal force, and the size of the friction. Impulses are not included.
        ``slip``, ``resistance``
            Of a contact that you declared: its slip, and its friction with the sign of the slip
            that it resists. In a plane both are sizes.
        ``status``
            ``open``, ``stuck`` or ``slipping``.
        ``bodies``
            Two names for each contact, along the dimension ``party``: the first body, and then the
            second body or the obstacle.
        ``point``, ``force``
            Where the force acts, and its vector, with x, y and z along the dimension ``axis``. NaN
            for a contact given by ``gap`` or ``load``.
        ``reaction``
            For each ``constraint``, its Lagrange multiplier. This is a force if the constraint's
            expression is a distance.
        """
        return self._reactions.dataset()

    @property
    def has_forces(self) -> bool:
        """Whether any contact lasted, so that `forces` has something to show."""
        if self.is_live:
            return bool(self.motion.forces or declared_contacts(self.scenario))
        return bool(self._reactions.variables)

    @cached_property
    def _reactions(self) -> Group:
        origin = self._origin
        return origin.forces if isinstance(origin, _Stored) else reactions(origin, self.motion)

    def resume(
        self,
        t_end: float | None = None,
        *,
        changes: Mapping[str, float] | None = None,
        scenario: Scenario | None = None,
        **settings: Any,
    ) -> "Run":
        """The run that goes on from the end of this one, with modes and contacts as they were.

        Parameters
        ----------
        t_end
            By default the scenario's own, for a run that stopped before it.
        changes, **settings
            Other parameters or states, and other solver settings, from here on.
        scenario
            Needed only for an opened run of a model that was written in Python.
        """
        from .resume import resume  # opening a run loads no solver

        t_end = magnitude("t_end", t_end, self.motion.layout.time_unit)
        return resume(self, t_end, changes or {}, scenario, settings)

    @property
    def is_live(self) -> bool:
        """Whether the run was computed here, and so has its `scenario`."""
        return isinstance(self._origin, Scenario)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Store the run as HDF5, for `open_run`. The file appears whole or not at all."""
        write_groups({"/": Group(attrs=self.attrs), **self.groups()}, path, overwrite)

    def groups(self) -> dict[str, Group]:
        """What a file holds of the run, by path. A study may hold these too."""
        own = self._origin
        signals = own.signals if isinstance(own, _Stored) else interpolated(own, self.motion)
        return {
            "/trajectory": self.motion.trajectory(),
            "/events": self.motion.events(),
            **motion_groups(self.motion),
            **({_SIGNALS: signals} if signals else {}),
            **({_ESTIMATE: self.estimate.group()} if self.estimate else {}),
            **{_DRAWING + name: group for name, group in self.drawing.to_groups().items()},
            **({"/forces": self._reactions} if self.has_forces else {}),
        }

    @property
    def scenario(self) -> Scenario:
        """The scenario that was solved. An opened run has only its `record`."""
        if isinstance(self._origin, _Stored):
            raise ScenarioError("a stored run holds no live model; use run.record, or rerun it.")
        return self._origin

    @cached_property
    def record(self) -> Record:
        """The scenario as plain data: its name, its file's tables and every parameter."""
        origin = self._origin
        return record_of(origin.attrs) if isinstance(origin, _Stored) else Record.of(origin)

    @cached_property
    def verdicts(self) -> Mapping[str, Any]:
        """What the model makes of the events, such as whether a shot scored."""
        origin = self._origin
        if isinstance(origin, _Stored):
            return dict(json.loads(origin.attrs["verdicts"]))
        if origin.judge is None:
            return {}
        events = [*(self.prelude.events if self.prelude else ()), *self.motion.sequence()]
        return dict(json.loads(to_json(origin.judge(events))))

    @cached_property
    def drawing(self) -> Drawing:
        """The model's scene along the motion, for figures and replays."""
        origin = self._origin
        return origin.drawing if isinstance(origin, _Stored) else draw(origin, self.motion)

    @cached_property
    def attrs(self) -> Mapping[str, Any]:
        """The provenance at the root of the run's file, as a study has it too."""
        origin = self._origin
        if isinstance(origin, _Stored):
            return origin.attrs
        resumed = {"prelude": to_json(asdict(self.prelude))} if self.prelude else {}
        own = {"verdicts": to_json(self.verdicts), **resumed}
        own |= {"failure": self.failure} if self.failure else {}
        return {**provenance("run", origin, self.settings, {}), **own}

    def __repr__(self) -> str:
        motion = self.motion
        notes = [*filter(None, [self.failure]), *(f"Warning: {w}" for w in motion.warnings)]
        notes += self.estimate.omissions if self.estimate else []
        outcome = (
            f"<Run of {self.record.name} with {self.settings.name}: {motion.status} "
            f"at t = {motion.t:.6g} after {len(motion.log.time)} events>"
        )
        return "\n".join([outcome, *notes])

    def _repr_html_(self) -> str:
        tables = self.trajectory._repr_html_() + self.events._repr_html_()
        outcome, *notes = repr(self).splitlines()
        lines = [f"<b>{escape(outcome[1:-1])}</b>", *map(escape, notes)]
        return f"<p>{'<br>'.join(lines)}</p>{tables}"


def open_run(path: PathLike) -> Run:
    """A stored run, in memory. Nothing in the file is executed, and no model is needed.

    The file of an `orbit` gives the run once around it.
    """
    groups = read_groups(path)
    attrs = groups["/"].attrs
    if attrs["kind"] != "run" and "/motion" not in groups:
        raise ScenarioError(
            f"{path} holds a {attrs['kind']} study, not a run; use report or open_study."
        )
    drawn = {k.removeprefix(_DRAWING): g for k, g in groups.items() if k.startswith(_DRAWING)}
    with reading(path):
        forces = Group.of(groups["/forces"]) if "/forces" in groups else Group()
        signals = Group.of(groups[_SIGNALS]) if _SIGNALS in groups else None
        stored = _Stored(attrs, Drawing.from_groups(drawn), forces, signals)
        estimate = Estimate.from_group(groups[_ESTIMATE]) if _ESTIMATE in groups else None
        motion, failure = motion_from(groups), str(attrs.get("failure", ""))
        run = Run(motion, stored, settings_of(attrs), _prelude(attrs), estimate, failure)
        # Parts that do not fit together should fail here, where the file has a name.
        repr(run), run.summary(), run.at(run.motion.t_start)
    return run


def _prelude(attrs: Mapping[Any, Any]) -> Prelude | None:
    if "prelude" not in attrs:
        return None
    from pydantic import TypeAdapter

    return TypeAdapter(Prelude).validate_json(attrs["prelude"])
