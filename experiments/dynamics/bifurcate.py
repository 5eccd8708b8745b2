"""The bifurcation diagram: the attractors over a parameter, and an orbit followed through it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, SolverError, StickslipError
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..outputs import Output, Outputs, read_outputs
from ..steady.balance import Balances
from ..steady.branch import Station, follow
from ..steady.equilibrium import branch_of
from ..sweeps.factors import unit
from ..sweeps.pool import Pool
from ..sweeps.study import whole_number
from .attractors import Attractor, Sweep, described_states, pace_of
from .axes import Axis, Vary, read_axes
from .continuation import LEAP, Branch, Orbit
from .frames import PEAK, peaking_states
from .legs import prepared
from .orbit import described_outputs, map_arguments, moving_frame, names_in
from .returns import Section, Strobe, autonomous, checked_returns, return_map
from .search import find_orbit
from .shooting import shoot
from .splits import cycle_at, doubled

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
    stations, marked = _steady_branch(start, axis) if period is None else ([], 0)
    peak = given.state_keys[marked] + PEAK if stations else None
    first, chosen = return_map(start, section or peak, period)
    wanted = read_outputs(first, outputs)
    if isinstance(chosen, Strobe):
        chosen.check(first)
        chosen.check(first.with_values({name: float(values[-1])}))

    branches, ending = [], ""
    if section or not stations:
        try:
            loop, _ = find_orbit(first, chosen, returns, names_in(drifting))
            loop = shoot(replace(loop.problem, free=(name,)), loop.guess)
            branches.append(_followed(Branch(loop, values[0], values[-1], wanted)))
            stations, ending = [], branches[0].ending
        except SolverError as error:
            ending = str(error).removeprefix(f"{given.name}: ")
    origins = [""] * len(branches)
    pace = pace_of(first, chosen)
    if stations:
        assert isinstance(chosen, Section)
        branches = list(_born(first, chosen, stations, axis, marked, wanted))
        origins = [_onset(own, stations) for own in branches]
        ending = branches[0].ending if branches else "no cycle is found beside the Hopf point."
        pace = min(own.orbits[0].period for own in branches) if branches else pace
    for parent in branches:  # which grows as they are followed
        for loop in parent.doublings:
            met = any(_ends_at(own, loop.unknowns[-1], 2 * loop.period) for own in branches)
            if (
                loop.problem.returns < returns * 2**doublings
                and not met
                and (split := doubled(loop))
            ):
                branches.append(
                    _followed(Branch(split[0], values[0], values[-1], wanted, split[1]))
                )
                origins.append("doubling")
    sweep = Sweep(first, chosen, name, settle, keep, pace, restarts=bool(stations))
    attractors = sweep.along(np.append(values, values[::-1]), pool)
    if not branches and not stations and all(attractor.complaint for attractor in attractors):
        raise SolverError(f"{given.name}: {ending}")

    orbits, shape = branches[0].orbits if branches else [], (len(given.state_keys), len(wanted))
    returns_of = [own.loop.problem.returns for own in branches] or [returns]
    root = described_states(first, pace)
    groups = {
        "/": root.merge(described_outputs(wanted)) if wanted else root,
        "attractors": _attractors(attractors, values),
        "branch": _orbits(orbits, "orbit", returns_of[0], *shape),
        "points": _orbits([own for own in orbits if own.kind], "point", returns_of[0], *shape),
    }
    for number, (own, origin) in enumerate(zip(branches, origins, strict=True), start=1):
        key = "branch" if number == 1 else f"branch_{number}"
        groups[key] = _orbits(own.orbits, "orbit", returns_of[number - 1], *shape)
        groups[key].attrs.update(origin=origin, ending=own.ending)
    if stations:
        groups["steady"] = branch_of(stations)
    study = xr.DataTree.from_dict(groups)
    study.attrs.update(parameter=name, parameter_unit=unit(given, name), map=str(chosen))
    study.attrs.update(ending=ending, moving_frame=moving_frame(given, chosen))
    arguments = {"vary": axis.text, "returns": returns, "settle": settle, "keep": keep}
    arguments |= {"doublings": doublings, **map_arguments(given, chosen)}
    if stations and section is None:
        del arguments["section"]
    if drifting is not None:
        arguments["drifting"] = ",".join(names_in(drifting) or ())
    if wanted:
        arguments["outputs"] = {own.name: own.text for own in wanted}
    return as_study(study, "bifurcate", given, arguments)


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    points, outputs = [], {}
    for number, key in enumerate(branches_of(study), start=1):
        own = study[key].to_dataset()
        table = own[["kind", "value", "period"]].to_dataframe().assign(branch=number)
        points += table.query("kind != ''").to_dict("records")
        if number == 1 and "outputs" in own:
            outputs = {
                name: own["outputs"].sel(output=name).values for name in own["output"].values
            }
    first = study["branch"]
    onsets = (study[key].attrs.get("origin") for key in branches_of(study))
    return {
        "points": points,
        "ending": study.attrs["ending"],
        "onset": next((onset for onset in onsets if onset in ("gentle", "jump")), None),
        "values": first["value"].values,
        "stable": first["stable"].values,
        "outputs": {str(name): own for name, own in outputs.items()},
    }


def branches_of(study: "xr.DataTree") -> list[str]:
    """The groups that hold a branch of orbits, in the order followed."""
    count = sum(key.startswith("branch") for key in study.children)
    return ["branch", *(f"branch_{number}" for number in range(2, count + 1))]


def _followed(branch: Branch) -> Branch:
    branch.follow()
    return branch


def _ends_at(branch: Branch, value: float, period: float) -> bool:
    """Whether the branch has ended within the range at such an orbit."""
    end, near = (
        branch.orbits[-1],
        np.sqrt(LEAP) * np.array([abs(branch.last - branch.first), period]),
    )
    return bool(branch.ending and (np.abs([end.value - value, end.period - period]) < near).all())


def _steady_branch(scenario: Scenario, axis: Axis) -> tuple[list[Station], int]:
    """The steady states if they have a Hopf point, and a state that swings in its cycle."""
    with suppress(StickslipError):
        moving = autonomous(scenario)
        stations, _ = follow(Balances(moving, [axis.name]), axis.values)
        candidates = [moving.state_keys.index(name) for name in peaking_states(moving)]
        for station in stations:
            shape = station.spectrum.shapes[station.critical] if station.kind == "hopf" else None
            if shape is not None and (swinging := [own for own in candidates if shape[own]]):
                return stations, swinging[0]
    return [], 0


def _born(
    scenario: Scenario,
    section: Section,
    stations: Sequence[Station],
    axis: Axis,
    marked: int,
    outputs: Sequence[Output],
) -> Iterator[Branch]:
    """The cycles from each Hopf point, but for one at which an earlier branch has ended."""
    earlier: list[Branch] = []
    for hopf in (station for station in stations if station.kind == "hopf"):
        period = 2 * np.pi / hopf.spectrum.values[hopf.critical].imag
        if any(_ends_at(own, hopf.value, period) for own in earlier):
            continue
        if found := cycle_at(scenario, section, hopf, axis.name, marked):
            branch = _followed(Branch(found[0], axis.values[0], axis.values[-1], outputs, found[1]))
            earlier.append(branch)
            small, states = branch.orbits[0], hopf.state.states
            birth = replace(small, value=hopf.value, period=period, kind="hopf", largest=1.0)
            outputs_there = np.full(len(outputs), np.nan)
            extremes = np.array([states, states])
            branch.orbits.insert(
                0, replace(birth, states=states[None], extremes=extremes, outputs=outputs_there)
            )
            yield branch


def _onset(branch: Branch, stations: Sequence[Station]) -> str:
    """``gentle`` if small cycles exist where their mode grows, and else ``jump``."""
    birth, *early = branch.orbits[:6]
    place = next(
        i for i, own in enumerate(stations) if own.kind == "hopf" and own.value == birth.value
    )
    beside = stations[max(place - 1, 0)], stations[min(place + 1, len(stations) - 1)]
    way = np.sign(max(beside, key=lambda own: own.spectrum.unstable).value - birth.value)
    smooth = list(takewhile(lambda own: not own.kind, early)) or early[:1]
    noise = branch.shortest * abs(branch.last - branch.first)
    return "gentle" if way * (smooth[-1].value - birth.value) > noise else "jump"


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
