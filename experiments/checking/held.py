"""States that stay at zero but for rounding: signs or contacts hold them, or terms cancel."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...audit import balls
from ...audit.balls import Ball, program
from ...audit.equations import SHARED
from ...audit.trace import places, speeds
from ...core.model import TIME, Kind
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...storage.estimate import ROUNDING
from .sizes import constants_of, masses_of


def held_noise(
    scenario: Scenario,
    values: Mapping[str, Floats],
    times: Floats,
    states: Floats,
    sizes: Floats,
    doubtful: NDArray[np.bool_],
) -> Floats:
    """The rounding error of each `doubtful` state that is no larger than that, and else 0.

    A switch that sticks cancels the other terms of a rate, up to the rounding of its own jump.
    Terms that cancel by themselves leave theirs. Either adds up over the run, and passes on to the
    states whose rates read this one. A state below `ROUNDING` of the largest also gathers the
    rounding of the states that its rate reads, as the node of a standing wave does.

    `states` has the axes time, run and state, `times` the first two, and the rest the last two.
    `values` are the parameters that differ between the runs.
    """
    noise = np.zeros(sizes.shape)
    firsts = np.cumsum([0, *(len(body.kind.states) for body in scenario.bodies)])
    duration = np.abs(times - scenario.t_start).max(axis=0)[:, None]
    for kind in dict.fromkeys(body.kind for body in scenario.bodies):
        members = [i for i, body in enumerate(scenario.bodies) if body.kind is kind]
        columns = np.arange(len(kind.states))[:, None] + firsts[members]
        if not (chosen := doubtful[:, columns].any(axis=(0, 1))).any():
            continue
        columns = columns[:, chosen]
        known = constants_of(
            scenario, [scenario.bodies[i] for i in np.array(members)[chosen]], values
        )
        known[TIME.name] = times[..., None]
        size, open_ = np.moveaxis(sizes[:, columns], 1, 0), np.moveaxis(doubtful[:, columns], 1, 0)
        own = np.moveaxis(states[..., columns], 2, 0)
        tiny = open_ & (size <= ROUNDING * np.fmax.reduce(sizes, axis=1)[:, None])
        found = np.zeros(size.shape)
        with np.errstate(all="ignore"):
            if tiny.any() and not scenario.model.contacts:
                radii = balls.ROUNDING * size * ~tiny
                found = _rounding(kind, known, own, size, tiny, duration, radii)
            if (open_ & (found == 0)).any():
                count = len(scenario.model.contacts) * scenario.model.declared
                held = SHARED if count > 1 else count * ROUNDING
                found = np.fmax(
                    found, _rounding(kind, known, own, size, open_, duration, held=held)
                )
        noise[:, columns] = np.moveaxis(found, 0, 1)
    return noise


def _rounding(
    kind: Kind,
    known: Mapping[str, Floats],
    states: Floats,
    sizes: Floats,
    open_: NDArray[np.bool_],
    duration: Floats,
    radii: Floats | None = None,
    *,
    held: float = 0.0,
) -> Floats:
    """The rounding that the `open_` states gather, where it is all of their size, and else 0.

    It is that of the formulas, and of the other states if their `radii` are given. Contacts that
    cancel the body's loads may leave the share `held` of them in any speed's rate.
    """
    centres, least = np.where(open_[:, None], 0, states), np.finfo(float).tiny * open_
    jumps = _spread(kind, known, centres, least)
    if radii is None:
        terms = np.finfo(float).eps / balls.ROUNDING * _spread(kind, known, centres, 0 * least)
    else:
        terms = _spread(kind, known, centres, radii)
    bound = duration * (ROUNDING * jumps + terms)
    if held and kind.inertia:
        rows, named = speeds(kind), dict(zip(places(kind), centres, strict=True))
        masses = masses_of(kind.inertia, {**known, **named})
        roots = np.sqrt([np.broadcast_to(m, centres.shape[1:]).max(axis=0) for m in masses])
        loads = np.fmax.reduce(roots * _spread(kind, known, centres, least, whole=True)[rows])
        bound[rows] += np.nan_to_num(duration * held * loads / roots, posinf=0)
    found = np.zeros(sizes.shape)
    while (new := open_ & (found == 0) & (sizes <= bound) & (bound > 0)).any():
        found[new] = bound[new]
        if found[open_].all():
            break
        bound = duration * (_spread(kind, known, centres, least + found) - jumps)
    return found


def _spread(
    kind: Kind, known: Mapping[str, Floats], centres: Floats, radii: Floats, *, whole: bool = False
) -> Floats:
    """The most by which each rate varies within the radii, at any time and in any mode.

    It is 0 for a rate that at some time is surely not zero, unless a speed's counts `whole`.

    `centres` has the axes state, time, run and body; `radii` and the result lack that of time.
    """
    spread, still = np.zeros(centres.shape), np.zeros(centres.shape, dtype=bool)
    given = {name: Ball(centres[row], radii[row]) for name, row in places(kind).items()}
    for mode in kind.modes.values():
        rates = program(mode.flow.values())
        read = {name: given.get(name) or Ball(known.get(name, 0.0)) for name in rates.names}
        for state, rate in zip(mode.flow, rates(read), strict=True):
            row = places(kind)[state.name]
            reach = rate.rad + abs(rate.mid) * (whole and row in speeds(kind))
            spread[row] = np.fmax(spread[row], reach)
            still[row] |= abs(rate.mid) <= reach
    if kind.inertia and kind.inertia.implicit:
        masses = masses_of(kind.inertia, {**known, **dict(zip(places(kind), centres, strict=True))})
        for row, mass in zip(speeds(kind), masses, strict=True):
            spread[row] /= mass
    return np.nan_to_num(spread, posinf=0).max(axis=1) * still.all(axis=1)  # type: ignore[no-any-return]
