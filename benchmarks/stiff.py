"""The implicit method of `event` beside SciPy's radau and lsoda, and CVODE, on stiff problems.

    python benchmarks/stiff.py        # CVODE needs `pip install scikit-sundae`

Each peer runs through a plain call, with the lambdified flow and Jacobian. Its tolerance is lowered
until every state ends within `ERROR` of its own size, as `event` does by default. The reference is
`lsoda` at `rtol = 1e-12`.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

import stickslip
from stickslip.core.motion import Floats

ERROR = 1e-8

BRISTLE = "(v - 1e5*abs(v)*z/(1 + 0.5*exp(-(v/0.01)^2)))"
PROBLEMS: dict[str, tuple[dict[str, str], list[float], float]] = {
    "LuGre": (
        {"x": "v", "v": f"2*(0.1*t - x) - 1e5*z - 316*{BRISTLE} - 0.4*v", "z": BRISTLE},
        [0, 0, 0],
        30,
    ),
    "Robertson": (
        {"a": "-0.04*a + 1e4*b*c", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"},
        [1, 0, 0],
        1e11,
    ),
    "van der Pol": ({"x": "v", "v": "1000*(1 - x^2)*v - x"}, [2, 0], 2000),
    "HIRES": (
        {
            "a": "-1.71*a + 0.43*b + 8.32*c + 0.0007",
            "b": "1.71*a - 8.75*b",
            "c": "-10.03*c + 0.43*d + 0.035*e",
            "d": "8.32*b + 1.71*c - 1.12*d",
            "e": "-1.745*e + 0.43*f + 0.43*g",
            "f": "-280*f*h + 0.69*d + 1.71*e - 0.43*f + 0.69*g",
            "g": "280*f*h - 1.81*g",
            "h": "-280*f*h + 1.81*g",
        },
        [1, 0, 0, 0, 0, 0, 0, 0.0057],
        321.8122,
    ),
}


def by_scipy(method: str, problem: Any, size: Floats, rtol: float) -> Floats:
    options = {"rtol": rtol, "atol": rtol * size, "jac": problem.jac}
    return solve_ivp(problem.fun, problem.t_span, problem.y0, method, **options).y[:, -1]


def by_cvode(problem: Any, size: Floats, rtol: float) -> Floats:
    from sksundae.cvode import CVODE

    def flow(t: float, y: Floats, rates: Floats) -> None:
        rates[:] = problem.fun(t, y)

    def jacobian(t: float, y: Floats, rates: Floats, matrix: Floats) -> None:
        matrix[:] = problem.jac(t, y)

    solver = CVODE(flow, jacfn=jacobian, rtol=rtol, atol=rtol * size, max_num_steps=10**7)
    solver.init_step(problem.t_span[0], np.array(problem.y0, dtype=float))
    return solver.step(problem.t_span[1]).y


def timed(work: Callable[[], Floats], right: Floats) -> tuple[float, float]:
    """The CPU time, and the largest relative error."""
    start = time.process_time()
    end = work()
    return time.process_time() - start, float(np.abs(end / right - 1).max())


def peer_time(peer: Callable[[float], Floats], right: Floats) -> float:
    for rtol in 10.0 ** -np.arange(6, 14):
        seconds, error = timed(partial(peer, rtol), right)
        if error <= ERROR:
            return seconds
    return np.nan


def ours(scenario: stickslip.Scenario) -> Floats:
    return stickslip.simulate(scenario, solver="event", check=False).motion.final[0]


def main() -> None:
    for name, (flow, start, end) in PROBLEMS.items():
        scenario = stickslip.from_equations(flow, dict(zip(flow, start, strict=True)), t_end=end)
        problem = scenario.to_scipy()
        right = by_scipy("LSODA", problem, np.full(len(start), 1e-14), 1e-12)
        size = np.abs(right)
        seconds, error = min(timed(partial(ours, scenario), right) for _ in range(4))
        peers = {key.lower(): partial(by_scipy, key, problem, size) for key in ("Radau", "LSODA")}
        peers["CVODE"] = partial(by_cvode, problem, size)
        print(f"{name}: event takes {1e3 * seconds:.2g} ms and errs by {error:.0e}", flush=True)
        for key, peer in peers.items():
            with suppress(ImportError):
                print(f"  {key} takes {peer_time(peer, right) / seconds:.3g} times as long")


if __name__ == "__main__":
    main()
