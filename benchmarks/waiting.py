"""Friction problems on which users wait, each beside a peer, at a usual size and a larger one.

    python benchmarks/waiting.py [NAME[=SIZE] ...]

Each line comes from a process of its own, whose peak memory it gives. Runs are unchecked and warm,
except for `first-run`. Times are CPU times, the least of a few where they are short.
`first-run` needs Python's bytecode cache, without which the peer's imports take four times as long.
`smooth-batch` needs heyoka, and `tosses` MuJoCo.
"""

import argparse
import resource
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import startup

import stickslip
from stickslip.core.motion import Floats
from stickslip.experiments.loading import from_tables
from stickslip.solvers.solve import initial_values

ROUNDS, ENOUGH_SECONDS = 5, 2.0
BUDGETS = {"max_steps": 10**9, "max_events": 10**9}

CHAIN = {"link": 2.0, "mu": 0.7, "speed": 0.02, "t_end": 100.0}
CHAIN_STEP = 1e-3

INTERVAL, STEPS_PER_SAMPLE = 0.002, 10
STIFFNESS, DAMPING, FRICTION = 40.0, 0.5, 0.3

FRAMES, FRAME_RATE = 115, 148


class Timing(NamedTuple):
    """The least CPU time of some work, its result, and the process's peak memory so far in MiB."""

    seconds: float
    result: Any
    memory: float


def timed(work: Callable[[], Any]) -> Timing:
    seconds: list[float] = []
    while len(seconds) < ROUNDS and sum(seconds[1:]) < ENOUGH_SECONDS:
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
        if seconds[0] > 10 * ENOUGH_SECONDS:  # compiling is then a small part of it
            break
    return Timing(min(seconds), result, peak_memory(resource.RUSAGE_SELF))


def peak_memory(who: int) -> float:
    return resource.getrusage(who).ru_maxrss / 1024


def end_of(scenario: stickslip.Scenario, solver: str = "event") -> Timing:
    """Times a batch of one run, which like a plain loop keeps only its end."""
    name, value = next(iter(scenario.parameters.items()))
    options: dict[str, Any] = {"solver": solver, "check": False, **BUDGETS}
    timing = timed(partial(stickslip.simulate_many, scenario, {name: [value]}, **options))
    end = timing.result.isel(run=0)
    if end.status.item() not in ("finished", "at_rest"):
        raise SystemExit(f"the run has {end.status.item()}: {end.warning.item()}")
    return timing._replace(result=end)


def compiled(loop: Callable[..., Any], *arguments: Any) -> Timing:
    import numba

    return timed(partial(numba.njit(loop), *arguments))


def line(ours: Timing, peer: Timing, note: str) -> str:
    times = f"{ours.seconds:10.4f}{peer.seconds:10.4f}{ours.seconds / peer.seconds:9.2f}"
    return f"{times}{ours.memory:7.0f}  {note}"


def stepped_chain(count: int, link: float, mu: float, speed: float, t_end: float) -> Floats:
    x, v = np.sin(np.arange(1, count + 1) ** 2.0) / (1 + 4 * link), np.zeros(count)
    for k in range(round(t_end / CHAIN_STEP)):
        for i in range(count):
            neighbours = x[max(i - 1, 0)] + x[min(i + 1, count - 1)]
            force = speed * k * CHAIN_STEP - x[i] + link * (neighbours - 2 * x[i])
            if v[i] != 0:
                new = v[i] + CHAIN_STEP * (force - mu * np.sign(v[i]))
                v[i] = new if new * v[i] > 0 else 0.0
            elif abs(force) > 1:
                v[i] = CHAIN_STEP * (force - mu * np.sign(force))
        for i in range(count):
            x[i] += CHAIN_STEP * v[i]
    return x


def chain(count: int) -> str:
    """So many blocks with dry friction, beside a numba loop at a fixed step."""
    ours = end_of(stickslip.load("block-chain", {"chain.count": count, **CHAIN}))
    peer = compiled(stepped_chain, count, *CHAIN.values())
    apart = np.median(np.abs(ours.result.x.values - peer.result))
    return line(ours, peer, f"{ours.result.event_count.item()} events; {apart:.0e} apart")


