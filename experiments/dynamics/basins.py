"""Basins of attraction: the attractor that each start of a grid reaches."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ...core.errors import ScenarioError, SolverError, StickslipError
from ...core.motion import Floats, Ints
from ...core.scenario import Scenario
from ...core.settings import StudySettings
from ...storage.study import as_study
from ..checking.records import run_out
from ..resume import Point
from ..sweeps.factors import unit
from ..sweeps.pool import Pool
from ..sweeps.study import whole_number
from .attractors import described_states
from .axes import Axis, Vary, read_axes
from .fates import AT_REST, CAPTURE, MOST_APART, NEVER, Census, Fates, Trial
from .frames import PEAK, but_of_peaks, names_in_model, peaking_states
from .legs import leg_so_far, leg_warnings, prepared, scale_of, span_of, states_along
from .orbit import map_arguments, moving_frame
from .returns import Section, Strobe, return_map

if TYPE_CHECKING:
    import xarray as xr

MAX_STARTS = 4_000_000
CHUNK_RETURNS = 500_000
"""Of all the runs of one batch, which bounds the memory."""

SCOUTS, LONGER = 32, 16
"""So many starts that have not settled run for so many times as long, to show if that helps."""

SHOWN = 2000
"""The most points of an attractor that are stored."""


def basins(
    scenario: Scenario,
    vary: Vary = (),
    *,
    section: str | None = None,
    period: str | float | None = None,
    settle: int = 400,
    keep: int = 64,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **settings: Unpack[StudySettings],
) -> "xr.DataTree":
    """Run a grid of starts until each has settled, and tell their attractors apart.

    Parameters
    ----------
    vary
        Two initial states or parameters: ``["x=-1:1:100", "v=-1:1:100"]``, or ``{NAME: values}``.
    section, period, **settings
        As for `orbit`.
    settle
        How many returns a start gets at least, before it is said never to repeat.
    keep
        How many of the last returns are compared. Cycles of up to half as many are told.
    workers
        How many cores to use; by default all. The results do not depend on it.
    progress
        Called with the starts that are done, and their number.

    Returns
    -------
    xarray.DataTree
        ``map`` has, over the ``first`` and ``second`` axis, the number of each start's
        ``attractor`` or else its ``ending``. ``attractors`` has the ``share`` and ``returns`` of
        each, the most visited first, and ``points`` their states at the returns.

    Notes
    -----
    A run repeats after k returns if it misses itself then by less than 1e-4 of what it does after
    any fewer. The last ``--keep`` returns (64) are compared, so cycles of up to 32 returns are
    told. It is at rest if it moves by less than 1e-6 of the grid's size in the last tenth of its
    time.

    First, 32 of the starts run for ``--settle`` returns (400), to find the common cycles. A run is
    captured by a known cycle once its last 8 returns lie within 0.2% of the grid's size of it. All
    starts then run until they are captured or have settled. Those that have not after ``--settle``
    returns run again for up to 16 times as long, unless most of a further sample of 32 do not
    settle and gain nothing by that. What is left never repeats: it is chaotic, quasi-periodic, or a
    very long transient. ``lyapunov`` tells the first two apart.

    Runs are on one attractor if they have the same number of returns, and visit neighbouring cells
    of 0.2% of the grid's size, or 2% if they never repeat. A motion that is far smaller than the
    grid gets smaller cells. The cells grow while there are more than 16 attractors of one sort. Two
    states of rest are also one attractor if 21 starts on the line between them all stay where they
    are, as those of a stuck block do.

    The groups hold:

    ``attractors``
        The most visited first: the ``share`` of all starts, the ``returns`` after which it repeats,
        and a ``state_at_return``. ``returns`` is 0 for rest or steady sliding, and -1 if the motion
        never repeats.
    ``map``
        Over the ``first`` and ``second`` axis: the number of each start's ``attractor``, or 0 and
        its ``ending``, such as ``invalid``, ``failed``, ``escaped``, ``unstable``, ``neutral``,
        ``unsettled`` or a model's own.
    ``points``
        States at the returns of each attractor, which the figure shows as dots.

    ``--json`` prints ``attractors``, each with ``share``, ``returns`` (``null`` if it never
    repeats) and ``state``, and the share of each of the ``endings``.
    """
    import xarray as xr

    given, cores = prepared(scenario, settings), Pool(workers).cores
    axes = read_axes(given, vary, [*given.state_keys, *given.declared], "a state or parameter")
    shape = [len(axis.values) for axis in axes]
    if len(axes) != 2 or np.prod(shape) > MAX_STARTS:
        raise ScenarioError(
            f"give a grid of at most {MAX_STARTS:,} starts, by --vary NAME=FROM:TO:COUNT twice."
        )
    settle, keep = whole_number("settle", settle, 1, 10**6), whole_number("keep", keep, 4, 2000)
    scenario, chosen = _return_map(given, section, period)
    grid = np.meshgrid(*(axis.values for axis in axes), indexing="ij")
    values = {axis.name: own.ravel() for axis, own in zip(axes, grid, strict=True)}
    pace, scale = _survey(scenario, chosen, axes)
    root = described_states(scenario, pace)
    most, weights = max(settle, keep, CAPTURE), ~root["drifting"].to_numpy() / scale
    trial = Trial(scenario, chosen, pace, keep, max(most // 8, CAPTURE), weights, cores)
    # Attractors move with a parameter of the equations, so only their returns can be compared.
    comparable = names_in_model(scenario).isdisjoint(values.keys() & scenario.declared.keys())
    census = Census(trial.weights * comparable)
    fates = _settled(trial, census, values, most, progress)
    groups = _groups(trial, census, fates, values, most)
    kept, endings, warnings = fates.kept, fates.ending, Counter(fates.warning.tolist())
    visits = np.bincount(kept[kept >= 0], minlength=len(census.returns))
    groups.sort(key=lambda runs: -visits[runs].sum())
    for runs in groups[:MOST_APART]:
        first = np.argmax(kept == runs[visits[runs].argmax()])
        start = {name: float(column[first]) for name, column in values.items()}
        warnings[_checked(trial, start, most)] += 1
    warnings.update(_run_out_on_the_way(trial, axes))
    numbers = np.zeros(len(census.returns) + 1, dtype=np.int32)
    for number, runs in enumerate(groups, start=1):
        numbers[runs] = number
    dims, codes = ("first", "second"), sorted(set(endings) - {""})
    cells = {"attractor": (dims, numbers[kept].reshape(shape))}
    if codes:
        cells["ending"] = dims, endings.astype(str).reshape(shape)
    study = xr.DataTree.from_dict(
        {
            "/": root.drop_attrs(deep=False),
            "map": xr.Dataset(cells, {d: a.values for d, a in zip(dims, axes, strict=True)}),
            **_attractors(census, groups, visits, len(kept), len(scale)),
        }
    )
    study.attrs.update(map=str(chosen), moving_frame=moving_frame(given, chosen))
    study.attrs["comparable"] = int(comparable)
    for role, axis in zip(dims, axes, strict=True):
        study.attrs.update({role: axis.name, f"{role}_unit": unit(given, axis.name)})
    arguments = {"vary": [axis.text for axis in axes], "settle": settle, "keep": keep}
    arguments |= map_arguments(given, chosen)
    return as_study(study, "basins", given, arguments, but_of_peaks(warnings, given))


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """What ``--json`` prints."""
    own, cells = study["attractors"].to_dataset(), study["map"]
    attractors = [
        {
            "share": one["share"].item(),
            "returns": None if one["returns"] == NEVER else one["returns"].item(),
            "state": one["state_at_return"].to_series().to_dict(),
        }
        for one in (own.sel(attractor=number) for number in own["attractor"])
    ]
    endings = Counter(cells["ending"].to_numpy().ravel().tolist() if "ending" in cells else ())
    shares = {name: count / endings.total() for name, count in endings.items() if name}
    return {"attractors": attractors, "endings": shares}


def _return_map(
    scenario: Scenario, section: str | None, period: str | float | None
) -> tuple[Scenario, Section | Strobe]:
    """Starts that come to rest are as welcome as others, so peaks serve if nothing else repeats."""
    if period is None and len(scenario.bodies) > 1:
        raise ScenarioError(f"{scenario.name} has several bodies; give --period.")
    try:
        scenario, chosen = return_map(scenario, section, period)
    except SolverError:
        if not (states := peaking_states(scenario)):
            raise
        return return_map(scenario, states[0] + PEAK, None)
    if isinstance(chosen, Strobe):
        chosen.check(scenario)
    return scenario, chosen


def _survey(
    scenario: Scenario, chosen: Section | Strobe, axes: Sequence[Axis]
) -> tuple[float, Floats]:
    """About the time between returns, and the size of each state, from a few of the starts."""
    waits, samples = [], []
    span = 16 * chosen.period(scenario) if isinstance(chosen, Strobe) else span_of(scenario)
    for shares in ((0.1, 0.3), (0.3, 0.9), (0.5, 0.5), (0.7, 0.1), (0.9, 0.7)):
        start = {
            a.name: float(a.values[int(s * len(a.values))])
            for a, s in zip(axes, shares, strict=True)
        }
        try:
            motion = leg_so_far(scenario.with_values(start), None, span)
        except StickslipError:
            continue
        if motion.status != "failed":
            samples.append(states_along(motion, motion.duration)[:, 0])
        if isinstance(chosen, Section):
            waits += np.diff(chosen.times(motion))[:8].tolist()
    pace = span / 16 if not waits else float(np.median(waits))
    # The median passes over a start that escapes.
    scale = np.median(
        [scale_of(own) for own in samples] or [np.ones(len(scenario.state_keys))], axis=0
    )
    for axis in axes:
        if axis.name in scenario.state_keys:
            index = scenario.state_keys.index(axis.name)
            scale[index] = max(scale[index], np.ptp(axis.values))
    return pace, scale


def _settled(
    trial: Trial,
    census: Census,
    values: Mapping[str, Floats],
    settle: int,
    progress: Callable[[int, int], None] | None,
) -> Fates:
    """A few scouts find the common cycles, which then capture the other starts early.

    Of those that have not settled, a sample shows whether longer runs help, and how long.
    """
    count = len(next(iter(values.values())))
    fates, order = Fates(count), np.random.default_rng(0).permutation(count)
    report = progress or (lambda done, count: None)

    def run(starts: Ints, most: int) -> None:
        size = max(CHUNK_RETURNS // (trial.keep + most // 4), SCOUTS)
        for first in range(0, len(starts), size):
            trial.settle(values, starts[first : first + size], most, census, fates)
            report(min(int(((fates.kept >= 0) | (fates.ending != "")).sum()), count - 1), count)

    report(0, count)
    for starts in np.split(order, [SCOUTS]):
        run(starts, settle)
    sample, others = np.split(order[fates.settled[order] == 0], [SCOUTS])
    run(sample, LONGER * settle)
    if needed := int(fates.settled[sample].max(initial=0)):
        run(others, min(max(2 * needed, settle), LONGER * settle))
    report(count, count)
    return fates


def _run_out_on_the_way(trial: Trial, axes: Sequence[Axis]) -> Iterator[str]:
    """The curves that run out soon after a start at each corner, where transients are widest."""
    ends = ({(axis.name, float(x)) for x in axis.values[[0, -1]]} for axis in axes)
    for corner in sorted(product(*ends)) if trial.scenario.curves else ():
        with suppress(ScenarioError):
            started = replace(trial.scenario.with_values(dict(corner)), t_end=None)
            if found := run_out(started, leg_so_far(started, None, CAPTURE * trial.pace)):
                yield "\n".join(found)


def _checked(trial: Trial, start: Mapping[str, float], settle: int) -> str:
    """The warnings of a checked run on the attractor of this start, or on its way to rest."""
    scenario, before, pace = trial.settled(start, settle)
    moving = before.status == "finished"
    return leg_warnings(scenario, Point.at_end(before) if moving else None, CAPTURE * pace)


def _groups(
    trial: Trial, census: Census, fates: Fates, values: Mapping[str, Floats], settle: int
) -> list[Ints]:
    """The kept runs on each attractor. A set of rest states is one, however few runs end in it.

    Starts on what is no attractor get an ending instead.
    """
    moving, resting = list[Ints](), list[Ints]()
    for runs in census.attractors(np.isin(np.arange(len(census.returns)), fates.kept)):
        returns, starts = census.returns[runs[0]], np.flatnonzero(np.isin(fates.kept, runs))
        few = starts[:: -(-len(starts) // CAPTURE)]
        given, ending = {name: column[few] for name, column in values.items()}, ""
        each = ({name: float(own[start]) for name, own in values.items()} for start in few)
        if returns == AT_REST:
            rests = np.array([census.states[run][-1] for run in fates.kept[few]])
            if census.captures and not trial.attracts(given, rests, settle):
                ending = "unstable"
        elif all(trial.keeps_volume(start, settle, returns) for start in each):
            ending = "neutral"
        elif returns == NEVER and trial.is_transient(given, settle, LONGER * settle):
            ending = "unsettled"
        if ending:
            fates.kept[starts], fates.ending[starts] = -1, ending
        else:
            (resting if returns == AT_REST else moving).append(runs)
    if not 1 < len(resting) <= MOST_APART:
        return moving + resting
    sets = trial.sets_of_rest(np.array([census.states[runs[0]][-1] for runs in resting]))
    owners, members = np.repeat(sets, list(map(len, resting))), np.concatenate(resting)
    return [*moving, *(members[owners == own] for own in np.unique(sets))]


def _attractors(
    census: Census, groups: Sequence[Ints], visits: Ints, starts: int, size: int
) -> dict[str, "xr.Dataset"]:
    import xarray as xr

    clouds, typical = [], []
    for runs in groups:
        cloud = np.concatenate([census.states[run] for run in runs])
        clouds.append(cloud[:: -(-len(cloud) // SHOWN)])
        typical.append(census.states[runs[visits[runs].argmax()]][-1])
    numbers = np.arange(1, len(groups) + 1)
    columns = {
        "share": ("attractor", np.array([visits[runs].sum() / starts for runs in groups])),
        "returns": ("attractor", np.array([census.returns[runs[0]] for runs in groups], dtype=int)),
        "state_at_return": (("attractor", "state"), np.reshape(typical, (-1, size))),
    }
    points = {
        "attractor": ("point", np.repeat(numbers, list(map(len, clouds)))),
        "states": (("point", "state"), np.concatenate([np.empty((0, size)), *clouds])),
    }
    return {"attractors": xr.Dataset(columns, {"attractor": numbers}), "points": xr.Dataset(points)}
