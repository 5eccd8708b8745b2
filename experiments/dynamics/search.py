"""The search for a periodic orbit from a scenario's start."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ...solvers.runtime.system import InvalidStart
from ..resume import Point
from .legs import (
    ROUNDING,
    SETTLES,
    accuracy,
    first_warnings,
    leg,
    leg_so_far,
    scale_of,
    settles,
    sizes_of,
    span_of,
    states_along,
)
from .loop import Guess, Loop, Problem
from .returns import Section, Strobe, depends_on_time, first_returns, leg_with_returns
from .shooting import (
    GROWTH,
    MAX_SEGMENTS,
    NoReturn,
    divided,
    growth_of,
    newton,
    recentred,
    shoot,
    smooth_middle,
)

SETTLING = (1, 1, 2, 4, 8, 16, 32)
"""If Newton's method fails, the motion runs on for so many loops before each further attempt."""


def find_orbit(
    scenario: Scenario, chosen: Section | Strobe, returns: int, drifting: Sequence[str] | None
) -> tuple[Loop, int]:
    """The orbit, and after how many loops from the start it was found.

    With `drifting` as None, the states that nothing depends on are found here.

    Raises
    ------
    SolverError
        If there is none nearby, with what the motion did.
    """
    kept = None if drifting is None else _kept(scenario, drifting)
    autonomous, attempts, ending = not depends_on_time(scenario), [], ""
    if isinstance(chosen, Strobe) and (loop := _beside_start(scenario, chosen, returns, kept)):
        return loop, 0
    least = np.empty(0)
    try:
        for waited, guess, motion in _guesses(scenario, chosen, returns):
            states = states_along(motion, motion.duration)[:, 0]
            scale = np.maximum(sizes_of(states), least) if waited else scale_of(states)
            least = least if waited else scale / 1000
            problem = Problem(chosen, returns, autonomous, np.arange(len(scale)), scale)
            with suppress(NoReturn, SolverError, InvalidStart):
                attempts.append(loop := _with_drift(shoot(problem, guess), kept))
                loop = newton(recentred(newton(divided(loop))))
                if loop.closed and not len(_influential(loop)):
                    return loop, waited
    except (NoReturn, SolverError) as error:
        ending = str(error).removeprefix(f"{scenario.name}: ").rstrip(".")
    seen = _seen(attempts, ending, first_warnings(scenario, 0.0))
    calm = settles(leg_so_far(scenario, None, span_of(scenario)))
    cure = SETTLES if calm else "Start nearer to one, or change --returns."
    raise SolverError(f"{scenario.name}: there is no periodic orbit near the start. {seen} {cure}")


def _beside_start(
    scenario: Scenario, strobe: Strobe, returns: int, kept: Ints | None
) -> Loop | None:
    """The orbit from nodes that all lie at the start, if errors grow so fast that no run stays."""
    with suppress(NoReturn, SolverError, InvalidStart):
        start, count = Point.at_end(leg(scenario, None, 0.0)), 8
        while count <= MAX_SEGMENTS:
            first = leg_so_far(
                scenario, start, returns * strobe.period(scenario) / count, scenario.state_keys
            )
            growth = growth_of(np.nan_to_num(first.final[1:]))
            if first.status == "finished" and growth < GROWTH:
                break
            count *= 2
        if first.status == "finished" and growth > GROWTH ** (1 / count):
            scale = scale_of(states_along(first, first.duration)[:, 0])
            problem = Problem(
                strobe, returns, not depends_on_time(scenario), np.arange(len(scale)), scale
            )
            loop = shoot(problem, Guess(scenario, (start,) * count, np.ones(count)))
            loop = newton(recentred(newton(_with_drift(loop, kept))))
            if loop.closed and not len(_influential(loop)):
                return loop
    return None


def drifting_states(scenario: Scenario, duration: float) -> NDArray[np.bool_]:
    """Which states move for so long from the start, and act on nothing."""
    try:
        motion = leg_so_far(scenario, None, duration, scenario.state_keys)
    except ScenarioError:  # there are no derivatives with this solver, or of so many states
        return np.zeros(len(scenario.state_keys), dtype=bool)
    samples = states_along(motion, motion.duration)
    return _idle(samples, scale_of(samples[:, 0]), accuracy(scenario))


def _idle(samples: Floats, scale: Floats, error: float) -> NDArray[np.bool_]:
    """From samples of the states and of their derivatives by the start. Never all are idle."""
    acts = np.abs(samples[:, 1:] - np.eye(len(scale))) * scale[:, None] / scale
    moves = np.ptp(samples[:, 0], axis=0) > np.sqrt(ROUNDING) * scale
    idle = (acts.max(axis=(0, 2)) < 1e-9 + 100 * error) & moves
    return np.asarray(idle & ~idle.all())


