"""Runs that are shown together: what tells each from the others, and how far they are apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.scene import thinned
from ..experiments.run import Run
from .motion.take import Distance, Take
from .motion.wording import wording_for
from .sections import amount

COMPARED_TIMES = 1000


def takes_of(runs: Sequence[Run]) -> list[Take]:
    """Each run under a label of its own, with its distance from the first."""
    labels = _labels(runs) if len(runs) > 1 else [runs[0].settings.name]
    return [
        replace(
            Take.of(label, run.drawing, run.motion, wording_for(run.record.model)),
            forces=run.forces if len(runs) == 1 and run.has_forces else xr.Dataset(),
            distance=_distance(run, runs[0], "the first run") if number else None,
            trusted_until=_end_of_trust(run),
            failure=run.failure,
        )
        for number, (label, run) in enumerate(zip(labels, runs, strict=True))
    ]


def solver_label(name: str, step: float | None, rtol: float | None, time_unit: str) -> str:
    """Such as ``euler, step 0.01 s`` or ``rk45, tolerance 1e-9``."""
    if step is not None and np.isfinite(step):
        return f"{name}, step {amount(step, time_unit)}"
    return f"{name}, tolerance {amount(rtol)}" if rtol else name


def _end_of_trust(run: Run) -> float | None:
    time = run.estimate.trusted_until if run.estimate else run.motion.t
    time = min(max(time, run.motion.span[0]), run.motion.span[1])  # it may have been resumed
    return None if time == run.motion.t else time


def _labels(runs: Sequence[Run]) -> list[str]:
    """The solver and its step, then whatever else differs between the runs."""
    facts: list[dict[str, Any]] = [
        {"scenario": Path(run.record.name).name, **run.record.parameters, **run.record.values}
        for run in runs
    ]
    labels, seen = [], Counter[str]()
    for run, own in zip(runs, facts, strict=True):
        settings = run.settings
        words = [
            solver_label(settings.name, settings.step, settings.rtol, run.motion.layout.time_unit)
        ]
        if settings.events != "locate":
            words.append("events at the step's end")
        differing = [name for name in own if any(other.get(name) != own[name] for other in facts)]
        words += [own[n] if n == "scenario" else f"{n} = {own[n]:g}" for n in differing[:2]]
        seen[label := ", ".join(words)] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels


def _distance(run: Run, first: Run, name: str) -> Distance | None:
    """While both are known; a run that was kept only at samples is compared only there."""
    own, other = run.drawing.times, first.drawing.times
    if run.motion.samples is None and first.motion.samples is None:
        # A run that has come to rest stays there while the other goes on.
        moving = [r.drawing.times[-1] for r in (run, first) if r.motion.status != "at_rest"]
        start, end = max(own[0], other[0]), min(moving, default=max(own[-1], other[-1]))
        times = np.linspace(start, end, COMPARED_TIMES if start < end else 0)
    elif run.motion.samples is None or first.motion.samples is None:
        times = other if run.motion.samples is None else own
    else:
        times = np.intersect1d(own, other)
    times = thinned(times, COMPARED_TIMES)
    if not len(times):
        return None
    return Distance.between(run.motion.at(times).dataset(), first.motion.at(times).dataset(), name)
