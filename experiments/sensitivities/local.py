"""Exact derivatives at the scenario's own values, and the range in which each holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import SolverError
from ...core.motion import Motion
from ...core.scene import thinned
from ...solvers.registry import EVENT, TOLERANCES, resolve
from ...solvers.solve import solve
from ..checking.second import compiled, recut, refined
from ..checking.single import cure
from ..outputs import measure_warnings
from ..sweeps.factors import nominal, unit
from ..sweeps.plan import Progress
from .differences import SIGNIFICANT, gain_of
from .linear import TOLERANCE, Tangent
from .ranges import NEAREST, Search, scale
from .results import Jets, Results, numbered
from .sequences import course, impact_names, moment

if TYPE_CHECKING:
    import xarray as xr

_SIDES = (-1, 1)
_SAMPLES = 64

_FINEST = 1e-10
"""No smaller share of a result is told from zero, however tight the tolerance."""

_PRINTED = 1e-3
"""Findings give three digits."""


def derivatives(
    results: Results, wrt: Sequence[str], progress: Progress | None, *, ranges: bool
) -> tuple[dict[str, "xr.Dataset"], list[str]]:
    """The groups of a local study, and its warnings."""
    import xarray as xr

    scenario, report = results.scenario, progress or (lambda done, total: None)
    report(0, len(wrt))
    motion = solve(scenario, wrt=tuple(wrt))
    jets, search = results.jets(scenario, motion), Search.around(scenario, motion)
    near = replace(results, scenario=search.scenario)
    centre = jets if search.motion is motion else near.jets(near.scenario, search.motion)
    sizes = _sizes(results, motion, jets)
    states = np.array([sizes[key] for key in scenario.state_keys])
    gains = gain_of(motion.final[1:] * [[scale(scenario, name)] for name in wrt], states).tolist()
    magnitudes = results.magnitudes(jets)
    terms = dict(zip(sizes, np.fmax([*sizes.values()], magnitudes).tolist(), strict=True))
    resolution = max(10 * (resolve(scenario.settings).rtol or 0), _FINEST) * magnitudes
    second, advice = _second_jets(results, motion)
    if second:
        # The solver's error, or grown rounding, tells less from zero. Much less is a warning.
        scales = [scale(scenario, name) for name in wrt]
        with np.errstate(invalid="ignore"):
            apart = [np.abs(jets[key] - second[key])[1:] * scales for key in results.units]
        blur = SIGNIFICANT * np.fmax.reduce(apart, axis=1, initial=0)
        resolution = np.fmax(resolution, np.minimum(blur, _PRINTED * magnitudes))
    # The derivatives of a fixed step predict its own results, and not the exact ones.
    trials = near if scenario.settings.step is None else results
    notes, searches = [], []
    for column, (name, gain) in enumerate(zip(wrt, gains, strict=True), start=1):
        note, doubted = _doubt(search, results.times, name, gain), [*centre]
        if not note and (wrong := near.unconfirmed(name, centre, column, gain, terms)):
            note = _unconfirmed(wrong)
            # A corner in an output says nothing against the motion's own derivatives.
            doubted = doubted if wrong.keys() & scenario.state_keys else [*wrong]
        if note:
            limits = dict(zip(centre, near.limits(name, centre, gain), strict=True))
            for key in doubted:
                jets[key][column] = limits[key]
        notes.append(note or _left_open(results, jets, second, column, advice))
        if ranges:
            slopes = np.array([jets[key][column] for key in results.units])
            line = Tangent(trials, name, gain, slopes, magnitudes, resolution)
            searches.append(_ranges(search, line))
        report(column, len(wrt))

    value, gradient = np.split(np.array([jets[key] for key in results.units]), [1], axis=1)
    nominals = np.array([nominal(scenario, name) for name in wrt])
    elasticity = gradient * nominals / np.where(value == 0, np.nan, value)
    both = ("output", "parameter")
    root = xr.Dataset(
        {
            "value": ("output", value[:, 0]),
            "resolution": ("output", resolution),
            "gradient": (both, gradient + 0.0),
            "elasticity": (both, elasticity + 0.0),
            "nominal": ("parameter", nominals),
            "note": ("parameter", notes),
        },
        coords={
            "output": list(results.units),
            "parameter": list(wrt),
            "unit": ("output", list(results.units.values())),
            "parameter_unit": ("parameter", [unit(scenario, name) for name in wrt]),
        },
    )
    if ranges:
        found = {key: np.array([own[key] for own in searches]) for key in searches[0]}
        linear = found.pop("linear_range").transpose(2, 0, 1)
        root = root.assign_coords(side=["below", "above"]).assign(
            {key: (("parameter", "side"), values) for key, values in found.items()}
        )
        root["linear_range"] = (*both, "side"), linear, {"tolerance": TOLERANCE}
    delays = np.array([jets[key][1:] for key in numbered(course(motion).events)])
    events = (
        motion.events()
        .dataset()[["time", "name", "bodies"]]
        .assign(gradient=(("event", "parameter"), delays.reshape(-1, len(wrt)) + 0.0))
    )
    warnings = _inexact(results, wrt, jets, second, (sizes, terms), advice) if second else []
    own = np.array([jets[output.name][0] for output in results.outputs])
    whole = motion if motion.samples is None or np.isfinite(own).all() else results.whole_run()
    warnings += measure_warnings(results.outputs, own, scenario, whole, results.after)
    return {"/": root, "events": events}, warnings


def _unconfirmed(has_corner: Mapping[str, bool]) -> str:
    bent, others = ([key for key in has_corner if has_corner[key] == b] for b in (True, False))
    notes = [f"nearby runs show a corner or a jump in {key}" for key in bent[:1]]
    notes += [
        f"nearby runs do not confirm the derivative of {key}, which rounding errors or a "
        "singularity may have spoilt"
        for key in others[:1]
    ]
    return "; ".join(notes)


def _second_jets(results: Results, motion: Motion) -> tuple[Jets, str]:
    """Those of a solution that errs differently, none if it fails; and words for how it does.

    A derivative can be far less exact than its result. So it is in an impact at a loose tolerance,
    in a state of rest that every method keeps exactly, and where it grows vast and cancels again.
    """
    scenario, usual = results.scenario, TOLERANCES[0]
    settings = resolve(scenario.settings)
    if (scenario.settings.rtol or 0) > usual:
        settings = replace(scenario.settings, rtol=usual, atol=None)
        advice = f"at rtol = {usual:g}; tighten the tolerance."
    elif settings.solver != EVENT:
        settings, advice = compiled(settings), f"with the solver event. {cure(settings)}"
    else:
        settings = recut(refined(settings), motion.duration, 0)
        advice = "with other steps, so rounding errors have spoilt it."
    tight = replace(scenario, settings=settings)
    try:
        return results.jets(tight, solve(tight, wrt=motion.wrt)), advice
    except SolverError:
        return {}, advice


def _left_open(results: Results, jets: Jets, second: Jets, column: int, advice: str) -> str:
    """For a derivative that only the solver's error hides, as among the peaks of a constant."""
    for key in results.units if second else ():
        if np.isnan(jets[key][column]) and np.isfinite(other := second[key][column]):
            words = f"the solver's error hides the derivative of {key}, which is {other:.4g}"
            return f"{words} {advice}".removesuffix(".")
    return ""


