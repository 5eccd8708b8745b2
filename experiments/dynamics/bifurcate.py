"""The bifurcation diagram: the attractors over a parameter, and an orbit followed through it."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..outputs import Outputs, read_outputs
from ..steady.equilibrium import branch_of
from ..sweeps.factors import unit
from ..sweeps.pool import Pool
from ..sweeps.study import whole_number
from .attractors import Attractor, Sweep, described_states, pace_of
from .axes import Vary, read_axes
from .branches import Branches, steady_branch
from .frames import PEAK, but_of_peaks
from .kept import Orbit
from .legs import leg_warnings, prepared
from .orbit import described_outputs, map_arguments, moving_frame, names_in
from .returns import Strobe, checked_returns, return_map

if TYPE_CHECKING:
    import xarray as xr

MAX_NUMBERS = 50_000_000
"""In all the kept states: 400 MB."""


def bifurcate(
    scenario: Scenario,
    vary: Vary = (),
    *,
    section: str | None = None,
    period: str | float | None = None,
    returns: int = 1,
    drifting: str | Sequence[str] | None = None,
    outputs: Outputs = (),
    doublings: int = 3,
    settle: int = 400,
    keep: int = 100,
    workers: int | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Draw the attractors over a parameter, and follow the orbit that is found at its first value.

    If the steady state of a model without ``t`` has Hopf points in the range, the cycles that are
    born at those are followed instead, unless a `section` is named that has such an orbit.

    Parameters
    ----------
    vary
        ``"NAME=FROM:TO:COUNT"``, or ``{NAME: values}`` with values that rise or fall.
    section, period, returns, drifting, outputs
        As for `orbit`.
    doublings
        How many period doublings in a row to follow.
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
        has the orbits in the order met, and ``points`` the bifurcations among them. Further
        branches are ``branch_2`` and so on, and ``steady`` has the states at which cycles are born.

    Notes
    -----
    Each value starts where the one before it ended. If that start is impossible, as when a wall has
    moved past it, the value starts from the scenario's own. A run that fails leaves a gap, and its
    reason in ``attractors/complaint``.

    With more than 64 values, only about 64 are run one after another in each direction. Those
    between them are then run on all cores, each starting where its neighbour ended. No result
    depends on the number of ``--workers``, and memory does not grow with ``--settle``.

    The group ``branch`` holds the first branch, with its bifurcations in ``points``, and
    ``branch_2`` and so on hold the others. ``--json`` prints the ``points`` of all in the order
    met, each with its ``branch``; the ``onset``; the ``values``, ``branches``, ``stable`` and
    ``outputs`` of all orbits; and the first branch's ``ending``, if it stops early.

    A step along the branch is taken only if the orbit keeps its events and its number of unstable
    multipliers, and is halved otherwise. With ``event`` that locates a point to about 1e-8 of the
    range, or 1e-5 where the change is itself near rounding, as at some slidings. A step is at most
    1/50 of the range, and shortens while a multiplier nears the unit circle, or two near each other
    on it. Two points that undo each other within one step and give no such sign, such as two
    grazings, may be missed. Orbits that split off at a branch point or a torus are not followed.

    For cycles from Hopf points, the figure shows the steady state, kept in the group ``steady``,
    and the lowest and highest value on each cycle. ``--returns``, or a ``--section`` that has an
    orbit at FROM, asks for that orbit instead.
    """
    import xarray as xr

    given, pool = prepared(scenario, settings), Pool(workers)
    axes = read_axes(given, vary, given.declared, "a parameter")
    if len(axes) != 1:
        raise ScenarioError("one parameter must vary; give --vary NAME=FROM:TO:COUNT.")
    (axis,), returns = axes, checked_returns(returns)
    name, values, doublings = axis.name, axis.values, whole_number("doublings", doublings, 0, 8)
    settle, keep = whole_number("settle", settle, 0, 10**9), whole_number("keep", keep, 1, 10**6)
    if 2 * len(values) * keep * len(given.state_keys) > MAX_NUMBERS:
        raise ScenarioError(
            f"the diagram is over {MAX_NUMBERS:,} numbers; give fewer values, or lower --keep."
        )
    start = given.with_values({name: float(values[0])})
    stations, marked = steady_branch(start, axis) if period is None and returns == 1 else ([], 0)
    peak = given.state_keys[marked] + PEAK if stations else None
    first, chosen = return_map(start, section or peak, period)
    wanted = read_outputs(first, outputs)
    if isinstance(chosen, Strobe):
        chosen.check(first)
        chosen.check(first.with_values({name: float(values[-1])}))

    branches, ending = (
        Branches(first, chosen, axis, wanted),
        "no cycle is found beside a Hopf point.",
    )
    if section or not stations:
        try:
            branches.from_ends(returns, names_in(drifting))
            stations = []
        except SolverError as error:
            ending = ending if stations else str(error).removeprefix(f"{given.name}: ")
    if stations:
        branches.from_hopf_points(stations, marked)
    branches.from_doublings(returns * 2**doublings)
    leading = branches.followed[0] if branches.followed else None
    pace = leading.orbits[0].period if leading and stations else pace_of(first, chosen)
    sweep = Sweep(first, chosen, name, settle, keep, pace, restarts=bool(stations))
    attractors = sweep.along(np.append(values, values[::-1]), pool)
    if not (leading or stations) and all(attractor.complaint for attractor in attractors):
        raise SolverError(f"{given.name}: {ending}")

    root = described_states(first, pace)
    groups = {
        "/": root.merge(described_outputs(wanted)) if wanted else root,
        "attractors": _attractors(attractors, values),
        **_groups(branches, returns),
    }
    if stations:
        groups["steady"] = branch_of(stations)
    study = xr.DataTree.from_dict(groups)
    study.attrs.update(parameter=name, parameter_unit=unit(given, name), map=str(chosen))
    study.attrs["ending"] = leading.ending if leading else ending
    study.attrs.update(moving_frame=moving_frame(given, chosen))
    arguments = {"vary": axis.text, "returns": returns, "settle": settle, "keep": keep}
    arguments |= {"doublings": doublings, **map_arguments(given, chosen)}
    if stations and section is None:
        del arguments["section"]
    if drifting is not None:
        arguments["drifting"] = ",".join(names_in(drifting) or ())
    if wanted:
        arguments["outputs"] = {own.name: own.text for own in wanted}
    warnings = Counter([*branches.warnings(), *(own.warning for own in attractors)])
    warnings[leg_warnings(first, None, pace)] += 1
    return as_study(study, "bifurcate", given, arguments, but_of_peaks(warnings, given))


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    import xarray as xr

    groups = [study[key].to_dataset().drop_dims(["return", "state"]) for key in branches_of(study)]
    numbered = (
        own.assign(branch=("orbit", np.full(own.sizes["orbit"], n)))
        for n, own in enumerate(groups, 1)
    )
    orbits = xr.concat(numbered, "orbit", data_vars="minimal")
    points = orbits[["kind", "value", "period", "branch"]].to_dataframe().query("kind != ''")
    origins = (own.attrs.get("origin") for own in groups)
    names = orbits["output"].values.tolist() if "outputs" in orbits else []
    return {
        "points": points.to_dict("records"),
        "ending": study.attrs["ending"],
        "onset": next((origin for origin in origins if origin in ("gentle", "jump")), None),
        "values": orbits["value"].values,
        "branches": orbits["branch"].values,
        "stable": orbits["stable"].values,
        "outputs": {name: orbits["outputs"].sel(output=name).values for name in names},
    }


