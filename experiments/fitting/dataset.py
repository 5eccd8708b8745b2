"""The groups of a `fit` study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import tomli_w
import xarray as xr

from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ...core.signals import Signals
from ...solvers.solve import solve
from ..checking.single import own_warnings
from .calibration import Calibration
from .orientations import POSITION, angle_between
from .problem import Problem
from .scouting import NEAR
from .series import residual_unit, state_units
from .strokes import STROKE, table_parameters
from .trial import START, Fit
from .weights import EXACT, bends

PATH_POINTS = 500

AS_NOISE = 1.3
"""Residuals within this factor of the noise count as noise."""


@dataclass(frozen=True)
class Outcome:
    """One recording's fit and simulated path, or else the `message` that says why it has none.

    A billiard shot also has the error of its `forecast`.
    """

    name: str
    message: str = ""
    fit: Fit | None = None
    times: Floats | None = None
    path: Floats | None = None
    warning: str = ""
    forecast: float = np.nan

    @classmethod
    def of(cls, name: str, fit: Fit) -> "Outcome":
        """Simulate a fit. The path has a point at each event, so that its corners are sharp."""
        motion = solve(scenario := fit.scenario)
        events = motion.t_start + motion.log.time[: PATH_POINTS // 4]
        span = min(motion.t_start, fit.trial.samples.times[0]), fit.trial.samples.times[-1]
        times = np.sort(np.append(events, np.linspace(*span, PATH_POINTS - len(events))))
        signals = Signals(scenario, motion, np.clip(times, *motion.span))
        path = np.column_stack([signals.read(key)[0] for key in fit.trial.states])
        warnings = filter(None, [own_warnings(scenario), *_dropouts(fit)])
        return cls(name, "", fit, times, path, "\n".join(warnings))


def _dropouts(fit: Fit) -> list[str]:
    """A sentence for each column with spikes."""
    samples = fit.trial.samples[fit.trial.samples.weights == 0]
    states, firsts, counts = np.unique(samples.states[:, 0], return_index=True, return_counts=True)
    return [
        f"{fit.trial.states[state]} leaps far from its neighbours in {count} of its samples, first "
        f"at t = {samples.times[first]:.6g}. They count only as far as the model explains them, "
        "and not in the RMS."
        for state, first, count in zip(states, firsts, counts, strict=True)
    ]


def groups(
    problem: Problem, outcomes: Sequence[Outcome], roles: Mapping[str, str]
) -> dict[str, xr.Dataset]:
    """The table of shots, their samples and their paths."""
    fits = {row: outcome.fit for row, outcome in enumerate(outcomes) if outcome.fit}
    known = ((state_units(fit.trial.scenario), fit.trial.states) for fit in fits.values())
    units = {key: own[key] for own, keys in known for key in keys}
    states = list(units)
    times = np.full((len(outcomes), PATH_POINTS), np.nan)
    paths = np.full((*times.shape, len(states)), np.nan)
    samples = []
    for row, fit in fits.items():
        places = np.array([states.index(key) for key in fit.trial.states])
        times[row], paths[row][:, places] = outcomes[row].times, outcomes[row].path
        samples.append(_samples(row, fit, places))
    shots = _shots(problem, outcomes, fits).assign(role=("shot", [*roles.values()]))
    if any(fit.trial.orientations for fit in fits.values()):
        errors = np.full((2, len(outcomes)), np.nan)
        for row, fit in fits.items():
            errors[:, row] = _pose_errors(fit)
        shots["distance"] = "shot", errors[0], {"units": "m"}
        shots["angle_deg"] = "shot", errors[1], {"units": "deg"}
    coords = {"shot": shots["shot"], "state": states, "unit": ("state", [*units.values()])}
    variables = {"time": (("shot", "point"), times), "value": (("shot", "point", "state"), paths)}
    return {
        "shots": shots,
        "paths": xr.Dataset(variables, coords),
        "samples": xr.concat(samples, "sample"),
    }


def _shots(problem: Problem, outcomes: Sequence[Outcome], fits: Mapping[int, Fit]) -> xr.Dataset:
    first = next(iter(fits.values())).trial
    unknowns = STROKE if problem.is_billiards else first.names
    values = np.full((len(outcomes), len(unknowns)), np.nan)
    rms = np.full(len(outcomes), np.nan)
    balls, files = [""] * len(outcomes), [""] * len(outcomes)
    for row, fit in fits.items():
        values[row], rms[row] = fit.point[: len(unknowns)], fit.rms
        files[row] = tomli_w.dumps(problem.tables(fit))
        if START in fit.trial.names:
            balls[row] = fit.trial.names[0].rpartition(".")[0]
    unit = residual_unit(first.scenario, first.states) or ""
    forecasts = ("shot", [outcome.forecast for outcome in outcomes], {"units": unit})
    noise = ("shot", [_noise(o.fit) if o.fit else np.nan for o in outcomes], {"units": unit})
    return xr.Dataset(
        {
            "rms": ("shot", rms, {"units": unit}),
            **({"forecast": forecasts} if problem.is_billiards else {"noise": noise}),
            "value": (("shot", "unknown"), values),
            "ball": ("shot", balls),
            "scenario": ("shot", files),
            "message": ("shot", [outcome.message for outcome in outcomes]),
        },
        {"shot": [outcome.name for outcome in outcomes], "unknown": np.array(unknowns, dtype=str)},
    )


def _simulated(fit: Fit) -> Floats:
    """What the fit gives for each of the measurements."""
    return np.asarray(fit.trial.samples.measured + fit.errors)


def is_explained(fit: Fit) -> bool:
    """Whether the residuals are no more than noise."""
    return fit.rms <= AS_NOISE * _noise(fit)


def _noise(fit: Fit) -> float:
    """The RMS of what in the errors is new with each sample, from their second differences.

    Errors as small as the solver's own are all noise, however smooth they are.
    """
    samples = fit.trial.samples
    if fit.rms < EXACT * samples.spread:
        return fit.rms
    weights = dict(zip(samples.states[:, 0], samples.column_weights, strict=True))
    new = np.vstack([weight * bends(fit, state) for state, weight in weights.items()])
    return float(np.sqrt(np.square(new).sum(axis=1).mean())) if len(new) else np.nan


def _pose_errors(fit: Fit) -> tuple[float, float]:
    """The mean distance between centres and angle between orientations, or NaN if not measured."""
    samples, distances, angles = fit.trial.samples, [], []
    keys = np.array(fit.trial.states)[samples.states[:, 0]]
    columns = {"measured": samples.measured[:, 0], "simulated": _simulated(fit)[:, 0]}
    frame = pd.DataFrame(columns).groupby([samples.times, keys]).mean().unstack()
    for own in fit.trial.orientations:
        measured, simulated = (
            frame[name][own.state_keys()].dropna().to_numpy() for name in columns
        )
        angles += np.degrees(angle_between(measured, simulated)).tolist()
        apart = (frame["simulated"] - frame["measured"]).reindex(columns=own.state_keys(POSITION))
        distances += np.linalg.norm(apart.dropna(), axis=1).tolist()
    return pd.Series(distances).mean(), pd.Series(angles).mean()


def _samples(row: int, fit: Fit, places: np.ndarray) -> xr.Dataset:
    samples = fit.trial.samples
    columns: dict[str, int | Floats | Ints] = {
        "shot_index": row,
        "state_index": places[samples.states],
        "time": samples.times[:, None],
        "measured": samples.measured,
        "simulated": _simulated(fit),
    }
    shape = samples.measured.shape
    return xr.Dataset(
        {k: ("sample", np.broadcast_to(v, shape).ravel()) for k, v in columns.items()}
    )


def calibration_group(
    problem: Problem, calibration: Calibration, warnings: Sequence[str]
) -> xr.Dataset:
    """The shared parameters; the attributes hold the warnings and the text of the preset."""
    names, uncertainty = list(calibration.values), calibration.uncertainty
    doubts = uncertainty.warnings
    if calibration.unexplained > NEAR:
        doubts = (
            f"The best fit that was found still errs by {calibration.unexplained:.0%} of the "
            "spread of the samples, so its values and intervals mean little. The model may not "
            "suit the tracks, or the search may have missed: try --population 200.",
        )
    columns = {
        "start": [*calibration.start.values()],
        "value": [*calibration.values.values()],
        "low": uncertainty.low,
        "high": uncertainty.high,
        "unit": [problem.scenario.declared[name].unit for name in names],
    }
    return xr.Dataset(
        {name: ("parameter", column) for name, column in columns.items()}
        | {"correlation": (("parameter", "other"), uncertainty.correlation)},
        {"parameter": names, "other": names},
        {
            "warnings": "\n".join([*warnings, *doubts]),
            "preset": _preset(problem.scenario, len(calibration.fits)),
        },
    )


def _preset(scenario: Scenario, count: int) -> str:
    """The laws, and every parameter that was set or calibrated."""
    source = scenario.source or {}
    names = table_parameters(scenario) if scenario.model.name == "carom" else scenario.declared
    tables = {key: source[key] for key in ("model", "laws") if key in source}
    tables["parameters"] = {
        name: scenario.values[name] for name in names if name in scenario.values
    }
    return f"# Calibrated by stickslip fit on {count} of its recordings.\n{tomli_w.dumps(tables)}"
