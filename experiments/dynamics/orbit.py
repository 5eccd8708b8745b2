"""A periodic orbit, stable or not, with its Floquet multipliers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...solvers.runtime.system import MAX_DERIVATIVES
from ...solvers.solve import initial_values
from ...storage.run import Run
from ...storage.study import as_study
from ..resume import Point
from ..sweeps.factors import unit
from .legs import first_warnings, leg, prepared
from .returns import Section, Strobe, checked_returns, return_map
from .search import find_orbit
from .shooting import Loop, shoot

if TYPE_CHECKING:
    import xarray as xr


def orbit(
    scenario: Scenario,
    *,
    section: str | None = None,
    period: str | float | None = None,
    returns: int = 1,
    drifting: str | Sequence[str] | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Find the periodic orbit near the scenario's start, by Newton's method on a return map.

    Parameters
    ----------
    section
        The event at which a model without ``t`` returns. By default its rarest.
    period
        For a model with ``t``: the period of its force, as a number or an expression.
    returns
        How many returns the orbit takes to close.
    drifting
        States that need not come back, since nothing depends on them. By default they are found.
    **settings
        As for `simulate`. The solver is `event`, unless the scenario names one.

    Returns
    -------
    xarray.DataTree
        ``period`` and ``stable``; the groups ``multipliers``, ``section`` (the state there, and its
        drift) and ``derivatives`` (of the period); and the groups of a run once around.

    Raises
    ------
    SolverError
        If there is no orbit nearby.
    """
    import xarray as xr

    scenario = prepared(scenario, settings)
    chosen, returns = return_map(scenario, section, period), checked_returns(returns)
    if isinstance(chosen, Strobe):
        chosen.check(scenario)
    loop, waited = find_orbit(scenario, chosen, returns, names_in(drifting))
    first = _nearest_return(loop)
    run = Run(_once_around(loop, first), scenario, scenario.settings)
    names = [parameter.name for parameter in scenario.model.parameters]
    groups = {
        "/": xr.Dataset({"period": loop.period, "stable": loop.stability == "stable"}),
        "multipliers": _multipliers(loop),
        "section": _section(loop, first),
        "derivatives": xr.Dataset(
            {
                "value": ("parameter", np.array([scenario.parameters[name] for name in names])),
                "period_gradient": ("parameter", _period_gradient(loop, names)),
            },
            {"parameter": np.array(names, dtype=str)},
        ),
        **{path: group.dataset() for path, group in run.groups().items()},
    }
    study = xr.DataTree.from_dict(groups)
    study.attrs.update(map=str(chosen), settled=waited, fewest_returns=_fewest_returns(loop))
    study.attrs.update(stability=loop.stability, verdicts=run.attrs["verdicts"])
    study.attrs["warnings"] = first_warnings(scenario, loop.period)
    arguments = map_arguments(scenario, chosen) | {"returns": returns, "drifting": _drifting(loop)}
    return as_study(study, "orbit", scenario, arguments)


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    multipliers, section = study["multipliers"], study["section"].to_dataset()
    drifting = section.sel(state=section["drifting"])
    return {
        "period": study["period"].item(),
        "state": section["value"].to_series().to_dict(),
        "multipliers": np.column_stack([multipliers["real"], multipliers["imaginary"]]),
        "stable": bool(study["stable"]),
        "drift": drifting["drift"].to_series().to_dict(),
        "period_gradient": study["derivatives"]
        .to_dataset()["period_gradient"]
        .to_series()
        .to_dict(),
    }


def names_in(given: str | Sequence[str] | None) -> list[str] | None:
    """The names in a list, or in text with commas between them."""
    if given is None:
        return None
    names = given.split(",") if isinstance(given, str) else map(str, given)
    return list(filter(None, map(str.strip, names)))


def map_arguments(scenario: Scenario, chosen: Section | Strobe) -> dict[str, Any]:
    """The arguments that give this return map again, with the same solver."""
    own = (
        {"section": chosen.event}
        if isinstance(chosen, Section)
        else {"period": chosen.formula.text}
    )
    return {**own, "solver": scenario.settings.name}