def branches_of(study: "xr.DataTree") -> list[str]:
    """The groups that hold a branch of orbits, in the order followed."""
    count = sum(key.startswith("branch") for key in study.children)
    return ["branch", *(f"branch_{number}" for number in range(2, count + 1))]


def _groups(branches: Branches, returns: int) -> dict[str, "xr.Dataset"]:
    """``branch`` and its ``points``, which may be empty, and a group for each further branch."""
    sizes = len(branches.scenario.state_keys), len(branches.outputs)
    orbits = branches.followed[0].orbits if branches.followed else []
    groups = {
        "branch": _orbits(orbits, "orbit", returns, *sizes),
        "points": _orbits([own for own in orbits if own.kind], "point", returns, *sizes),
    }
    for index, (own, origin) in enumerate(zip(branches.followed, branches.origins, strict=True)):
        group = _orbits(own.orbits, "orbit", own.loop.problem.returns, *sizes)
        key = f"branch_{index + 1}" if index else "branch"
        groups[key] = group.assign_attrs(origin=origin, ending=own.ending)
    return groups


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


def _orbits(
    orbits: Sequence[Orbit], dimension: str, returns: int, states: int, outputs: int
) -> "xr.Dataset":
    import xarray as xr

    types = {"kind": str, "value": float, "period": float, "largest": float, "stable": bool}
    columns: dict[str, Any] = {
        name: (dimension, np.array([getattr(own, name) for own in orbits], dtype=dtype))
        for name, dtype in types.items()
    }
    at_returns = np.reshape([own.states for own in orbits], (-1, returns, states))
    columns["states"] = (dimension, "return", "state"), at_returns
    extremes = np.reshape([own.extremes for own in orbits], (-1, 2, states))
    for name, own in zip(("lowest", "highest"), extremes.swapaxes(0, 1), strict=True):
        columns[name] = (dimension, "state"), own
    harmonic = np.reshape([own.harmonic for own in orbits], (-1, states))
    if np.isfinite(harmonic).any():
        columns["amplitude"] = (dimension, "state"), np.abs(harmonic)
        columns["phase"] = (dimension, "state"), np.degrees(np.unwrap(np.angle(harmonic), axis=0))
    if outputs:
        columns["outputs"] = (
            (dimension, "output"),
            np.reshape([o.outputs for o in orbits], (-1, outputs)),
        )
    return xr.Dataset(columns)
