"""The results of a run with their derivatives, and their limits where the sequence changes.

A *jet* is a value followed by its derivative with respect to each parameter.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ScenarioError, SolverError
from ...core.motion import Floats, Motion
from ...core.scenario import Scenario
from ...solvers.batch import solve_many
from ...solvers.registry import resolve
from ...solvers.solve import solve
from ..sweeps.factors import bounds, nominal
from .ranges import NEAREST, scale
from .sequences import Event, course

Jets: TypeAlias = dict[Hashable, Floats]
"""By ``(key, None)`` for the end, ``(key, time)``, and ``(event, number of its kind before)``."""

_PROBE = 1e-6
_AGREEMENT = 1e-3


def jets_of(motion: Motion, times: Sequence[float]) -> Jets:
    """The end's time and states, the states at `times`, and the time of each event."""
    keys, log = motion.layout.keys, motion.log
    events = np.column_stack([motion.t_start + log.time, log.delay])
    delay = np.full(len(motion.wrt), 0.0 if motion.status == "finished" else np.nan)
    if motion.status != "finished" and motion.duration == (log.time[-1] if len(events) else 0):
        delay = log.delay[-1] if len(events) else np.zeros_like(delay)
    jets: Jets = {("t", None): np.array([motion.t, *delay])}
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
    It shows at every small step, whereas the solver's noise fades at a longer one.
    """
    wrong = np.ones(motion.final.shape[1], dtype=bool)
    for share in (NEAREST, _PROBE, 100 * _PROBE):
        wrong &= _differs(scenario, motion, name, share * scale(scenario, name))
        if not wrong.any():
            return None
    return motion.layout.keys[wrong.argmax()]


def _differs(scenario: Scenario, motion: Motion, name: str, step: float) -> NDArray[np.bool_]:
    # The middle is run again, since a run that carries derivatives takes other steps.
    values = nominal(scenario, name) + step * np.array([0, -1, 1, -2, 2])
    (middle,), near, far = np.split(solve_many(scenario, {name: values}).final[:, 0], [1, 3])
    slope = motion.final[1 + motion.wrt.index(name)]
    secants = (4 * (near - middle) - (far - middle)) / [[-2 * step], [2 * step]]
    size = np.abs(slope) + _AGREEMENT * np.abs(slope).max()
    wrong = np.abs(secants - slope) > _AGREEMENT * size + _noise(scenario, middle) / step
    return np.asarray(wrong.any(axis=0) | ~np.isfinite(slope))


def _noise(scenario: Scenario, values: Floats) -> Floats:
    """How much results may differ between nearby runs for no reason but the solver's."""
    share = min(10 * max(resolve(scenario.settings).rtol or 1e-10, 1e-13), _AGREEMENT * _PROBE)
    return np.asarray(share * np.maximum(np.abs(values), np.abs(values).mean()))


def limits(scenario: Scenario, name: str, times: Sequence[float], centre: Jets) -> Floats:
    """For each of `centre`, the derivative that both sides of a change of sequence agree on.

    A ball without side spin gains an event if it is given the least of it, and yet its path is
    differentiable. So the exact derivatives just above and just below are carried to the value
    itself. Where they differ, or the result jumps, there is no derivative: NaN.
    """
    value, size = nominal(scenario, name), scale(scenario, name)
    low, high = bounds(scenario, name)
    middle = np.array([jet[0] for jet in centre.values()])
    noise = _noise(scenario, middle)
    sides = []
    for step in (-_PROBE * size, _PROBE * size):
        if low <= value + 2 * step <= high:
            near, far = (_probe(scenario, name, value + n * step, times, centre) for n in (1, 2))
            if near is not None and far is not None:
                limit = 2 * near[:, 1] - far[:, 1]
                secant = (near[:, 0] - middle) / step
                slack = _AGREEMENT * np.abs(limit) + noise / abs(step)
                joined = np.abs(secant - (limit + near[:, 1]) / 2) <= slack
                sides.append(np.where(joined, limit, np.nan))
    if not sides:
        return np.full(len(centre), np.nan)
    mean = np.mean(sides, axis=0)
    agreed = np.ptp(sides, axis=0) <= _AGREEMENT * np.abs(mean) + noise / size
    return np.where(agreed, np.where(np.abs(mean) > noise / size, mean, 0.0), np.nan)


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
