"""Newton's method on a loop, and the choice of its nodes."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core.errors import StickslipError
from ...core.motion import Floats, Motion
from ..resume import Point
from .legs import accuracy, leg
from .loop import Guess, Loop, Problem
from .returns import Strobe

ITERATIONS = 30
HALVINGS = 5

GROWTH = 1e3
"""The most by which a segment should magnify errors."""

MAX_SEGMENTS = 200


class NoReturn(StickslipError):
    """The motion from a guess does not come back."""


def shoot(problem: Problem, guess: Guess) -> Loop:
    """Follow a guess once around.

    Raises
    ------
    StickslipError
        If the motion cannot start, or cannot go on.
    """
    scenario, durations = guess.scenario, guess.durations
    if not (durations > 0).all():
        raise NoReturn("the period has shrunk to nothing")
    starts = np.zeros_like(durations)
    if isinstance(problem.map, Strobe):
        once = problem.map.period(scenario)
        durations = problem.returns * once * (durations / durations.sum())
        starts = guess.lag * once + np.cumsum([0, *durations[:-1]])
    points: list[Point] = []
    segments: list[Motion] = []
    for point, start, duration in zip(guess.points, starts, durations, strict=True):
        state = (segments[-1].final[0] if segments else point.state).copy()  # the drift goes on
        state[problem.kept] = point.state[problem.kept]
        points.append(replace(point.loosened(scenario), time=scenario.t_start + start, state=state))
        segments.append(_segment(problem, guess, points[-1], duration))
    return Loop(problem, replace(guess, points=tuple(points), durations=durations), tuple(segments))


def _segment(problem: Problem, guess: Guess, point: Point, duration: float) -> Motion:
    wrt = (*guess.scenario.state_keys, *problem.free)
    motion = leg(guess.scenario, point, duration, wrt, switches=True)
    if motion.duration == 0 or motion.status != "finished":
        raise NoReturn(f"the motion ends with the status {motion.status}")
    if not np.isfinite(motion.final).all():
        raise NoReturn("the motion has no finite derivative")
    return motion


def newton(
    loop: Loop, normal: Floats | None = None, iterations: int = ITERATIONS, halvings: int = HALVINGS
) -> Loop:
    """The best loop that damped Newton steps reach; ask it whether it is `closed`.

    With a free parameter, every step is perpendicular to `normal`. Steps are those of least
    squares, since the orbits of a conservative system come in families.
    """
    exact = 1e-14 + 10 * accuracy(loop.guess.scenario)
    for _ in range(iterations):
        # The segments magnify the error of their start, so no further step would gain anything.
        if loop.miss <= min(exact * max(np.abs(loop.factors).max(), 1), loop.tolerance / 100):
            break
        residual, matrix = loop.condensed
        # A parameter's unit is the change that moves the residual by the size of the states.
        effects = np.linalg.norm(matrix[:, len(residual) :], axis=0)
        units = np.append(loop.scales[0], 1 / np.where(effects > 0, effects, 1.0))
        basis = np.diag(units)
        if normal is not None:
            basis = basis @ np.linalg.svd((normal * units)[None])[2][1:].T
        left, sizes, right = np.linalg.svd(matrix @ basis, full_matrices=False)
        # At a resonance the whole matrix is rounding, and a step by it would leap to a huge motion.
        solid = sizes > 100 * exact * max(sizes[0], 1)
        step = -basis @ ((residual @ left[:, solid] / sizes[solid]) @ right[solid])
        if (better := _damped(loop, step, halvings)) is None:
            break
        loop = better
    return loop


def _damped(loop: Loop, step: Floats, halvings: int) -> Loop | None:
    """The first of ever shorter steps that comes closer to closing."""

    def size(own: Loop) -> float:
        return float(
            np.linalg.norm(own.gaps[:, own.problem.kept] / np.roll(loop.scales, -1, axis=0))
        )

    for share in 0.5 ** np.arange(1 if loop.closed else 1 + halvings):
        guess = loop.moved(share * step, share)
        if guess.durations.sum() < 4 * loop.period:
            with suppress(StickslipError):
                trial = shoot(loop.problem, guess)
                if size(trial) < (1 - share / 4) * size(loop):
                    return trial
    return None


def smooth_middle(events: Floats, start: float, end: float) -> float:
    """The middle of the first long stretch without events. An early one has gathered less error."""
    edges = np.concatenate([[start], events[(start < events) & (events < end)], [end]])
    lengths = np.diff(edges)
    first = np.argmax(lengths >= lengths.max() / 2)
    return float(edges[first] + lengths[first] / 2)


def recentred(loop: Loop) -> Loop:
    """The same loop with other nodes, if an event has come near one, or if it needs more."""
    guess, chosen = loop.guess, loop.problem.map
    points, waits = list(guess.points), np.zeros_like(guess.durations)
    for i, own in enumerate(loop.segments):
        before = loop.segments[i - 1]
        events = own.log.time
        earlier = before.duration - before.log.time.max(initial=-np.inf)
        longest = np.diff([0, *events, own.duration]).max()
        if min(events.min(initial=np.inf), earlier) < min(longest, before.duration) / 8:
            waits[i] = smooth_middle(events, 0, own.duration)
            points[i] = Point.at_end(leg(guess.scenario, points[i], waits[i]))
    if waits.any():
        lag = (
            guess.lag + waits[0] / chosen.period(guess.scenario)
            if isinstance(chosen, Strobe)
            else 0
        )
        durations = guess.durations - waits + np.roll(waits, -1)
        loop = shoot(loop.problem, Guess(guess.scenario, tuple(points), durations, lag % 1))
    return divided(_merged(loop))


def _merged(loop: Loop) -> Loop:
    """The loop without a node that has drawn near to the next, before the two change places."""
    if len(loop.segments) == 1 or isinstance(loop.problem.map, Strobe):
        return loop
    nodes = np.array([point.state[loop.problem.kept] for point in loop.guess.points])
    lengths = np.abs((np.roll(nodes, -1, axis=0) - nodes) / loop.scales).max(axis=1)
    short = (lengths < 0.1) & (np.abs(loop.factors).max(axis=(1, 2)) < np.cbrt(GROWTH))
    if not short.any():
        return loop
    node = max(int(short.argmax()), 1)  # the first stays, since a branch is measured by it
    durations, points = loop.guess.durations.copy(), loop.guess.points
    durations[node - 1] += durations[node]
    fewer = replace(loop.guess, points=points[:node] + points[node + 1 :])
    return shoot(loop.problem, replace(fewer, durations=np.delete(durations, node)))


def divided(loop: Loop) -> Loop:
    """The loop with further nodes on each segment that magnifies errors too much."""
    points, durations = list[Point](), list[float]()
    for point, own, factor in zip(loop.guess.points, loop.segments, loop.factors, strict=True):
        doubtful = np.abs(factor).max() > GROWTH
        while doubtful and len(points) < MAX_SEGMENTS and (cut := _cut(loop, own)):
            points.append(point)
            durations.append(cut)
            point = Point.at_end(leg(loop.guess.scenario, point, cut))
            if loop.problem.autonomous:  # a late clock would lack the digits for a fast phase
                point = replace(point.loosened(loop.guess.scenario), time=own.t_start)
            own = _segment(loop.problem, loop.guess, point, own.duration - cut)
        points.append(point)
        durations.append(own.duration)
    if len(points) == len(loop.segments):
        return loop
    return shoot(
        loop.problem, replace(loop.guess, points=tuple(points), durations=np.array(durations))
    )


def growth_of(matrices: Floats) -> Floats:
    """The spectral radius, which no choice of units changes."""
    return np.asarray(np.abs(np.linalg.eigvals(matrices)).max(axis=-1))


def _cut(loop: Loop, segment: Motion) -> float:
    """The middle of a step before errors have grown too much; 0 if they never do.

    They grow with the derivatives, and beside a state that falls by orders of magnitude. Growth by
    a single jump, as at a grazing impact, is passed over, since no node would help.
    """
    edges = np.unique([*segment.pieces.start, segment.duration])
    times, kept = (edges[1:] + edges[:-1]) / 2, loop.problem.kept
    jets = segment.vectors(segment.t_start + times)[..., kept]
    sizes = np.abs(jets[:, 0, loop.signed]).clip(1e-300)
    falls = (np.maximum.accumulate(sizes) / sizes).max(axis=1, initial=0)
    growth = np.maximum(growth_of(jets[:, 1 + kept]), falls)
    last = int(np.argmax(growth > GROWTH)) - 1
    if last < 0 or growth[last] <= np.cbrt(GROWTH):
        return 0.0
    # Where two segments will do, they share the growth, or the first would soon need another cut.
    return float(times[min(last, np.argmax(growth > np.sqrt(growth.max())))])