def _guesses(
    scenario: Scenario, chosen: Section | Strobe, returns: int
) -> Iterator[tuple[int, Guess, Motion]]:
    """Points along the motion, each with the loops before it and the leg in which it was chosen."""
    point: Point | None = None
    waited, period = 0, 0.0
    for loops in (*SETTLING, 0):
        if isinstance(chosen, Strobe):
            guess, motion = _strobed_guess(scenario, chosen, returns, point)
        else:
            guess, motion = _section_guess(scenario, chosen, returns, point, period)
        yield waited, guess, motion
        waited, period = waited + loops, float(guess.durations[0])
        point = Point.at_end(leg(scenario, guess.points[0], loops * period))


def _strobed_guess(
    scenario: Scenario, strobe: Strobe, returns: int, start: Point | None
) -> tuple[Guess, Motion]:
    once = strobe.period(scenario)
    motion = leg(scenario, start, returns * once, switches=True)
    point = Point.at_end(leg(scenario, start, smooth_middle(motion.log.time, 0, once)))
    lag = (point.time - scenario.t_start) / once % 1
    return Guess(scenario, (point,), np.array([returns * once]), lag), motion


def _section_guess(
    scenario: Scenario, section: Section, returns: int, start: Point | None, period: float
) -> tuple[Guess, Motion]:
    if start is None:
        motion = first_returns(scenario, section, returns + 1)
    else:
        motion = leg_with_returns(scenario, section, start, returns + 1, 2.25 * period)
    times = section.times(motion)
    if len(times) == returns and times[0] > 0:  # an unstable orbit is soon left
        times = np.append(0.0, times)
    if len(times) <= returns:
        if motion.status == "failed":
            leg(scenario, start, 2 * motion.duration + period)  # raises the solver's complaint
        ended = f"the motion has ended ({motion.status})" if motion.status != "finished" else ""
        raise NoReturn(f"by t = {motion.t:.6g}, {ended or section.event + ' has not come again'}")
    # The return before the first is taken to be as far from it as in the loop that follows.
    times = np.append(times[0] - (times[returns] - times[returns - 1]), times)
    wait = smooth_middle(motion.log.time, max(times[0], 0), times[1])
    if times[1] - max(times[0], 0) < (times[1] - times[0]) / 2:
        wait = smooth_middle(motion.log.time, times[1], times[2])
    point = Point.at_end(leg(scenario, start, wait))
    return Guess(scenario, (point,), times[[returns + 1]] - times[1]), leg(
        scenario, start, times[returns + 1]
    )


def _kept(scenario: Scenario, drifting: Sequence[str]) -> Ints:
    keys = scenario.state_keys
    for name in drifting:
        if name not in keys:
            raise ScenarioError(f"drifting: {name} is not a state. {suggestion(name, keys)}")
    if set(drifting) == set(keys):
        raise ScenarioError("every state is drifting, so none can return; name fewer.")
    return np.flatnonzero([key not in drifting for key in keys])


def _with_drift(loop: Loop, kept: Ints | None) -> Loop:
    """The loop without its drifting states: those given, or else those that act on nothing."""
    if kept is not None:
        loop = replace(loop, problem=replace(loop.problem, kept=kept))
        for index in _influential(loop):
            raise ScenarioError(
                f"other states depend on {loop.motion.layout.keys[index]}, so it is not drifting. "
                "To keep an angle within one turn, add a transition that resets it."
            )
        return loop
    idle = _idle(loop.samples, loop.scale, accuracy(loop.guess.scenario))
    return replace(loop, problem=replace(loop.problem, kept=np.flatnonzero(~idle)))


def _influential(loop: Loop) -> Ints:
    """The states that are left out although the kept ones depend on them."""
    kept, scale = loop.problem.kept, loop.problem.scale
    others = np.setdiff1d(np.arange(len(scale)), kept)
    acts = np.abs(loop.samples[:, 1 + others][..., kept]) * scale[others, None] / loop.scale
    return np.compress(acts.max(axis=(0, 2), initial=0) > loop.margin, others)


def _seen(attempts: Sequence[Loop], ending: str, warnings: str) -> str:
    """What the motion from the start did, in sentences."""
    sentences = []
    if attempts:
        first, last = attempts[0], attempts[-1]
        worst = last.problem.kept[np.abs(last.residual).max(axis=0).argmax()]
        sentences.append(
            f"Newton's method failed from {len(attempts)} places along the motion; at the last, "
            f"{last.motion.layout.keys[worst]} changes by "
            f"{last.gaps[:, worst].sum():.3g} in one loop."
        )
        if not 0.5 < last.period / first.period < 2:
            sentences.append(
                f"A loop took {first.period:.3g} at first, and then {last.period:.3g}."
            )
        if last.amplitude.max() < first.amplitude.max() / 10:
            sentences.append("The motion dies away.")
    if ending:
        sentences.append(f"{ending[0].upper()}{ending[1:]}.")
    return " ".join([*sentences, *warnings.splitlines()])
