"""Exact derivatives at the scenario's own values, and the range in which each holds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.signals import Signals
from ...solvers.solve import solve
from ..outputs import Output
from ..sweeps.factors import nominal, unit
from .jets import Jets, jets_of, limits, numbered, unconfirmed
from .ranges import NEAREST, Search, scale
from .sequences import course, impact_names

if TYPE_CHECKING:
    import xarray as xr


def derivatives(
    scenario: Scenario,
    wrt: Sequence[str],
    outputs: Sequence[Output],
    times: Sequence[float],
    *,
    ranges: bool,
) -> dict[str, "xr.Dataset"]:
    """The groups of a local study."""
    import xarray as xr

    motion = solve(scenario, wrt=tuple(wrt))
    jets = jets_of(motion, times)
    search = Search.around(scenario, motion)
    notes = [_doubt(search, name, times) for name in wrt]
    for column, (name, note) in enumerate(zip(wrt, notes, strict=True), start=1):
        if note:
            centre = jets_of(search.motion, times)
            for key, limit in zip(
                centre, limits(search.scenario, name, times, centre), strict=True
            ):
                jets[key][column] = limit

    results = _results(scenario, motion, wrt, outputs, times, jets)
    value, gradient = np.split(np.array([jet for jet, _ in results.values()]), [1], axis=1)
    nominals = np.array([nominal(scenario, name) for name in wrt])
    elasticity = gradient * nominals / np.where(value == 0, np.nan, value)
    both = ("output", "parameter")
    root = xr.Dataset(
        {
            "value": ("output", value[:, 0]),
            "gradient": (both, gradient + 0.0),
            "elasticity": (both, elasticity + 0.0),
            "nominal": ("parameter", nominals),
            "note": ("parameter", notes),
        },
        coords={
            "output": list(results),
            "parameter": list(wrt),
            "unit": ("output", [own for _, own in results.values()]),
        },
    )
    if ranges:
        root = root.assign_coords(side=["below", "above"]).assign(_ranges(search, wrt, ""))
        if impacts := impact_names(scenario):
            root = root.assign(_ranges(replace(search, only=impacts), wrt, "impact_"))
    delays = np.array([jets[key][1:] for key in numbered(course(motion).events)])
    events = (
        motion.events()
        .dataset()[["time", "name", "bodies"]]
        .assign(gradient=(("event", "parameter"), delays.reshape(-1, len(wrt)) + 0.0))
    )
    return {"/": root, "events": events}


def _ranges(search: Search, wrt: Sequence[str], prefix: str) -> dict[str, Any]:
    edges = [[search.edge(name, side) for side in (-1, 1)] for name in wrt]
    ends = ("parameter", "side")
    return {
        f"{prefix}range": (ends, [[edge.value for edge in pair] for pair in edges]),
        f"{prefix}change": (ends, [[edge.happens for edge in pair] for pair in edges]),
    }


def _doubt(search: Search, name: str, times: Sequence[float]) -> str:
    """Why the derivative carried along the run cannot be taken as it is, if it cannot."""
    scenario, motion = search.scenario, search.motion
    value, column = nominal(scenario, name), motion.wrt.index(name)
    run = course(motion)
    if (kink := motion.kinks[column]) >= 0:
        at = min(kink, len(run.events) - 1)
        place = f" at {run.events[at]}, t = {run.times[at]:.4g}" if run.events else ""
        return f"the run has a tie or a graze{place}"
    for side in (-1, 1):
        edge = search.edge(name, side, nearest_only=True)
        if edge.changes and edge.value == value:
            return f"with the least change, {edge.happens}"
    reach = NEAREST * scale(scenario, name) * np.abs(motion.log.delay[:, column])
    for time in times:
        for event in np.flatnonzero(np.abs(run.times - time) < reach).tolist():
            return f"t = {time:g} is the very moment of {run.events[event]}"
    if state := unconfirmed(scenario, motion, name):
        return f"nearby runs show a corner or a jump in {state}"
    return ""


def _results(
    scenario: Scenario,
    motion: Motion,
    wrt: Sequence[str],
    outputs: Sequence[Output],
    times: Sequence[float],
    jets: Jets,
) -> dict[str, tuple[Floats, str]]:
    """The jet and unit of users' outputs, then of the states: at the end, then at `times`."""
    constants = {
        name: np.array([value, *(float(name == other) for other in wrt)])
        for name, value in scenario.parameters.items()
    }
    scales = np.array([scale(scenario, name) for name in wrt])
    units = {key: unit(scenario, key) for key in ("t", *scenario.state_keys)}
    results: dict[str, tuple[Floats, str]] = {}
    for time in (None, *times):
        suffix = "" if time is None else f"@{time!r}".removesuffix(".0")
        states = {key: jets[key, time] for key in units if (key, time) in jets}
        known = {**constants, "t": np.array([time or 0.0, *0 * scales]), **states}
        for output in outputs:
            jet = output.jet(Signals(scenario, motion, np.array([motion.t]), known), scales)[:, 0]
            results[output.name + suffix] = jet, units.get(output.text, "")
        results.update({key + suffix: (jet, units[key]) for key, jet in states.items()})
    return results
