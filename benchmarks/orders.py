"""Accuracy against theory: every fixed-step method's order, and Buchard's pendulum table.

    python benchmarks/orders.py

Exits with status 1 if a figure is off.
"""

import sys

import numpy as np
from scipy.special import ellipk

import stickslip
from stickslip.solvers.methods.fixed import METHODS

ORDER_TOLERANCE = 0.15
ANGLES = (0.1, 1, 10, 60)
# Laurent Buchard (1999): when a pendulum with g/L = 1 first has a negative angle.
BUCHARD = {
    1e-2: (1.57, 1.57, 1.57, 1.69),
    1e-3: (1.571, 1.571, 1.574, 1.686),
    1e-4: (1.5708, 1.5708, 1.5738, 1.6858),
    1e-5: (1.5708, 1.57083, 1.57379, 1.68575),
}


def orders() -> bool:
    """On a pendulum that swings freely, and on one that strikes a wall three times."""
    wall = stickslip.Transition("impact", "theta + 0.3", -1, reset={"omega": "-0.9*omega"})
    flow, start = {"theta": "omega", "omega": "-sin(theta)"}, {"theta": 1, "omega": 0}
    smooth, impacts = (
        stickslip.converge(
            stickslip.from_equations(flow, start, transitions=transitions, t_end=12), list(METHODS)
        )["orders"]
        for transitions in ([], [wall])
    )
    found = np.transpose([smooth["order"], impacts["order"], impacts["event_order"]])
    print(f"{'':17}theory  smooth impacts   event times")
    for method, row in zip(METHODS.values(), found, strict=True):
        print(f"{method.name:17}{method.order:6}", *(f"{order:7.2f}" for order in row))
    return bool((abs(found.T - smooth["theory"].values) <= ORDER_TOLERANCE).all())


def first_passages(**settings: object) -> np.ndarray:
    scenarios = (stickslip.load("pendulum", {"angle_deg": a, "t_end": 1.7}) for a in ANGLES)
    runs = (stickslip.simulate(scenario, check=False, **settings) for scenario in scenarios)
    return np.array([run.summary()["events"][0]["t"] for run in runs])


def pendulum_table() -> bool:
    agreeing = 0
    for step, published in BUCHARD.items():
        found = first_passages(solver="symplectic-euler", step=step, events="step-end")
        agreeing += np.sum(np.abs(found - published) < step / 1000)
        print(f"step {step:<7g}", *(f"{time:8.5f}" for time in found))
    error = np.abs(first_passages(solver="event") - ellipk(np.sin(np.radians(ANGLES) / 2) ** 2))
    print(f"{agreeing} of 16 agree. event is within {error.max():.1e} of the elliptic integral.")
    return bool(agreeing == 16 and error.max() <= 1e-12)


if __name__ == "__main__":
    sys.exit(not all([orders(), pendulum_table()]))
