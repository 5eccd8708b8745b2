"""How the error of each solver falls with its step or tolerance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from ..core.errors import ScenarioError
from ..core.scenario import Scenario, as_scenario
from ..core.settings import Settings
from ..solvers.methods.theory import VARIABLE_ORDER, theoretical_order
from ..storage.study import as_study
from .accuracy.dataset import groups, stability
from .accuracy.order import Fit, fit_order
from .accuracy.reference import Reference, reference_for
from .accuracy.trial import Trial, attempt, settings_for

Ladder: TypeAlias = float | Sequence[float] | None

SOLVERS = ("euler", "heun", "rk4", "rk45", "event")

FEWEST_STEPS = 16
MOST_STEPS = 2**15
"""Steps are halved between these, unless the caller lists them."""

LOOSEST = 1e-3
TIGHTEST = 1e-13
FEWEST_RUNS = 4
MOST_RUNS = 100

SETTLED = 0.03
"""Halving stops once the observed order is this close to the theory's."""


def converge(
    scenario: Scenario,
    solvers: str | Sequence[Any] = SOLVERS,
    *,
    step: Ladder = None,
    rtol: Ladder = None,
    **settings: Any,
) -> xr.DataTree:
    """Run each solver ever more finely, and fit the order of its states and of its event times.

    Parameters
    ----------
    solvers
        Names, `Tableau` objects or `OdeSolver` classes.
    step
        The steps to try. One number is the coarsest, by default a sixteenth of the run: it is
        halved until the order has settled or the error reaches round-off.
    rtol
        Likewise for adaptive solvers: from 1e-3 by default, in factors of ten.
    settings
        As for `simulate`. ``events`` applies to the fixed-step solvers. ``atol`` goes with the
        loosest ``rtol``, and falls in proportion.

    Returns
    -------
    xarray.DataTree
        ``orders`` has the result for each ``solver``, and ``runs`` a row for each ``run``, with
        those that failed marked. The other groups are ``events``, ``reference``, ``stability``,
        and ``drift`` if the model has invariants.
    """
    steps, rtols = _listed("step", step), _listed("rtol", rtol)
    if settings.get("atol") is not None:
        settings["rtol"] = rtols[0] if rtols else LOOSEST
    scenario = as_scenario(scenario).with_settings(**settings)
    chosen = settings_for(scenario, solvers)
    reference = reference_for(scenario)
    if reference.motion.duration == 0:
        raise ScenarioError(
            f"{scenario.name}: the run takes no time; set it moving, or raise t_end."
        )

    series = [_series(reference, each, steps if each.step else rtols) for each in chosen]
    fits = [_fits(reference, trials) for trials in series]
    trials = [trial for own in series for trial in own]
    found = groups(reference, trials, "run") | stability(chosen)
    found["runs"] = found["runs"].assign(
        floor=("run", [reference.floor(trial.steps) for trial in trials]),
        event_floor=("run", [reference.event_floor(trial.steps) for trial in trials]),
        fitted=("run", np.concatenate([states.used for states, _ in fits])),
        event_fitted=("run", np.concatenate([events.used for _, events in fits])),
    )
    found["orders"] = _orders(chosen, fits)
    arguments = {"solvers": [each.name for each in chosen], "step": steps, "rtol": rtols}
    return as_study(xr.DataTree.from_dict(found), "converge", scenario, arguments)


def _listed(name: str, given: Any) -> list[float]:
    """The distinct values, from coarse to fine."""
    values = [] if given is None else list(given) if np.ndim(given) else [given]
    if len(values) > MOST_RUNS:
        raise ScenarioError(f"{name} has {len(values)} values; give at most {MOST_RUNS}.")
    for value in values:
        Settings(**{name: value})
    return sorted(set(map(float, values)), reverse=True)


def _series(reference: Reference, settings: Settings, given: Sequence[float]) -> list[Trial]:
    if len(given) > 1:
        return [_trial(reference, settings, value) for value in given]
    value = given[0] if given else _coarsest(reference, settings)
    if not settings.step:
        settings = replace(settings, max_steps=min(settings.max_steps, 2 * MOST_STEPS))
    trials = [_trial(reference, settings, value)]
    while not _enough(reference, trials):
        value = value / 2 if settings.step else float(f"{value / 10:.12g}")
        trials.append(_trial(reference, settings, value))
    return trials


