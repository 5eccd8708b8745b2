"""How spring networks scale, and how long a step three methods can take on them.

    python benchmarks/networks.py [scaling] [steps] [stability]

Each size of cloth runs in a fresh process, so that its time to the first step includes imports,
derivation and compilation of the model. Times are CPU times.

The larger cloth has 10.1 times the springs. The rest of the ratio of their steps is the processor's
cache, which holds only the smaller one, and which other machines share.

Of a ``verlet`` step, the flow is a quarter, the method's own arithmetic a quarter, the interpolant
a sixth and the event loop's pass over the nodes a third. Keeping the step adds 2.3 MB of fresh
memory, which costs 2 ms. An ``implicit-euler`` step evaluates the flow about 60 times, for Newton's
iteration and GMRES, and that is half of its time.
"""

import resource
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from typing import NamedTuple

import numba
import numpy as np

import stickslip

SIDES = (32, 100)
STEP = 1e-3
STEPS = {"verlet": 400, "implicit-euler": 10, "event": 40}
"""The length of the long run, in units of `STEP`; `event` chooses its own steps."""
ROUNDS = 3

SHORTEST = {"euler": 1e-4, "verlet": 1e-3, "implicit-euler": 1e-2}
LONGEST = 0.1
DURATION = 5.0


class Cost(NamedTuple):
    ready: float
    megabytes: float
    step: float


def cloth_cost(side: int, solver: str) -> Cost:
    """The cost of a step is the difference between a long run and a run of no length."""

    def run(scenario: stickslip.Scenario) -> tuple[float, int]:
        start = time.process_time()
        taken = stickslip.simulate(scenario, check=False).motion.steps
        return time.process_time() - start, taken

    def cloth(steps: int) -> stickslip.Scenario:
        scenario = stickslip.load("cloth", {"grid.shape": [side, side], "t_end": steps * STEP})
        return scenario.with_settings(solver=solver, step=STEP, samples=2)

    run(cloth(1))
    ready = time.process_time()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    both = cloth(0), cloth(STEPS[solver])
    (base, few), (total, many) = (min(run(scenario) for _ in range(ROUNDS)) for scenario in both)
    return Cost(ready, megabytes, (total - base) / (many - few))


def scaling() -> None:
    for solver in STEPS:
        costs = []
        for side in SIDES:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                costs.append(cost := fresh.submit(cloth_cost, side, solver).result())
            print(
                f"{solver:15}{side:4} x {side:<4} ready in {cost.ready:5.1f} s and "
                f"{cost.megabytes:4.0f} MB; a step takes {1e3 * cost.step:8.3f} ms",
                flush=True,
            )
        small, large = costs
        ratio = large.step / small.step
        met = large.ready < 30 and large.megabytes < 1000 and ratio <= 15
        print(f"{solver:15} ratio of steps {ratio:.1f}: {'target met' if met else 'TARGET MISSED'}")


@numba.njit
def spring_forces(position, velocity, ends, stiffness, damping, length, force):
    """The peer: one plain loop that sums the forces of damped springs."""
    force[:] = 0.0
    for spring in range(len(ends)):
        a, b = ends[spring]
        square = parting = 0.0
        for axis in range(3):
            span = position[b, axis] - position[a, axis]
            square += span * span
            parting += span * (velocity[b, axis] - velocity[a, axis])
        distance = np.sqrt(square)
        tension = stiffness[spring] * (distance - length[spring])
        tension += damping[spring] * parting / distance
        for axis in range(3):
            pull = tension / distance * (position[b, axis] - position[a, axis])
            force[a, axis] += pull
            force[b, axis] -= pull


def least_seconds(work: Callable[[], object], rounds: int) -> float:
    return min(timeit.repeat(work, timer=time.process_time, repeat=rounds, number=1))


def steps() -> None:
    """A step of the largest cloth, over one sum of its springs' forces."""
    cloth = stickslip.load("cloth", {"grid.shape": [SIDES[-1]] * 2})
    index = {body.name: number for number, body in enumerate(cloth.bodies)}
    ends = np.array([[index[name] for name in link.bodies] for link in cloth.links])
    constants = np.array([list(link.constants.values()) for link in cloth.links]).T.copy()
    position, velocity, force = np.random.default_rng(0).random((3, len(index), 3))
    peer = partial(spring_forces, position, velocity, ends, *constants, force)
    for solver, samples, count in (
        ("verlet", 2, 200),
        ("verlet", None, 100),
        ("implicit-euler", 2, 10),
    ):
        settings = {"solver": solver, "step": STEP, "samples": samples}
        short, long = (
            least_seconds(
                partial(stickslip.simulate, replace(cloth, t_end=n * STEP), **settings), ROUNDS
            )
            for n in (1, 1 + count)
        )
        step, loop = (long - short) / count, least_seconds(peer, 200)
        kept = "its ends" if samples else "every step"
        print(
            f"{solver:15} keeping {kept:11} a step takes {1e3 * step:6.2f} ms: "
            f"{step / loop:5.1f} plain loops of {1e3 * loop:.2f} ms",
            flush=True,
        )


def is_stable(scenario: stickslip.Scenario, solver: str, step: float) -> bool:
    """These networks only lose energy, so a run that ends with more than it began is unstable."""
    try:
        run = stickslip.simulate(
            scenario, solver=solver, step=step, samples=2, max_events=20_000, check=False
        )
    except stickslip.SolverError:
        return False
    energy = run.drawing.quantities["energy"]
    return bool(energy[-1] <= energy[0])


def longest_step(scenario: stickslip.Scenario, solver: str) -> float:
    """The last of a rising series of steps, 10% apart, before the first that is unstable."""
    stable, step = 0.0, SHORTEST[solver]
    for factor in (2.0, 1.1):
        while step <= LONGEST and is_stable(scenario, solver, step):
            stable, step = step, step * factor
        step = max(stable, SHORTEST[solver]) * 1.1
    return stable if stable * 1.1 <= LONGEST else np.inf


def stability() -> None:
    print(f"longest stable step in ms over {DURATION:g} s; inf is stable up to {1e3 * LONGEST:g}")
    for name in ("rope", "cloth", "jelly"):
        scenario = stickslip.load(name, {"t_end": DURATION})
        steps = (f"{solver} {1e3 * longest_step(scenario, solver):.2g}" for solver in SHORTEST)
        print(f"{name:6}", *steps, sep="   ", flush=True)


if __name__ == "__main__":
    parts = {"scaling": scaling, "steps": steps, "stability": stability}
    for part in sys.argv[1:] or parts:
        parts[part]()