def _inexact(
    results: Results,
    wrt: Sequence[str],
    jets: Jets,
    second: Jets,
    magnitudes: tuple[Mapping[str, float], Mapping[str, float]],
    advice: str,
) -> list[str]:
    """A sentence on the derivatives whose printed digits the `second` jets do not share.

    `magnitudes` are those of the results, and of terms that cancel in them.
    """
    (sizes, terms), wrong = magnitudes, dict[str, str]()
    for key, (column, name) in product(results.units, enumerate(wrt, start=1)):
        slope, better, step = jets[key][column], second[key][column], scale(results.scenario, name)
        size = max(abs(better) * step, sizes[key], _PRINTED * terms[key])
        if abs(slope - better) * step > _PRINTED * size:
            words = f"the derivative of {key} by {name} is {slope:.4g}, but {better:.4g} {advice}"
            wrong.setdefault(key, words)
    others = [f"Derivatives of {', '.join([*wrong][1:])} are in doubt too."] * (len(wrong) > 1)
    return [" ".join([first, *others]) for first in islice(wrong.values(), 1)]


def _sizes(results: Results, motion: Motion, jets: Jets) -> dict[str, float]:
    """The size of each result. One with a unit is as large as any state with that unit gets."""
    scenario = results.scenario
    times = np.linspace(0, motion.duration, _SAMPLES) if motion.samples is None else motion.samples
    peaks = np.abs(motion.vectors(motion.t_start + thinned(times, _SAMPLES))[:, 0]).max(axis=0)
    largest: dict[str, float] = {}
    for key, peak in zip(scenario.state_keys, peaks.tolist(), strict=True):
        largest[results.units[key]] = max(peak, largest.get(results.units[key], 0.0))
    states = set(scenario.state_keys)
    return {
        key: max(
            abs(jets[key][0]), largest.get(own, 0) * (key.partition("@")[0] in states or bool(own))
        )
        for key, own in results.units.items()
    }


def _ranges(search: Search, line: Tangent) -> dict[str, Any]:
    """The variables that say how far one parameter can move, each with an entry for each side."""
    searches, found = {"": search}, dict[str, Any]()
    if impacts := impact_names(search.scenario):
        searches["impact_"] = replace(search, only=impacts)
    for prefix, own in searches.items():
        edges = [own.edge(line.name, side, line.gain) for side in _SIDES]
        found[f"{prefix}range"] = [edge.value for edge in edges]
        found[f"{prefix}change"] = [edge.happens for edge in edges]
    ratio = 1.1 if search.is_cheap and line.results.scenario is search.scenario else 2.0
    found["linear_range"] = [line.edges(side, ratio) for side in _SIDES]
    return found


def _doubt(search: Search, times: Sequence[float], name: str, gain: float) -> str:
    """Why the derivative carried along the run cannot be taken as it is, if it cannot."""
    scenario, motion = search.scenario, search.motion
    value, column = nominal(scenario, name), motion.wrt.index(name)
    run, clock = course(motion), scenario.model.time_unit
    if (kink := motion.kinks[column]) >= 0:
        at = min(kink, len(run.events) - 1)
        place = f" at {run.events[at]}, {moment(run.times[at], clock)}" if run.events else ""
        return f"the run has a tie or a graze{place}"
    for side in _SIDES:
        edge = search.edge(name, side, gain, nearest_only=True)
        if edge.changes and edge.value == value:
            return f"with the least change, {edge.happens}"
    reach = NEAREST * scale(scenario, name) / gain * np.abs(motion.log.delay[:, column])
    for time in times:
        for event in np.flatnonzero(np.abs(run.times - time) < reach).tolist():
            return f"{moment(time, clock)} is the very moment of {run.events[event]}"
    return ""
