"""Trials as labelled arrays."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from ...core.settings import Settings
from ...core.signals import signal_units
from ...solvers.codegen.switches import SWITCH
from ...solvers.methods.theory import region
from .reference import Reference
from .trial import Trial

COUNTS = ("rejected", "jacobians", "factorisations")

RUNS = {
    "status": "ok, diverged, failed, or refused by a solver that does not suit the model",
    "message": "what went wrong",
    "step": "of a fixed-step solver",
    "rtol": "of an adaptive solver",
    "atol": "of an adaptive solver, where one number serves all states",
    "error": "largest error of any state, but for the instants about an event",
    "weighted_error": "the same, with each state's error times its weight",
    "final_error": "largest error of any state at the end",
    "event_error": "largest error of the time of a matched event",
    "event_count": "number of events",
    "events_matched": "number of events before the sequence departs from the reference's",
    "sequence_agrees": "whether no logged event departs from the reference's; a sign logs none",
    "departure": "the first event that differs",
    "steps": "number of steps",
    "mean_step": "mean size of the steps that the tolerance set, each weighted by its size",
    "evaluations": "evaluations of the flow",
    "rejected": "number of steps that were tried and rejected",
    "jacobians": "evaluations of the Jacobian",
    "factorisations": "factorisations of Newton's matrix",
    "seconds": "wall time",
}


def groups(reference: Reference, trials: Sequence[Trial], dim: str) -> dict[str, xr.Dataset]:
    """The groups that both studies have. `dim` is the dimension along which the trials lie."""
    rows = [_row(trial) for trial in trials]
    names = {"solver": (dim, [trial.settings.name for trial in trials])}
    runs = xr.Dataset(
        {name: (dim, [row[name] for row in rows], {"long_name": RUNS[name]}) for name in RUNS},
        coords=names,
    )
    found = {"runs": runs, "events": _events(trials), "reference": _reference(reference)}
    found["states"] = _states(reference, trials, dim).assign_coords(names)
    for name in ("step", "mean_step", "event_error"):
        runs[name].attrs["units"] = reference.time_unit
    runs["seconds"].attrs["units"] = "s"
    for group, name in (("events", "time"), ("events", "error"), ("reference", "time")):
        found[group][name].attrs["units"] = reference.time_unit
    warnings = "\n".join(reference.warnings())
    found["/"] = xr.Dataset(attrs={"timings": "seconds", "warnings": warnings})
    if invariants := list(reference.scenario.model.invariants):
        series = np.array([trial.drift for trial in trials])
        found["drift"] = xr.Dataset(
            {"drift": ((dim, "invariant", "time"), series)},
            coords={**names, "invariant": invariants, "time": time_axis(reference)},
        )
        units = signal_units(reference.scenario)
        found["drift"].coords["unit"] = ("invariant", [units.get(name, "") for name in invariants])
        largest = np.fmax.reduce(np.abs(series), axis=2)
        meaning = {"long_name": "largest departure of the invariant from the reference's"}
        found["runs"] = runs.assign(drift=((dim, "invariant"), largest, meaning)).assign_coords(
            invariant=invariants
        )
    return found


def time_axis(reference: Reference) -> xr.Variable:
    """The times at which runs are compared."""
    return xr.Variable("time", reference.times, {"units": reference.time_unit})


def stability(chosen: Sequence[Settings]) -> dict[str, xr.Dataset]:
    """The group that maps the stability of those solvers that have a region."""
    regions = {each.name: found for each in chosen if (found := region(each.solver))}
    if not regions:
        return {}
    growth = np.array([np.minimum(each.growth, 1e30) for each in regions.values()], np.float32)
    axes = [np.linspace(-each.reach, each.reach, len(each.growth)) for each in regions.values()]
    meaning = {"long_name": "growth per step of solutions of y' = lambda y, against h lambda"}
    dataset = xr.Dataset(
        {"growth": (("solver", "row", "column"), growth, meaning)},
        coords={
            "solver": list(regions),
            "re": (("solver", "column"), axes),
            "im": (("solver", "row"), axes),
        },
    )
    return {"stability": dataset}


def _row(trial: Trial) -> dict[str, Any]:
    settings, events = trial.settings, trial.events
    return {
        "status": trial.status,
        "message": trial.message,
        "step": float(settings.step or np.nan),
        "rtol": np.nan if settings.step else settings.rtol,
        "atol": float(settings.atol) if isinstance(settings.atol, Real) else np.nan,
        "error": trial.error,
        "weighted_error": trial.weighted_error,
        "final_error": trial.final_error,
        "event_error": trial.event_error,
        "event_count": len(trial.sequence),
        "events_matched": len(events.found),
        "sequence_agrees": trial.ok and not events.departure,
        "departure": events.departure,
        "steps": trial.steps,
        "mean_step": trial.mean_step,
        "evaluations": trial.evaluations,
        **{name: float(trial.counts.get(name, np.nan)) for name in COUNTS},
        "seconds": trial.seconds,
    }


def _states(reference: Reference, trials: Sequence[Trial], dim: str) -> xr.Dataset:
    """The errors by the name of the state, each the largest among the bodies that have it."""
    layout = reference.motion.layout

    def largest(flat: Any) -> Any:
        return np.where(layout.columns < 0, 0, np.asarray(flat)[..., layout.columns]).max(axis=-2)

    return xr.Dataset(
        {
            "error": ((dim, "state"), largest([trial.state_errors for trial in trials])),
            "floor": ((dim, "state"), largest([reference.floors(own.steps) for own in trials])),
            "weight": ("state", largest(reference.weights)),
            "scale": ("state", largest(reference.scales)),
            "reference_error": ("state", largest(reference.errors)),
            "size": ("state", largest(reference.sizes)),
            "unit": ("state", [layout.units.get(name, "") for name in layout.variables]),
        },
        coords={"state": list(layout.variables)},
    )


def _events(trials: Sequence[Trial]) -> xr.Dataset:
    """Every run's events end to end; an unmatched event's error is NaN."""
    errors = [np.full(len(trial.sequence), np.nan) for trial in trials]
    for error, trial in zip(errors, trials, strict=True):
        error[[*trial.events.places]] = trial.events.found - trial.events.expected
    times = np.concatenate([trial.event_times for trial in trials])
    return _listed([event for trial in trials for event in trial.sequence], times).assign(
        run=("event", np.repeat(range(len(trials)), [len(error) for error in errors])),
        error=("event", np.concatenate(errors)),
    )


def _reference(reference: Reference) -> xr.Dataset:
    motion = reference.motion
    return _listed(motion.sequence(), motion.t_start + motion.log.time).assign_attrs(
        description=reference.description,
        status=motion.status,
        t=motion.t,
        error=reference.error,
        event_error=reference.event_error,
        parts_at=reference.parts_at,
        switches=int(any(label.startswith(SWITCH) for label in motion.labels)),
        time_unit=reference.time_unit,
    )


def _listed(sequence: Sequence[tuple[str, tuple[str, ...]]], times: Any) -> xr.Dataset:
    bodies = np.array([(*parties, "", "")[:2] for _, parties in sequence], dtype=str)
    return xr.Dataset(
        {
            "time": ("event", times),
            "name": ("event", np.array([name for name, _ in sequence], dtype=str)),
            "bodies": (("event", "party"), bodies.reshape(-1, 2)),
        }
    )