def _coarsest(reference: Reference, settings: Settings) -> float:
    return reference.motion.duration / FEWEST_STEPS if settings.step else LOOSEST


def _trial(reference: Reference, settings: Settings, value: float) -> Trial:
    if settings.rtol is None or settings.atol is None:
        return attempt(reference, settings.updated(step=value))[0]
    atol = float(f"{value * settings.atol / settings.rtol:.12g}")
    return attempt(reference, settings.updated(rtol=value, atol=atol))[0]


def _enough(reference: Reference, trials: Sequence[Trial]) -> bool:
    """Whether a finer run would show nothing new, or cost too much."""
    last = trials[-1]
    settings = last.settings
    if last.status == "refused" or last.steps >= settings.max_steps or len(trials) >= MOST_RUNS:
        return True
    if not settings.step and ((settings.rtol or 0) <= TIGHTEST or last.steps > MOST_STEPS / 2):
        return True
    if len(trials) < FEWEST_RUNS:
        return False
    if last.error <= reference.floor(last.steps):
        return True
    if not settings.step:
        return False
    if reference.motion.duration / settings.step > MOST_STEPS / 1.5:
        return True
    theory = theoretical_order(settings.solver)
    fits = _raw_fits(reference, trials)[: 2 if len(reference.motion.log.time) else 1]
    return len(trials) >= 2 * FEWEST_RUNS and all(
        fit.verdict == "round-off"
        or (fit.verdict == "asymptotic" and abs(fit.order - theory) < SETTLED)
        for fit in fits
    )


def _raw_fits(reference: Reference, trials: Sequence[Trial]) -> tuple[Fit, Fit]:
    """Of the states and of the event times, against the step or an adaptive solver's mean step."""
    fixed = bool(trials[0].settings.step)
    sizes = [t.settings.step or t.mean_step for t in trials]
    floors = [(reference.floor(t.steps), reference.event_floor(t.steps)) for t in trials]
    errors = [(t.error, t.event_error) for t in trials]
    states, events = (
        fit_order(sizes, error, floor, smooth=fixed)
        for error, floor in zip(np.transpose(errors), np.transpose(floors), strict=True)
    )
    return states, events


def _fits(reference: Reference, trials: Sequence[Trial]) -> tuple[Fit, Fit]:
    """The fits, with a solver that is exact told from one that was only run too finely."""
    states, events = _raw_fits(reference, trials)
    settings = trials[0].settings
    coarsest = _coarsest(reference, settings)
    if "round-off" in (states.verdict, events.verdict) and (
        (settings.step or settings.rtol or 0) < coarsest
    ):
        trials = [_trial(reference, settings, coarsest), *trials]
    if all(t.error <= reference.floor(t.steps) for t in trials):
        states = states._replace(verdict="exact")
    if all(t.event_error <= reference.event_floor(t.steps) for t in trials):
        events = events._replace(verdict="exact")
    states, events = (_qualified(fit, reference, settings) for fit in (states, events))
    if not len(reference.motion.log.time):
        events = events._replace(verdict="no events")
    return states, events


def _qualified(fit: Fit, reference: Reference, settings: Settings) -> Fit:
    """`fit`, without an order or a verdict that would mean nothing."""
    if not np.isnan(reference.parts_at) and fit.verdict != "asymptotic":
        return fit._replace(order=np.nan, verdict="unresolved")
    if settings.solver in VARIABLE_ORDER and fit.verdict == "trend":
        return fit._replace(order=np.nan, verdict="variable")
    return fit


def _orders(chosen: Sequence[Settings], fits: Sequence[tuple[Fit, Fit]]) -> xr.Dataset:
    columns = {
        "theory": [theoretical_order(each.solver) for each in chosen],
        "order": [states.order for states, _ in fits],
        "verdict": [states.verdict for states, _ in fits],
        "event_order": [events.order for _, events in fits],
        "event_verdict": [events.verdict for _, events in fits],
    }
    return xr.Dataset(
        {name: ("solver", values) for name, values in columns.items()},
        coords={"solver": [each.name for each in chosen]},
    )
