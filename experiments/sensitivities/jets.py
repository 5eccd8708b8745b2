"""The results of a run with their derivatives, and their limits where the sequence changes.

A *jet* is a value followed by its derivative with respect to each parameter.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.batch import end_delay, solve_many
from ...solvers.solve import solve
from ..sweeps.factors import nominal
from .differences import PROBES, SHARES, STENCIL, common_limit, contradicted
from .ranges import scale
from .sequences import Event, course

Jets: TypeAlias = dict[Hashable, Floats]
"""By ``(key, None)`` for the end, ``(key, time)``, and ``(event, number of its kind before)``."""


def jets_of(motion: Motion, times: Sequence[float]) -> Jets:
    """The end's time and states, the states at `times`, and the time of each event."""
    keys, log = motion.layout.keys, motion.log
    events = np.column_stack([motion.t_start + log.time, log.delay])
    jets: Jets = {("t", None): np.array([motion.t, *end_delay(motion)])}
    jets.update(zip(((key, None) for key in keys), motion.final.T.copy(), strict=True))
    for time, vectors in zip(times, motion.vectors(times), strict=True):
        held = motion.final if time > motion.t else vectors
        jets.update(zip(((key, time) for key in keys), held.T.copy(), strict=True))
    jets.update(zip(numbered(course(motion).events), events, strict=True))
    return jets


def numbered(events: Sequence[Event]) -> list[tuple[Hashable, int]]:
    """Each event with the count of those like it before, which finds it again in a nearby run."""
    seen: Counter[Hashable] = Counter()
    keys: list[tuple[Hashable, int]] = []
    for name, bodies, _ in events:
        keys.append(((name, bodies), seen[name, bodies]))
        seen[name, bodies] += 1
    return keys


def unconfirmed(scenario: Scenario, motion: Motion, name: str) -> str | None:
    """A final state whose derivative the differences to one side or the other do not bear out.

    A corner inside a formula, such as that of ``min`` in a reset, is no event; it shows only so.
    """
    slope, size = motion.final[1 + motion.wrt.index(name)], scale(scenario, name)
    wrong = np.ones(len(slope), dtype=bool)
    for share in SHARES:
        values = nominal(scenario, name) + share * size * STENCIL
        ends = solve_many(scenario, {name: values}).final[:, 0]
        wrong &= contradicted(scenario, slope, ends, share * size)
        if not wrong.any():
            return None
    return motion.layout.keys[wrong.argmax()]


def limits(scenario: Scenario, name: str, times: Sequence[float], centre: Jets) -> Floats:
    """For each of `centre`, the derivative that both sides of a change of sequence agree on."""
    value, size = nominal(scenario, name), scale(scenario, name)
    probes = np.full((*PROBES.shape, len(centre), 2), np.nan)
    valid = np.zeros(PROBES.shape, dtype=bool)
    for place, share in np.ndenumerate(PROBES):
        if (jets := _probe(scenario, name, value + share * size, times, centre)) is not None:
            probes[place], valid[place] = jets, True
    middle = np.array([jet[0] for jet in centre.values()])
    return common_limit(scenario, middle, probes, valid, size)


def _probe(
    scenario: Scenario, name: str, value: float, times: Sequence[float], centre: Jets
) -> Floats | None:
    """The jets of a nearby run, in the order of `centre`; None if it has no valid start."""
    missing = np.full(2, np.nan)
    try:
        motion = solve(scenario.with_values({name: value}), wrt=(name,))
    except ScenarioError:
        return None
    except SolverError:
        return np.tile(missing, (len(centre), 1))
    jets = jets_of(motion, times) if motion.kinks[0] < 0 else {}
    return np.array([jets.get(key, missing) for key in centre])
