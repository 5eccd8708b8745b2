"""The time to fit a shot, beside the time that pooltool needs to simulate it 600 times.

    python benchmarks/fitting.py [TRACKS.csv --preset match-2022]

The whole command is timed, with reading, the overlays and the stored study. pooltool simulates
the fitted strokes, and takes part if POOLTOOL_PYTHON is set; see peer.py.
"""

import argparse
import io
import json
import tempfile
import time
from contextlib import redirect_stdout

import numpy as np
import peer

import stickslip
from stickslip.cli.app import main
from stickslip.experiments.fit import EXAMPLE
from stickslip.solvers.solve import initial_values
from stickslip.storage.tracks import read_tracks

SHOTS = 12
PEER_RUNS = 600


def fitted(words: list[str]) -> tuple[float, list[stickslip.Scenario]]:
    """The CPU time of one command, and the scenarios that it wrote."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()) as printed:
        start = time.process_time()
        if main(["fit", *words, "--workers", "1", "--out", folder, "--json"]):
            raise SystemExit(1)
        seconds = time.process_time() - start
        shots = json.loads(printed.getvalue())["shots"]
        return seconds, [stickslip.load(shot["scenario"]) for shot in shots]


def for_peer(scenario: stickslip.Scenario) -> peer.Shot:
    start = initial_values(scenario)
    return {b.name: [start[f"{b.name}.{state}"] for state in peer.STATES] for b in scenario.bodies}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", nargs="?", default=str(EXAMPLE))
    parser.add_argument("--preset", default="carom")
    arguments = parser.parse_args()
    words = [arguments.tracks, "--preset", arguments.preset]
    recordings = read_tracks(arguments.tracks, {"x": "m", "y": "m"})
    names = [recording.name for recording in recordings[:: -(-len(recordings) // SHOTS)]]
    first, _ = fitted([*words, "--shots", names[0]])
    seconds, scenarios = fitted([*words, "--shots", ",".join(names)])
    each = seconds / len(scenarios)
    print(f"stickslip  {each:.2f} s a shot, over {len(scenarios)}; {first:.1f} s for a first alone")
    if peer.available():
        shots = [for_peer(scenario) for scenario in scenarios]
        runs = [shots[n] for n in np.arange(PEER_RUNS) % len(shots)]
        theirs = peer.simulate(runs, scenarios[0].parameters)["seconds"]
        print(f"pooltool   {theirs:.2f} s for {PEER_RUNS} simulations")
        print(f"ratio      {each / theirs:.2f}")
