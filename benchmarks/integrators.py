"""Warm speed beside SciPy and heyoka, on a smooth problem and on one with impacts.

    pip install --only-binary :all: heyoka
    python benchmarks/integrators.py [double-pendulum] [[polar-]spring-pendulum] [bounces]

All solvers get the catalogue's own equations. Times are the least CPU time over interleaved rounds.
`event` starts at the peer's tolerance, which is tightened until its error is no larger. Runs are
unchecked. `batch` is `event` in `simulate_many`, and `SIMD` is heyoka's batch mode; both are timed
for each run.

For the spring pendulum, half of a step of ``event`` is the arithmetic of the series. A fifth
chooses the step and checks its end against the flow, and a tenth keeps the series for ``run.at``;
heyoka does neither that check nor the keeping. In a batch four runs share that arithmetic, but
each chooses and checks its own steps.
"""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import heyoka
import mpmath
import numpy as np
import sympy
from scipy.integrate import solve_ivp

import stickslip
from stickslip.core.model import TIME
from stickslip.solvers.solve import initial_values

Solve: TypeAlias = Callable[[], Any]
"""Runs a problem, and returns the final state."""

TOLERANCE = 1e-12
BOUNCES = 100
RESTITUTION = 0.95
ROUND_OFF = 1e-13
"""Errors below this count as equal."""

ROUNDS = 7
ROUND_SECONDS = 0.05

RUNS = {"batch": 32, "SIMD": heyoka.recommended_simd_size()}
"""How many runs these solvers make in one call."""


@dataclass(frozen=True)
class Problem:
    """A scenario of one body that stays in one mode, as the peers need it."""

    scenario: stickslip.Scenario

    @property
    def states(self) -> tuple[Any, ...]:
        return self.scenario.bodies[0].kind.states

    @property
    def mode(self) -> stickslip.Mode:
        return self.scenario.bodies[0].kind.modes[self.scenario.bodies[0].mode]

    @property
    def start(self) -> list[float]:
        return list(initial_values(self.scenario).values())

    @property
    def flow(self) -> list[Any]:
        return [self.numeric(self.mode.flow[state]) for state in self.states]

    def numeric(self, expression: Any) -> Any:
        values = self.scenario.parameters
        return expression.subs({s: values.get(s.name, s) for s in expression.free_symbols})

    def function(self, expression: Any) -> Callable[[float, Any], Any]:
        return sympy.lambdify((TIME, self.states), expression, "math", cse=True)

    def reset(self, transition: stickslip.Transition) -> Callable[[float, Any], Any]:
        return self.function([self.numeric(transition.reset.get(s, s)) for s in self.states])


class Target(NamedTuple):
    """`ours` should take at most `most` times as long as `peer`."""

    ours: str
    peer: str
    most: float | None = None
    tolerance: float = TOLERANCE


AT_THE_LIMIT = [
    Target("event", "heyoka", None, 1e-15),
    Target("batch", "heyoka", 1, 1e-15),
    Target("batch", "SIMD", None, 1e-15),
]


def with_stickslip(problem: Problem, solver: str, tolerance: float) -> Solve:
    scenario = problem.scenario.with_settings(rtol=tolerance, atol=tolerance, check=False)
    if solver != "batch":
        return lambda: stickslip.simulate(scenario, solver=solver).motion.final[0]
    copies = {scenario.state_keys[0]: np.full(RUNS[solver], problem.start[0])}

    def solve() -> Any:
        ends = stickslip.simulate_many(scenario, copies, solver="event")
        return np.array([ends.variables[key].values[0] for key in scenario.state_keys])

    return solve


def with_scipy(problem: Problem, method: str) -> Solve:
    """The loop that users write: stop at a terminal event, reset, and start again."""
    flow, start, end = problem.function(problem.flow), problem.start, problem.scenario.t_end
    guards = [problem.function(problem.numeric(each.guard)) for each in problem.mode.transitions]
    resets = [problem.reset(each) for each in problem.mode.transitions]
    for guard, transition in zip(guards, problem.mode.transitions, strict=True):
        guard.terminal, guard.direction = True, transition.direction
    options = {"method": method, "events": guards or None, "rtol": TOLERANCE, "atol": TOLERANCE}

    def solve() -> Any:
        t, y = 0.0, start
        while (leg := solve_ivp(flow, (t, end), y, **options)).status == 1:
            fired = next(i for i, times in enumerate(leg.t_events) if len(times))
            t = leg.t[-1]
            y = resets[fired](t, leg.y[:, -1])
        return leg.y[:, -1]

    return solve


def with_heyoka(problem: Problem, tolerance: float, number: type = float) -> Solve:
    def converted(expression: Any) -> Any:
        return heyoka.from_sympy(problem.numeric(expression))

    def event(transition: stickslip.Transition) -> Any:
        reset = problem.reset(transition)

        def fire(integrator: Any, _: int) -> bool:
            integrator.state[:] = reset(integrator.time, integrator.state)
            return True

        direction = heyoka.event_direction(transition.direction)
        return heyoka.t_event(converted(transition.guard), callback=fire, direction=direction)

    start = np.array(problem.start, dtype=number)
    integrator = heyoka.taylor_adaptive(
        [
            (converted(s), converted(rate))
            for s, rate in zip(problem.states, problem.flow, strict=True)
        ],
        start,
        tol=number(tolerance),
        t_events=[event(transition) for transition in problem.mode.transitions],
        fp_type=number,
    )

    def solve() -> Any:
        integrator.time = number(0)
        integrator.state[:] = start
        if integrator.with_events:
            integrator.reset_cooldowns()
        integrator.propagate_until(number(problem.scenario.t_end))
        return integrator.state.copy()

    return solve


