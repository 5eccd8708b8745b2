"""The Lyapunov spectrum, by repeated orthonormalisation (Benettin and others, 1980).

Each leg of the motion carries the derivatives by its own start, with the saltation of its events.
They stretch an orthonormal frame, and the diagonal of its QR factorisation says by how much.
"""

from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..resume import Point
from .ensemble import GOLDEN
from .legs import accuracy, leg, leg_warnings, prepared, rate_at, scale_of, states_along
from .returns import depends_on_time

if TYPE_CHECKING:
    import xarray as xr

CHECKPOINTS = 200
"""The estimate is noted at so many evenly spaced times."""

BLOCKS = 20
"""The error is that of the mean of so many equal parts of the run."""

COLLAPSED = 1e-12
"""A direction that shrinks by this much in no time has been lost to rounding, or rather to zero."""


def lyapunov(
    scenario: Scenario, *, transient: float | None = None, **settings: Unpack[StudySettings]
) -> "xr.DataTree":
    """The rates at which nearby motions part or draw together, over the scenario's span.

    Parameters
    ----------
    transient
        How much time to leave out at the start; by default a tenth of the span.
    **settings
        As for `simulate`. The solver is `event`, unless the scenario names one.

    Returns
    -------
    xarray.DataTree
        Over ``direction``, largest first: ``exponent`` per unit of time and its ``error``, which
        includes the ``bias`` of a finite span. All are NaN for a direction that sticking collapses.
        The group ``convergence`` has the ``estimate`` over ``time``.

    Notes
    -----
    The exact derivatives stretch an orthonormal frame, which is renewed by a QR factorisation
    before rounding can spoil it (Benettin and others, 1980). Each ``error`` combines the standard
    error of 20 equal parts of the run with the ``bias`` of a finite span. That bias comes from
    growth as a power of time, as between neighbouring orbits of a pendulum, and is estimated by
    fitting log t to the growth.
    """
    import xarray as xr

    scenario = prepared(scenario, settings)
    transient = checked_transient(scenario, transient)
    assert scenario.t_end is not None
    times = np.linspace(scenario.t_start + transient, scenario.t_end, CHECKPOINTS + 1)
    growth, warnings = _growth(scenario, times)
    growth[:, np.isnan(growth[-1])] = np.nan
    growth = growth[:, np.argsort(-growth[-1])]
    estimate = growth[1:] / (times[1:, None] - times[0])
    blocks = np.diff(growth[:: CHECKPOINTS // BLOCKS], axis=0) * BLOCKS / (times[-1] - times[0])
    exponents, errors = estimate[-1], blocks.std(axis=0, ddof=1) / np.sqrt(BLOCKS)
    bias = _bias(blocks, times[:: CHECKPOINTS // BLOCKS] - scenario.t_start)
    columns = {"exponent": exponents, "error": np.hypot(errors, bias), "bias": bias}
    study = xr.DataTree.from_dict(
        {
            "/": xr.Dataset({name: ("direction", own) for name, own in columns.items()}),
            "convergence": xr.Dataset(
                {"estimate": (("time", "direction"), estimate)}, {"time": times[1:]}
            ),
        }
    )
    study.attrs.update(span=times[-1] - times[0], forced=int(depends_on_time(scenario)))
    arguments = {"transient": transient, "solver": scenario.settings.name}
    return as_study(study, "lyapunov", scenario, arguments, [warnings])


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    return {"exponents": study["exponent"].values, "errors": study["error"].values}


def _bias(blocks: Floats, edges: Floats) -> Floats:
    """How much of each exponent is growth as a power of time, which an endless run would not count.

    Neighbours on a conservative orbit part as t does, for example. The rates of the `blocks` are
    fitted by a constant and a multiple of the rate of log t, less what their scatter would explain.
    """
    slowing = np.diff(np.log(np.maximum(edges, edges[1] / BLOCKS))) / np.diff(edges)
    centred = slowing - slowing.mean()
    power = centred @ blocks / (centred @ centred)
    scatter = (blocks - np.outer(centred, power)).var(axis=0, ddof=2) / (centred @ centred)
    return np.asarray(slowing.mean() * np.sqrt(np.maximum(power**2 - scatter, 0)))


def checked_transient(scenario: Scenario, transient: float | None) -> float:
    """The time to leave out at the start of the scenario's span."""
    if scenario.t_end is None or scenario.t_end <= scenario.t_start:
        raise ScenarioError(
            f"{scenario.name}: this study needs a long run; set t_end after t_start."
        )
    span = scenario.t_end - scenario.t_start
    if transient is None:
        return span / 10
    if not (isinstance(transient, Real) and 0 <= transient < span):
        raise ScenarioError(
            f"transient is {transient}; give a time from 0 to below the span of {span:g}, "
            "or set a later t_end."
        )
    return float(transient)


@dataclass
class _Frame:
    """Orthonormal directions that are carried along the motion, in states divided by `scale`."""

    scenario: Scenario
    scale: Floats
    directions: Floats
    stride: float
    point: Point | None = None
    steps: int = 0
    legs: list[tuple[Point | None, float]] = field(default_factory=list)
    """The start and the duration of the first leg, and of the latest."""
    warnings: tuple[str, ...] = ()

    def carry_to(self, end: float) -> Floats:
        """The logarithm of each direction's growth on the way; NaN once it has collapsed."""
        scenario, growth = self.scenario, np.zeros(len(self.scale))
        # A shrinking direction is known only to the solver's error in the growing ones.
        allowed = -np.log(max(accuracy(scenario), 1e-14)) / 2
        instant = 1e-9 * max(abs(end), end - scenario.t_start)
        while (left := end - (self.point.time if self.point else scenario.t_start)) > instant / 100:
            duration = left / np.ceil(left / self.stride)
            if _slides(self.point):  # end between the timed events, where sliding can begin anew
                duration *= GOLDEN
            motion = leg(scenario, self.point, duration, scenario.state_keys, samples=2)
            self._check(motion.status, motion.t, motion.steps)
            stretched = (motion.final[1:] * self.scale[:, None] / self.scale).T @ self.directions
            directions, triangle = np.linalg.qr(
                np.nan_to_num(stretched, posinf=1e150, neginf=-1e150)
            )
            logs = np.log(np.abs(np.diag(triangle)).clip(1e-300))
            spread = logs.max(initial=0) - logs.min(initial=0)
            if spread > allowed and duration > instant:
                self.stride = duration / 2
                continue
            if spread > allowed:  # no shorter leg helps, so this is an event's doing
                directions, logs = self._survivors(stretched)
                self.stride = 1e6 * instant
            else:
                self.stride = duration * min(2.0, allowed / 2 / max(spread, 1e-9))
            self.legs[1:] = [(self.point, duration)]
            self.warnings = self.warnings or motion.warnings
            self.point, self.directions = self._next_start(motion), directions
            growth[: len(logs)] += logs
        growth[self.directions.shape[1] :] = np.nan
        return growth

    def _next_start(self, motion: Motion) -> Point:
        """Sliding along a switch begins anew, since only its onset wipes out a shift across it."""
        point = Point.at_end(motion)
        fired = point.checkpoint and point.checkpoint.fired  # and would do so again
        return point.loosened(self.scenario) if _slides(point) and not fired else point

    def _survivors(self, stretched: Floats) -> tuple[Floats, Floats]:
        """Gram and Schmidt's process, less each direction that has nothing of its own left."""
        floor = COLLAPSED * max(float(np.linalg.norm(stretched)), 1)
        kept: list[int] = []
        for column in range(stretched.shape[1]):
            if abs(np.linalg.qr(stretched[:, [*kept, column]])[1][-1, -1]) > floor:
                kept.append(column)
        directions, triangle = np.linalg.qr(stretched[:, kept])
        return directions, np.log(np.abs(np.diag(triangle)))

    def _check(self, status: str, time: float, steps: int) -> None:
        scenario, self.steps = self.scenario, self.steps + max(steps, 1)
        if status != "finished":
            raise SolverError(
                f"{scenario.name}: the motion ends at t = {time:.6g} ({status}), so it has no "
                "exponents; study one that goes on."
            )
        if self.steps > scenario.settings.max_steps:
            raise SolverError(
                f"{scenario.name}: at t = {time:.6g}, the study has taken {self.steps:,} steps; "
                "raise solver.max_steps, or set an earlier t_end."
            )


def _slides(point: Point | None) -> bool:
    """Whether a motion goes on from here along a switch."""
    memory = point.checkpoint.memory if point and point.checkpoint else None
    return any(value for key, value in (memory or {}).items() if key.endswith(".slides"))


def _growth(scenario: Scenario, times: Floats) -> tuple[Floats, str]:
    """The logarithm of each direction's growth from the first of `times` to each, and warnings.

    Only short legs are checked, since any two solutions of a chaotic motion part.
    """
    stride = times[1] - times[0]
    glimpse = leg(scenario, None, 10 * stride)
    scale = scale_of(states_along(glimpse, glimpse.duration)[:, 0])
    size = len(scale)
    # A frame along the axes could lie in a subspace that the motion never leaves.
    generic = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    frame = _Frame(scenario, scale, generic, stride)
    frame.carry_to(times[0])
    # What only the transient has collapsed counts again, unless a state is still being held.
    ahead = leg(scenario, frame.point, stride)
    if (np.abs(rate_at(ahead, 0)) * stride > 1e-14 * np.abs(ahead.final[0])).all():
        frame.directions = np.linalg.qr(np.hstack([frame.directions, generic]))[0]
    growth = np.cumsum([np.zeros(size), *map(frame.carry_to, times[1:])], axis=0)
    checked = (leg_warnings(scenario, *own) for own in frame.legs)
    return growth, "\n".join(filter(None, [*frame.warnings, *checked]))
