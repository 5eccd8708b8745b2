"""A bifurcation diagram of the impact oscillator, against a plain loop over `solve_ivp`.

    python benchmarks/bifurcation.py

The diagram has 1,000 frequencies of 500 periods each, out and back. The loop is timed on a part of
that work, with each of SciPy's RK45 and DOP853, and the faster counts. An error is that of the
state after 20 periods, against the closed form between impacts; `event` gets the loosest `atol` at
which its median error is no larger than the loop's. The time of `bifurcate` includes following the
orbit and its doublings, which the loop does not do. The two are timed in turn, on one core, and the
ratio is the median of three rounds.
"""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from math import cos, pi, sin

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import stickslip

FIRST, LAST, VALUES, PERIODS = 2.0, 3.5, 1000, 500
RESTITUTION, START = 0.8, (-0.5, 0.0)
PART = np.linspace(FIRST, LAST, 24)[1:-1].tolist()
RTOL, TARGET = 1e-9, 300
INSIDE = -1e-14
"""Where the loop restarts. From the wall itself, `solve_ivp` may find the same impact for ever."""

SCENARIO = stickslip.load("impact-oscillator")


def rebound(omega: float, t: float, speed: float) -> tuple[float, float]:
    """When the mass leaves the wall, and how fast. After chatter, the force must turn first."""
    if speed > 1e-5 or cos(omega * t) <= 0:
        return t, -RESTITUTION * speed
    return (2 * pi * round(omega * t / (2 * pi)) + pi / 2) / omega, 0.0


def plain(omega: float, periods: int, method: str) -> list[np.ndarray]:
    """The state after each period, as a script would get it."""

    def flow(t: float, y: np.ndarray) -> tuple[float, float]:
        return y[1], cos(omega * t) - y[0]

    def wall(t: float, y: np.ndarray) -> float:
        return y[0]

    wall.terminal, wall.direction = True, 1
    times = 2 * pi / omega * np.arange(1, periods + 1)
    t, state, found = 0.0, START, []
    while len(found) < periods:
        options = {"t_eval": times[len(found) :], "rtol": RTOL, "atol": RTOL / 1000}
        solution = solve_ivp(flow, (t, times[-1]), state, method, events=wall, **options)
        found += list(np.transpose(solution.y))
        if solution.status == 1:
            t, speed = rebound(omega, solution.t_events[0][0], solution.y_events[0][0][1])
            state = INSIDE, speed
            found += [np.zeros(2)] * (np.searchsorted(times, t) - len(found))
    return found


def exact(omega: float, periods: int) -> tuple[float, float]:
    forced, end = 1 / (1 - omega**2), periods * 2 * pi / omega
    start, (x, v) = 0.0, START

    def state(t: float) -> tuple[float, float]:
        a, b = x - forced * cos(omega * start), v + forced * omega * sin(omega * start)
        c, s = cos(t - start), sin(t - start)
        return a * c + b * s + forced * cos(omega * t), b * c - a * s - forced * omega * sin(
            omega * t
        )

    while start < end:
        grid = start + np.append(np.geomspace(1e-6, 1e-3, 30), np.arange(2e-3, 2 * pi, 1e-3))
        crossing = next(((a, b) for a, b in pairwise(grid) if state(b)[0] > 1e-14), None)
        hit = brentq(lambda t: state(t)[0] - 1e-14, *crossing, xtol=1e-15) if crossing else grid[-1]
        if hit >= end:
            return state(end)
        place, speed = state(hit)
        start, v = rebound(omega, hit, speed) if crossing else (hit, speed)
        x = 0.0 if crossing else place
    return 0.0, 0.0


def compiled(omega: float, periods: int, atol: float) -> list[float]:
    scenario = replace(SCENARIO.with_values({"omega": omega}), t_end=periods * 2 * pi / omega)
    return list(stickslip.simulate(scenario, solver="event", atol=atol).summary()["state"].values())


def diagram(values: int = VALUES, settle: int = PERIODS - 100, **options: float) -> None:
    vary = f"omega={FIRST}:{LAST}:{values}"
    stickslip.bifurcate(SCENARIO, vary, period="2*pi/omega", settle=settle, keep=100, **options)


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    work()
    return clock() - start


def loop_seconds(method: str) -> float:
    """For the whole diagram."""
    part = seconds(lambda: [plain(omega, 50, method) for omega in PART])
    return part * 2 * VALUES * PERIODS / (50 * len(PART))


def peak_mib(settle: int) -> float:
    tracemalloc.start()
    diagram(2, settle, atol=RTOL, doublings=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> int:
    truth = np.array([exact(omega, 20) for omega in PART])

    def error(ends: list) -> float:
        return float(np.median(np.abs(ends - truth).max(axis=1)))

    loops = {method: loop_seconds(method) for method in ("RK45", "DOP853")}
    print(*(f"The loop with {method}: {own:.0f} s." for method, own in loops.items()))
    method = min(loops, key=loops.__getitem__)
    allowed = error([plain(omega, 20, method)[-1] for omega in PART])
    for atol in (10.0**-digits for digits in range(5, 16)):
        if (miss := error([compiled(omega, 20, atol) for omega in PART])) <= allowed:
            break
    print(f"Errors: {allowed:.1e} for {method}, and {miss:.1e} for event at atol {atol:g}.")
    diagram(2, atol=atol)
    ratios = []
    for _ in range(3):
        slow, fast = loop_seconds(method), seconds(lambda: diagram(atol=atol, workers=1))
        ratios.append(slow / fast)
        print(f"The loop: {slow:.0f} s. bifurcate: {fast:.1f} s.")
    print(f"bifurcate is {np.median(ratios):.0f} times as fast; the target is {TARGET}.")
    wall = seconds(lambda: diagram(atol=atol), time.perf_counter)
    print(f"On all cores it takes {wall:.1f} s of wall time.")
    short, long = peak_mib(1_000), peak_mib(100_000)
    print(f"Peak memory: {short:.2f} MiB for a transient of 1,000, and {long:.2f} for 100,000.")
    first = seconds(lambda: diagram(atol=atol, workers=1, doublings=0))
    print(f"Without the doubled orbits, bifurcate takes {first:.1f} s.")
    return int(np.median(ratios) < TARGET or long > 1.5 * short)


if __name__ == "__main__":
    raise SystemExit(main())
