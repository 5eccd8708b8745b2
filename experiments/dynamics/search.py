"""The search for a periodic orbit from a scenario's start."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ScenarioError, SolverError, suggestion
from ...core.motion import Floats, Ints, Motion
from ...core.scenario import Scenario
from ...solvers.runtime.system import InvalidStart
from ..resume import Point
from .legs import ROUNDING, accuracy, first_warnings, leg, leg_so_far, scale_of, states_along
from .returns import Section, Strobe, depends_on_time, first_returns, leg_with_returns
from .shooting import Guess, Loop, NoReturn, Problem, newton, recentred, shoot, smooth_middle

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
    try:
        for waited, guess, motion in _guesses(scenario, chosen, returns):
            scale = scale_of(states_along(motion, motion.duration)[:, 0])
            problem = Problem(chosen, returns, autonomous, np.arange(len(scale)), scale)
            try:
                loop = shoot(problem, guess)
                attempts.append(loop := _with_drift(loop, kept))
                loop = newton(recentred(newton(loop)))
            except (NoReturn, SolverError, InvalidStart):
                continue
            if loop.closed and not len(_influential(loop)):
                return loop, waited
    except (NoReturn, SolverError) as error:
        ending = str(error).removeprefix(f"{scenario.name}: ").rstrip(".")
    seen = _seen(attempts, ending, first_warnings(scenario, 0.0))
    raise SolverError(
        f"{scenario.name}: there is no periodic orbit near the start. "
        f"{seen} Start nearer to one, or change --returns."
    )


def drifting_states(scenario: Scenario, duration: float) -> NDArray[np.bool_]:
    """Which states move for so long from the start, and act on nothing."""
    try:
        motion = leg_so_far(scenario, None, duration, scenario.state_keys)
    except ScenarioError:  # there are no derivatives with this solver, or of so many states
        return np.zeros(len(scenario.state_keys), dtype=bool)
    return _idle(states_along(motion, motion.duration), accuracy(scenario))


def _idle(samples: Floats, error: float) -> NDArray[np.bool_]:
    """From samples of the states and of their derivatives by the start. Never all are idle."""
    scale = scale_of(samples[:, 0])
    acts = np.abs(samples[:, 1:] - np.eye(len(scale))) * scale[:, None] / scale
    moves = np.ptp(samples[:, 0], axis=0) > ROUNDING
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
        waited, period = waited + loops, guess.period
        point = Point.at_end(leg(scenario, guess.point, loops * period))


def _strobed_guess(
    scenario: Scenario, strobe: Strobe, returns: int, start: Point | None
) -> tuple[Guess, Motion]:
    once = strobe.period(scenario)
    motion = leg(scenario, start, returns * once, switches=True)
    point = Point.at_end(leg(scenario, start, smooth_middle(motion.log.time, 0, once)))
    return Guess(
        scenario, point, (point.time - scenario.t_start) / once % 1, returns * once
    ), motion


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
    lag, period = wait - times[times < wait][-1], times[returns + 1] - times[1]
    point = Point.at_end(leg(scenario, start, wait))
    return Guess(scenario, point, lag, period), leg(scenario, start, times[returns + 1])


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
    idle = _idle(loop.samples, accuracy(loop.guess.scenario))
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
        worst = last.problem.kept[np.abs(last.residual / last.scale).argmax()]
        sentences.append(
            f"Newton's method failed from {len(attempts)} places along the motion; at the last, "
            f"{last.motion.layout.keys[worst]} changes by "
            f"{last.end[0, worst] - last.guess.point.state[worst]:.3g} in one loop."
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
