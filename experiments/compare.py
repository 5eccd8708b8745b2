"""One scenario with several solvers, side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ..core.motion import Motion
from ..core.scenario import Scenario, as_scenario
from ..core.scene import draw
from ..storage.study import as_study
from .accuracy.dataset import groups, time_axis
from .accuracy.reference import Reference, reference_for
from .accuracy.trial import attempt, settings_for

SOLVERS = ("euler", "rk45", "event")

FEWEST_STEPS = 2000
"""Unless a step is given, it is the largest power of ten that makes so many."""


def compare(
    scenario: Scenario, solvers: str | Sequence[Any] = SOLVERS, **settings: Any
) -> xr.DataTree:
    """Run a scenario once with each solver, and measure each run against a reference.

    Parameters
    ----------
    solvers
        Names, `Tableau` objects or `OdeSolver` classes.
    settings
        As for `simulate`. ``step`` and ``events`` apply to the fixed-step solvers, and ``rtol``
        and ``atol`` to the adaptive ones.

    Returns
    -------
    xarray.DataTree
        ``runs`` is the table, over ``solver``: errors of the states and of the times of events,
        where the sequence of events departs from the reference's, and the work done. A run that
        fails is a marked row. The other groups are ``events``, ``errors``, ``trajectory``,
        ``reference``, ``reference_trajectory``, ``drift`` if the model has invariants, and
        ``drawings`` if it has a scene.
    """
    scenario = as_scenario(scenario).with_settings(**settings)
    chosen = settings_for(scenario, solvers)
    reference = reference_for(scenario)
    if scenario.settings.step is None and reference.motion.duration:
        step = 10.0 ** np.floor(np.log10(reference.motion.duration / FEWEST_STEPS))
        chosen = settings_for(scenario.with_settings(step=float(step)), solvers)
    trials, motions = zip(*(attempt(reference, each) for each in chosen), strict=True)
    found = groups(reference, trials, "solver")
    names = {"solver": [each.name for each in chosen]}
    errors = {"error": (("solver", "time"), np.array([trial.errors for trial in trials]))}
    found["errors"] = xr.Dataset(errors, coords={**names, "time": time_axis(reference)})
    found["trajectory"] = _trajectories(reference, motions).assign_coords(names)
    found["reference_trajectory"] = _states(reference, reference.states, "time")
    for index, (trial, motion) in enumerate(zip(trials, motions, strict=True)):
        if scenario.scene and motion is not None and trial.status != "diverged":
            drawing = draw(scenario, motion).to_groups()
            found |= {f"drawings/{index}/{name}": own.dataset() for name, own in drawing.items()}
    return as_study(xr.DataTree.from_dict(found), "compare", scenario, {"solvers": names["solver"]})


def _trajectories(reference: Reference, motions: Sequence[Motion | None]) -> xr.Dataset:
    """Each run at the reference's times; NaN after a failure."""
    states = np.full((len(motions), *reference.states.shape), np.nan)
    for row, motion in zip(states, motions, strict=True):
        if motion is not None:
            reached = (reference.times <= motion.t) | (motion.status != "failed")
            with np.errstate(all="ignore"):
                row[reached] = motion.vectors(reference.times[reached])[:, 0]
    return _states(reference, states, "solver", "time")


def _states(reference: Reference, flat: Any, *dims: str) -> xr.Dataset:
    dataset = reference.motion.layout.group(flat, *dims).dataset()
    return dataset.assign_coords(time=time_axis(reference))
