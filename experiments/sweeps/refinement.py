"""The solver's error in the results of many runs, from a few that are repeated more finely."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...core.settings import Settings
from ...solvers.registry import EVENT
from ...storage.shards import joined
from ..outputs import FAILURES
from .plan import Plan

_FINEST = 1e-13


def tightened(settings: Settings, parts: int = 8) -> Settings:
    """Settings whose results show the errors of these. A fixed step is cut into `parts`."""
    if settings.step is not None:
        return replace(settings, step=settings.step / parts, max_steps=parts * settings.max_steps)
    if (rtol := (settings.rtol or 0) / 100) < _FINEST:
        # No finer run can be had, so an unrelated solver checks this one.
        other = "dop853" if settings.name == EVENT else EVENT
        return replace(settings, solver=other, rtol=_FINEST, atol=_FINEST / 100)
    if isinstance(atol := settings.atol, Mapping):
        return replace(settings, rtol=rtol, atol={key: own / 100 for key, own in atol.items()})
    return replace(settings, rtol=rtol, atol=atol and atol / 100)


def solver_errors(plan: Plan) -> str:
    """As JSON: how far each result of the first and the last run moves in a finer run.

    It is empty if checks are off, or the tolerance is already near rounding error.
    """
    job, settings = replace(plan.job, events=False, states=False), plan.job.scenario.settings
    finer = tightened(settings, parts=2)
    if settings.check is False or finer.name != settings.name:
        return "{}"
    block = np.column_stack([*plan.rows(np.unique([0, plan.design.count - 1])).values()])
    first, second = (
        joined([replace(job, scenario=replace(job.scenario, settings=own))(0, block)])["runs"]
        for own in (settings, finer)
    )
    done = ~(np.isin(first["status"], FAILURES) | np.isin(second["status"], FAILURES))
    errors = {}
    for name in (str(name) for name in first if first[name].dtype.kind == "f"):
        with np.errstate(invalid="ignore"):
            change = np.abs(first[name].to_numpy() - second[name].to_numpy())[done]
        errors[name] = change.max(axis=0, initial=0, where=np.isfinite(change)).ravel().tolist()
    return json.dumps(errors)
