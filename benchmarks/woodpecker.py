"""The cost of the woodpecker's period to 0.01%: located events against time stepping.

    python benchmarks/woodpecker.py

Both solvers are compiled and warm, start on the limit cycle, and time two pecks. `moreau` keeps no
trajectory. Its error depends on where the impacts fall within a step, so each step is judged by the
median over nearby steps. Times are the least CPU time of several rounds.
"""

import time

import numpy as np

import stickslip

PERIOD = 0.145976065144
"""Of the limit cycle, from a separate event-driven program."""

TOLERANCE = 1e-4
TARGET = 20
STEPS = 1e-4 / 2.0 ** np.arange(11)
NEARBY = np.linspace(0.9, 1.1, 9)

SCENARIO = stickslip.load("woodpecker", {"phi_S": -0.5294719671109038, "t_end": 0.2})


def error(**settings: object) -> float:
    events = stickslip.simulate(SCENARIO, check=False, **settings).summary()["events"]
    first, second = (event["t"] for event in events if event["name"] == "beak_hit")
    return abs((second - first) / PERIOD - 1)


def seconds(calls: int, **settings: object) -> float:
    def once() -> float:
        start = time.process_time()
        for _ in range(calls):
            stickslip.simulate(SCENARIO, check=False, **settings)
        return (time.process_time() - start) / calls

    return min(once() for _ in range(5))


def main() -> int:
    print(f"{'solver':8}{'step':>10}{'error':>10}{'ms':>10}")
    exact, fast = error(solver="event"), seconds(50, solver="event")
    print(f"{'event':8}{'':10}{exact:10.1e}{1e3 * fast:10.2f}")
    for step in STEPS:
        typical = np.median([error(solver="moreau", step=step * k, samples=2) for k in NEARBY])
        slow = seconds(1, solver="moreau", step=step, samples=2)
        print(f"{'moreau':8}{step:10.1e}{typical:10.1e}{1e3 * slow:10.2f}")
        if typical <= TOLERANCE:
            break
    print(f"event is {slow / fast:.0f} times faster; the target is {TARGET}.")
    return int(max(exact, typical) > TOLERANCE or slow < TARGET * fast)


if __name__ == "__main__":
    raise SystemExit(main())