def with_heyoka_simd(problem: Problem, tolerance: float) -> Solve:
    """Copies of a run without events, which share each vector instruction."""
    system = [
        (*map(heyoka.from_sympy, pair),) for pair in zip(problem.states, problem.flow, strict=True)
    ]
    start = np.tile(problem.start, (RUNS["SIMD"], 1)).T.copy()
    integrator = heyoka.taylor_adaptive_batch(system, start, tol=tolerance)

    def solve() -> Any:
        integrator.set_time(0.0)
        integrator.state[:] = start
        integrator.propagate_until(problem.scenario.t_end)
        return integrator.state[:, 0].copy()

    return solve


def double_pendulum() -> tuple[Problem, Any, list[Target]]:
    """Ten seconds of chaos. The truth is a run in extended precision."""
    problem = Problem(stickslip.load("double-pendulum"))
    truth = with_heyoka(problem, 1e-19, np.longdouble)()
    targets = [Target("event", "DOP853", 1 / 100), Target("event", "heyoka")]
    return problem, truth, [*targets, Target("rk45", "RK45", 3)]


def spring_pendulum() -> tuple[Problem, Any, list[Target]]:
    """A hundred seconds at the limit of double precision."""
    pull = "k*(1/sqrt(x^2 + y^2) - 1)"
    flow = {"x": "u", "y": "v", "u": f"{pull}*x", "v": f"{pull}*y - g"}
    start, parameters = {"x": 0.8, "y": -0.9, "u": 0, "v": 0}, {"g": 9.81, "k": 60}
    problem = Problem(stickslip.from_equations(flow, start, parameters=parameters, t_end=100))
    return problem, with_heyoka(problem, 1e-19, np.longdouble)(), AT_THE_LIMIT


def polar_spring_pendulum() -> tuple[Problem, Any, list[Target]]:
    """The like in its length and angle, where the series has more sums and no root."""
    flow = {"r": "u", "a": "w", "u": "r*w^2 + g*cos(a) - k*(r - 1)", "w": "-(2*u*w + g*sin(a))/r"}
    start, parameters = {"r": 1.2, "a": 0.7, "u": 0, "w": 0}, {"g": 9.81, "k": 40}
    problem = Problem(stickslip.from_equations(flow, start, parameters=parameters, t_end=100))
    truth = with_heyoka(problem, 1e-19, np.longdouble)()
    return problem, truth, AT_THE_LIMIT


def bounces() -> tuple[Problem, Any, list[Target]]:
    """Up to the top of the flight after the last bounce. The truth is the closed form."""
    scenario = stickslip.load("bouncing-ball", {"e": RESTITUTION})
    with mpmath.workdps(40):
        g, e, height = (mpmath.mpf(scenario.parameters[name]) for name in ("g", "e", "height"))
        top = mpmath.sqrt(2 * height / g) * (1 + e) * (1 - e**BOUNCES) / (1 - e)
        truth = [float(height * e ** (2 * BOUNCES)), float(g * (top - float(top)))]
    problem = Problem(replace(scenario, t_end=float(top)))
    assert len(stickslip.simulate(problem.scenario, solver="event").summary()["events"]) == BOUNCES
    targets = [Target("event", "DOP853"), Target("event", "heyoka", 1)]
    return problem, truth, [*targets, Target("rk45", "RK45", 3)]


def least_times(solvers: Mapping[str, Solve]) -> dict[str, float]:
    least = dict.fromkeys(solvers, np.inf)
    for _ in range(ROUNDS):
        for name, solve in solvers.items():
            start, count = time.process_time(), 0
            while (spent := time.process_time() - start) < ROUND_SECONDS:
                solve()
                count += 1
            least[name] = min(least[name], spent / count / RUNS.get(name, 1))
    return least


def report(problem: Problem, truth: Any, targets: list[Target]) -> Iterator[str]:
    def error(solve: Solve) -> float:
        return float(np.abs(solve() - truth).max())

    for ours, peer, most, loosest in targets:
        taylor = {"heyoka": with_heyoka, "SIMD": with_heyoka_simd}.get(peer)
        theirs = taylor(problem, loosest) if taylor else with_scipy(problem, peer)
        allowed = max(error(theirs), ROUND_OFF)
        for tolerance in loosest / 10.0 ** np.arange(1 if ours == "rk45" else 4):
            solve = with_stickslip(problem, ours, tolerance)
            if accurate := error(solve) <= allowed:
                break
        seconds = least_times({ours: solve, peer: theirs})
        ratio = seconds[ours] / seconds[peer]
        speed = f"{1 / ratio:.3g} times as fast" if ratio < 1 else f"{ratio:.3g} times as long"
        met = most is not None and ratio <= most and (accurate or ours == "rk45")
        yield (
            f"{ours:5} at {tolerance:.0e} {1e3 * seconds[ours]:8.3f} ms, error {error(solve):.0e} |"
            f" {peer:6} {1e3 * seconds[peer]:8.3f} ms, error {error(theirs):.0e} | {speed}"
            + ("" if most is None else ": target met" if met else ": TARGET MISSED")
        )


if __name__ == "__main__":
    problems = {
        "double-pendulum": double_pendulum,
        "spring-pendulum": spring_pendulum,
        "polar-spring-pendulum": polar_spring_pendulum,
        "bounces": bounces,
    }
    for name in sys.argv[1:] or problems:
        print(name)
        for line in report(*problems[name]()):
            print(f"  {line}", flush=True)