def _drifting(loop: Loop) -> str:
    keys = loop.motion.layout.keys
    return ",".join(key for index, key in enumerate(keys) if index not in loop.problem.kept)


def _multipliers(loop: Loop) -> "xr.Dataset":
    import xarray as xr

    decisive, trivial = loop.spectrum
    values = np.append(decisive, [] if trivial is None else [trivial])
    values[np.abs(values) < 1e-12 * np.abs(values).max()] = 0  # all that is left is rounding
    order = np.lexsort((-values.imag, -np.abs(values)))
    columns = {
        "real": values.real,
        "imaginary": values.imag,
        "modulus": np.abs(values),
        "trivial": np.arange(len(values)) >= len(decisive),
    }
    return xr.Dataset({name: ("multiplier", own[order]) for name, own in columns.items()})


def _nearest_return(loop: Loop) -> int:
    """Of several returns, the one nearest to the scenario's start."""
    start = np.array(list(initial_values(loop.guess.scenario).values()))
    offsets = (loop.return_states - start)[:, loop.problem.kept] / loop.scale
    return int(np.linalg.norm(offsets, axis=1).argmin())


def _once_around(loop: Loop, first: int) -> Motion:
    """The motion from that return to itself, with the clock at the scenario's start."""
    scenario, chosen, wait = loop.guess.scenario, loop.problem.map, loop.return_times[first]
    if isinstance(chosen, Strobe):
        point = Point.at_end(leg(scenario, loop.guess.point, wait)).loosened(scenario)
        return leg(scenario, replace(point, time=scenario.t_start), chosen.edge * loop.period)
    times = loop.motion.log.time[[name == chosen.event for name, _ in loop.motion.sequence()]]
    there, around = (f"{chosen.event}:{(times <= end).sum()}" for end in (wait, loop.period))
    point = Point.at_end(leg(scenario, loop.guess.point, 2 * loop.period, until=there))
    return leg(scenario, replace(point, time=scenario.t_start), 2 * loop.period, until=around)


def _section(loop: Loop, first: int) -> "xr.Dataset":
    import xarray as xr

    scenario, kept, state = loop.guess.scenario, loop.problem.kept, loop.return_states[first]
    drifting = ~np.isin(np.arange(len(state)), kept)
    columns = {
        "value": state,
        "drifting": drifting,
        "drift": np.where(drifting, loop.end[0] - loop.guess.point.state, 0.0),
        "unit": np.array([unit(scenario, key) for key in scenario.state_keys], dtype=str),
    }
    coordinates = {"state": list(scenario.state_keys)}
    return xr.Dataset({name: ("state", own) for name, own in columns.items()}, coordinates)


def _period_gradient(loop: Loop, names: Sequence[str]) -> Floats:
    """By the implicit function theorem; NaN if the orbit is one of a family, or at a fold."""
    problem, size = loop.problem, len(loop.guess.point.state)
    if isinstance(problem.map, Strobe):
        return problem.returns * problem.map.gradient(loop.guess.scenario, tuple(names))
    gradient = np.full(len(names), np.nan)
    if (np.abs(loop.spectrum[0] - 1) < np.sqrt(loop.margin)).any():
        return gradient
    room = max(MAX_DERIVATIVES - size, 1)
    for first in range(0, len(names), room):
        own = shoot(replace(problem, free=tuple(names[first : first + room])), loop.guess)
        by_states, by_parameters = np.hsplit(own.jacobian, [len(problem.kept)])
        shift = -np.linalg.solve(by_states, by_parameters)
        gradient[first : first + room] = own.delay[size:] + own.delay[problem.kept] @ shift
    return gradient


def _fewest_returns(loop: Loop) -> int:
    """After how many returns the orbit first closes."""
    states = loop.return_states[:, loop.problem.kept] / loop.scale
    same = np.abs(states[1:] - states[0]).max(axis=1) < 1e-6
    return int(np.append(same, True).argmax()) + 1