def shaken(count: int) -> tuple[stickslip.Scenario, Floats]:
    """A block with dry friction on a spring, under a random force that is held between samples."""
    times = INTERVAL * np.arange(count + 1)
    force = 4 * np.sin(3 * times) + np.random.default_rng(0).normal(0, 0.2, count + 1)
    scenario = stickslip.from_equations(
        {"x": "v", "v": "force(t) - k*x - c*v - F*sign(v)"},
        {"x": 0, "v": 0},
        parameters={"k": STIFFNESS, "c": DAMPING, "F": FRICTION},
        curves={"force": (times, force, "hold")},
        t_end=times[-1],
    )
    return scenario, force[:-1]


def stepped_block(forces: Floats) -> float:
    x, v, step = 0.0, 0.0, INTERVAL / STEPS_PER_SAMPLE
    for force in forces:
        for _ in range(STEPS_PER_SAMPLE):
            free = v + step * (force - STIFFNESS * x - DAMPING * v)
            v = np.sign(free) * max(abs(free) - step * FRICTION, 0.0)
            x += step * v
    return x


def record(count: int) -> str:
    """A record of so many samples, beside a numba loop of ten steps a sample."""
    scenario, forces = shaken(count)
    ours, peer = end_of(scenario), compiled(stepped_block, forces)
    return line(ours, peer, f"{abs(ours.result.x.item() - peer.result):.0e} apart")


def record_by_rk45(count: int) -> str:
    """Beside a loop over `solve_ivp`. That cannot stick, so this block has no dry friction."""
    from scipy.integrate import solve_ivp

    def flow(t: float, y: Floats, force: float) -> list[float]:
        return [y[1], force - STIFFNESS * y[0] - DAMPING * y[1]]

    def loop() -> float:
        y = np.zeros(2)
        for force in forces:
            y = solve_ivp(flow, (0, INTERVAL), y, args=(force,), rtol=1e-9, atol=1e-12).y[:, -1]
        return float(y[0])

    scenario, forces = shaken(count)
    ours, peer = end_of(scenario.with_values({"F": 0.0}), "rk45"), timed(loop)
    return line(ours, peer, f"{abs(ours.result.x.item() - peer.result):.0e} apart")


def smooth_batch(count: int) -> str:
    """So many double pendulums at 1e-15 from scattered starts, beside heyoka's one by one."""
    scenario = stickslip.load("double-pendulum").with_settings(rtol=1e-15, atol=1e-15, check=False)
    keys = scenario.state_keys
    starts = np.random.default_rng(0).uniform(-2, 2, (count, len(keys)))
    values = dict(zip(keys, starts.T, strict=True))
    ours = timed(partial(stickslip.simulate_many, scenario, values, solver="event"))

    import heyoka
    from integrators import Problem

    problem = Problem(scenario)
    pairs = zip(problem.states, problem.flow, strict=True)
    system = [(heyoka.from_sympy(state), heyoka.from_sympy(rate)) for state, rate in pairs]
    integrator = heyoka.taylor_adaptive(system, starts[0], tol=1e-15)

    def end(start: Floats) -> float:
        integrator.time, integrator.state[:] = 0.0, start
        integrator.propagate_until(scenario.t_end)
        return float(integrator.state[0])

    peer = timed(lambda: [end(start) for start in starts])
    apart = np.median(np.abs(ours.result[keys[0]].values - peer.result))
    return line(ours, peer, f"{apart:.0e} apart")


def tossed(count: int) -> str:
    """So many tosses of a cube, each through `simulate` and `run.at`, beside MuJoCo."""
    import pandas as pd
    import tosses

    scenario, rng = stickslip.load("cube-toss"), np.random.default_rng(0)
    usual = {key.removeprefix("cube."): value for key, value in initial_values(scenario).items()}
    speeds = [state for state in tosses.STATES if state not in tosses.POSE]
    frames = [
        pd.DataFrame(
            {"t": np.arange(FRAMES) / FRAME_RATE}
            | {state: usual[state] for state in tosses.POSE}
            | {state: usual[state] * rng.uniform(0.5, 1.5) for state in speeds}
        )
        for _ in range(count)
    ]
    ours = timed(partial(tosses.one_by_one(scenario), frames))
    peer = timed(partial(tosses.by_mujoco(), frames))
    ends = [np.array(timing.result)[:, -1, :3] for timing in (ours, peer)]
    return line(ours, peer, f"{np.median(np.linalg.norm(ends[0] - ends[1], axis=1)):.0e} m apart")


