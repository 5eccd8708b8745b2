"""The bifurcation diagram: the attractors over a parameter, and an orbit followed through it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..sweeps.factors import Spec, levels, unit
from ..sweeps.pool import Pool
from ..sweeps.study import whole_number
from .attractors import Attractor, Sweep, described_states, pace_of
from .continuation import Branch, Orbit
from .legs import prepared
from .orbit import map_arguments, names_in
from .returns import Strobe, checked_returns, return_map
from .search import find_orbit
from .shooting import shoot

if TYPE_CHECKING:
    import xarray as xr

MAX_NUMBERS = 50_000_000
"""In all the kept states: 400 MB."""


def bifurcate(
    scenario: Scenario,
    vary: str | Mapping[str, Spec] = "",
    *,
    section: str | None = None,
    period: str | float | None = None,
    returns: int = 1,
    drifting: str | Sequence[str] | None = None,
    settle: int = 400,
    keep: int = 100,
    workers: int | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Draw the attractors over a parameter, and follow the orbit that is found at its first value.

    Parameters
    ----------
    vary
        ``"NAME=FROM:TO:COUNT"``, or ``{NAME: values}`` with values that rise or fall.
    section, period, returns, drifting
        As for `orbit`.
    settle, keep
        At each value, how many returns to leave out, and how many to keep after those.
    workers
        How many cores to use; by default all. The results do not depend on it.
    **settings
        As for `orbit`.

    Returns
    -------
    xarray.DataTree
        ``attractors`` has the ``states`` at each ``value``, on the ``way`` out and back. ``branch``
        has the orbits in the order met, and ``points`` the bifurcations among them.
    """
    import xarray as xr

    scenario, pool = prepared(scenario, settings), Pool(workers)
    name, text, values = _varied(scenario, vary)
    settle, keep = whole_number("settle", settle, 0, 10**9), whole_number("keep", keep, 1, 10**6)
    if 2 * len(values) * keep * len(scenario.state_keys) > MAX_NUMBERS:
        raise ScenarioError(
            f"the diagram is over {MAX_NUMBERS:,} numbers; give fewer values, or lower --keep."
        )
    first, last = (scenario.with_values({name: value}) for value in values[[0, -1]].tolist())
    chosen, returns = return_map(first, section, period), checked_returns(returns)
    if isinstance(chosen, Strobe):
        chosen.check(first)
        chosen.check(last)

    orbits: list[Orbit] = []
    try:
        loop, _ = find_orbit(first, chosen, returns, names_in(drifting))
    except SolverError as error:
        ending = str(error)
    else:
        loop = shoot(replace(loop.problem, free=(name,)), loop.guess)
        branch = Branch(loop, values[0], values[-1])
        branch.follow()
        orbits, ending = branch.orbits, branch.ending
    sweep = Sweep(scenario, chosen, name, settle, keep, pace_of(first, chosen))
    attractors = sweep.along(np.append(values, values[::-1]), pool)
    if not orbits and all(attractor.complaint for attractor in attractors):
        raise SolverError(ending)

    shape = (returns, len(scenario.state_keys))
    study = xr.DataTree.from_dict(
        {
            "/": described_states(first, sweep.pace),
            "attractors": _attractors(attractors, values),
            "branch": _orbits(orbits, "orbit", shape),
            "points": _orbits([own for own in orbits if own.kind], "point", shape),
        }
    )
    study.attrs.update(parameter=name, parameter_unit=unit(scenario, name), map=str(chosen))
    study.attrs["ending"] = ending.removeprefix(f"{scenario.name}: ")
    arguments = {"vary": text, "returns": returns, "settle": settle, "keep": keep}
    if drifting is not None:
        arguments["drifting"] = ",".join(names_in(drifting) or ())
    return as_study(study, "bifurcate", scenario, arguments | map_arguments(scenario, chosen))


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    points = study["points"].to_dataset()[["kind", "value", "period"]]
    return {"points": points.to_dataframe().to_dict("records"), "ending": study.attrs["ending"]}


def _varied(scenario: Scenario, vary: str | Mapping[str, Spec]) -> tuple[str, str, Floats]:
    """The parameter's name, the text that says how it varies, and its values."""
    given = dict([vary.partition("=")[::2]]) if isinstance(vary, str) else dict(vary)
    if len(given) != 1 or not all(len(spec) for spec in given.values() if isinstance(spec, str)):
        raise ScenarioError("one parameter must vary; give --vary NAME=FROM:TO:COUNT.")
    ((name, spec),) = given.items()
    name = name.strip()
    if name not in scenario.declared:
        hint = suggestion(name, scenario.declared)
        raise ScenarioError(f"{name} is not a parameter of {scenario.name}. {hint}")
    if isinstance(spec, str) and spec.count(":") == 1:
        raise ScenarioError(f"{name}={spec} lacks a count of values; give {name}={spec}:200.")
    values = levels(scenario, name, spec)
    if len(values) < 2 or not ((np.diff(values) > 0).all() or (np.diff(values) < 0).all()):
        raise ScenarioError(f"{name}: give two or more values that keep rising, or keep falling.")
    text = spec if isinstance(spec, str) else ",".join(map(repr, values.tolist()))
    return name, f"{name}={text}", values


def _attractors(found: Sequence[Attractor], values: Floats) -> "xr.Dataset":
    import xarray as xr

    ways = found[: len(values)], found[len(values) :][::-1]
    return xr.Dataset(
        {
            "states": (
                ("way", "value", "sample", "state"),
                np.array([[own.states for own in way] for way in ways]),
            ),
            "complaint": (("way", "value"), [[own.complaint for own in way] for way in ways]),
        },
        {"way": ["out", "back"], "value": values},
    )


def _orbits(orbits: Sequence[Orbit], dimension: str, shape: tuple[int, int]) -> "xr.Dataset":
    import xarray as xr

    types = {"kind": str, "value": float, "period": float, "largest": float, "stable": bool}
    columns: dict[str, Any] = {
        name: (dimension, np.array([getattr(own, name) for own in orbits], dtype=dtype))
        for name, dtype in types.items()
    }
    states = np.reshape([own.states for own in orbits], (len(orbits), *shape))
    return xr.Dataset({**columns, "states": ((dimension, "return", "state"), states)})
