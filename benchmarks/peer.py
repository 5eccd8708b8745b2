"""Run shots through pooltool 0.6.0, which needs an environment of its own.

    echo "panda3d>=1.10.13,<1.11" > override.txt
    uv venv pooltool && uv pip install -p pooltool --override override.txt pooltool-billiards==0.6.0
    export POOLTOOL_PYTHON=$PWD/pooltool/bin/python

Benchmarks import `simulate`. It starts this file in that interpreter and exchanges JSON with it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

VARIABLE = "POOLTOOL_PYTHON"

STATES = ("x", "y", "vx", "vy", "wx", "wy", "wz")

Shot = Mapping[str, Sequence[float]]
"""For each ball, its `STATES`."""


def available() -> bool:
    return VARIABLE in os.environ


def simulate(
    shots: Sequence[Shot],
    parameters: Mapping[str, float],
    laws: Literal["simplest", "default"] = "default",
    times: Sequence[float] = (),
) -> dict[str, Any]:
    """pooltool's results for `shots`, with `parameters` under their carom names.

    The keys are ``seconds`` (CPU time of simulating alone, after a warm-up), ``median_seconds``
    of one shot, ``import_seconds``, and for each shot its count of ``events``, each ball's
    ``final`` x and y, and its ``paths``: each ball's x and y at `times`.
    """
    if not available():
        sys.exit(f"Set {VARIABLE} to a Python that has pooltool; see {Path(__file__).name}.")
    job = {"shots": shots, "parameters": dict(parameters), "laws": laws, "times": list(times)}
    # pooltool reads its physics from the home folder, and writes there.
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [os.environ[VARIABLE], __file__],
            input=json.dumps(job),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            env={**os.environ, "HOME": home, "PYTHONPATH": ""},
        )
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return result


def _engine(laws: str) -> Any:
    from pooltool.physics.engine import PhysicsEngine
    from pooltool.physics.resolve.ball_ball.frictionless_elastic import FrictionlessElastic
    from pooltool.physics.resolve.ball_cushion.han_2005 import Han2005Linear
    from pooltool.physics.resolve.resolver import default_resolver

    resolver = default_resolver()
    if laws == "simplest":
        resolver.ball_ball = FrictionlessElastic()
        resolver.ball_linear_cushion = Han2005Linear()
    return PhysicsEngine(resolver=resolver)


def _system(shot: Shot, p: Mapping[str, float]) -> Any:
    import pooltool
    from pooltool.objects.table.specs import BilliardTableSpecs, PocketTableSpecs

    constants = {
        "m": p["mass"],
        "R": p["radius"],
        "g": p["g"],
        "u_s": p["mu_slide"],
        "u_r": p["mu_roll"],
        "u_sp_proportionality": p["mu_spin"] / p["radius"],
        "u_b": p["mu_ball"],
        "e_b": p["e_ball"],
        "e_c": p["e_cushion"],
        "f_c": p["mu_cushion"],
    }
    balls = {}
    for name, (x, y, vx, vy, wx, wy, wz) in shot.items():
        # pooltool's table is long in y: ours is turned by a quarter to match.
        ball = balls[name] = pooltool.Ball.create(name, xy=(p["width"] - y, x), **constants)
        ball.state.rvw[1:] = (-vy, vx, 0), (-wy, wx, wz)
        if ball.state.rvw[1:].any():
            ball.state.s = pooltool.constants.sliding
    size = {"l": p["length"], "w": p["width"], "cushion_height": p["cushion_height"]}
    if "corner_mouth" in p:
        mouths = {"corner_pocket_width": p["corner_mouth"], "side_pocket_width": p["side_mouth"]}
        specs = PocketTableSpecs(**size, **mouths)
    else:
        specs = BilliardTableSpecs(**size)
    cue = pooltool.Cue(cue_ball_id=next(iter(balls)), V0=0)
    return pooltool.System(cue=cue, table=pooltool.Table.from_table_specs(specs), balls=balls)


def _work(
    shots: Sequence[Shot], parameters: Mapping[str, float], laws: str, times: Sequence[float]
) -> dict[str, Any]:
    start = time.process_time()
    import pooltool

    import_seconds = time.process_time() - start
    engine = _engine(laws)
    # The first pass compiles whatever these shots need; only the second is timed.
    for _ in range(2):
        systems = [_system(shot, parameters) for shot in shots]
        each = []
        for system in systems:
            start = time.process_time()
            pooltool.simulate(system, engine, inplace=True)
            each.append(time.process_time() - start)

    def place(state: Any) -> list[float]:
        return [state.rvw[0, 1], parameters["width"] - state.rvw[0, 0]]

    def path(ball: Any) -> list[list[float]]:
        states = pooltool.interpolate_ball_states(ball, times, extrapolate=True) if times else []
        return [place(state) for state in states]

    return {
        "seconds": sum(each),
        "median_seconds": statistics.median(each),
        "import_seconds": import_seconds,
        # The first and the last entry only mark the ends of the shot.
        "events": [len(system.events) - 2 for system in systems],
        "final": [{name: place(b.state) for name, b in s.balls.items()} for s in systems],
        "paths": [{name: path(b) for name, b in s.balls.items()} for s in systems],
    }


if __name__ == "__main__":
    print(json.dumps(_work(**json.load(sys.stdin))))