def stack(count: int, speed: float = 0.0) -> str:
    """The file of a slab on a smooth floor, which drags the boxes that stand on it."""
    boxes = "".join(
        f"bodies.box{i} = {{ parts = [{{ shape = 'box', size = [0.2, 0.15, 0.1], mass = 0.5 }}], "
        f"position = [{0.4 * i - 0.2 * count}, 0, 0.25], velocity = [{speed}, 0, 0], "
        "spin = [0, 0, 2] }\n"
        for i in range(1, count)
    )
    return f"""model = "rigid"
t_end = 1.0
collisions = true
parameters = {{ mu_body = 0.3, e_body = 0 }}
walls.floor = {{ normal = [0, 0, 1], friction = 0, restitution = 0 }}
{boxes}
[bodies.slab]
parts = [{{ shape = "box", size = [{0.4 * count + 1}, 1, 0.2], mass = {2 * count} }}]
position = [0, 0, 0.1]
velocity = [{speed + 1}, 0.2, 0]
"""


def first_run(count: int) -> str:
    """The command `run` on so many boxes, with an empty cache, beside importing the libraries."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "boxes.toml").write_text(stack(count), encoding="utf-8")
        imports = (sys.executable, "-c", startup.IMPORTS)
        peer = min(startup.seconds(imports, folder)[0] for _ in range(3))
        run = (*startup.STICKSLIP, "run", "boxes.toml", "--solver", "event")
        ours, _ = startup.seconds(run, folder)
        memory = peak_memory(resource.RUSAGE_CHILDREN)
        again, _ = startup.seconds(run, folder)
    return line(Timing(ours, None, memory), Timing(peer, None, 0), f"again {again / peer:.2f}")


def common_speed(speed: int) -> str:
    """Two boxes at a further speed that both share, in m/s, beside the same without it."""
    scenarios = (from_tables(tomllib.loads(stack(2, own))) for own in (speed, 0))
    ours, peer = (
        timed(partial(stickslip.simulate, s, solver="event", check=False)) for s in scenarios
    )
    return line(ours, peer, f"{ours.result.motion.steps} steps, and {peer.result.motion.steps}")


def discs(count: int, law: str) -> stickslip.Scenario:
    """They fall from a square grid into a box that is as wide as the grid."""
    across, shifts = round(count**0.5), np.random.default_rng(1).uniform(-0.01, 0.01, count)
    places = (
        [0.07 + 0.13 * (i % across) + shifts[i], 0.1 + 0.13 * (i // across)] for i in range(count)
    )
    walls = {
        "floor": {"normal": [0, 1]},
        "left": {"normal": [1, 0]},
        "right": {"normal": [-1, 0], "point": [0.13 * across + 0.03, 0]},
    }
    return from_tables(
        {
            "model": "particles",
            "t_end": 2.0,
            "laws": {"impacts": law},
            "parameters": {"e_particle": 0.2, "e_wall": 0.4},
            "walls": walls,
            "particles": {
                f"disc{i}": {"position": x, "radius": 0.05} for i, x in enumerate(places)
            },
        }
    )


def pile(law: str, count: int) -> str:
    """So many discs that settle in a box, beside ten."""
    peer, ours = end_of(discs(10, law)), end_of(discs(count, law))
    events = (timing.result.event_count.item() for timing in (ours, peer))
    return line(ours, peer, "{} events, and {}".format(*events))


CASES: dict[str, tuple[Callable[[int], str], tuple[int, ...]]] = {
    "chain": (chain, (400, 4000)),
    "record": (record, (25_000, 250_000)),
    "record-rk45": (record_by_rk45, (1000, 10_000)),
    "smooth-batch": (smooth_batch, (200, 2000)),
    "tosses": (tossed, (100, 1000)),
    "first-run": (first_run, (2, 20)),
    "common-speed": (common_speed, (100, 1000)),
    "pile-in-turn": (partial(pile, "in-turn"), (20, 40)),
    "pile-together": (partial(pile, "together"), (20, 40)),
    "pile-hertz": (partial(pile, "hertz"), (20, 40)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="NAME[=SIZE]", help=", ".join(CASES))
    chosen = [case.partition("=")[::2] for case in parser.parse_args().cases or CASES]
    for name, size in chosen:
        if name not in CASES or (size and not size.isdigit()):
            parser.error(f"give NAME or NAME=SIZE, with a name from {', '.join(CASES)}")
    print(f"{'':14}{'size':>8}{'ours, s':>10}{'peer, s':>10}{'ratio':>9}{'MiB':>7}")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, given in chosen:
            measure, sizes = CASES[name]
            for size in [int(given)] if given else sizes:
                print(f"{name:14}{size:8}{pool.submit(measure, size).result()}", flush=True)


if __name__ == "__main__":
    main()
