"""Whole commands, from the start of the process to its end, beside importing pooltool.

    python benchmarks/startup.py

The first run has an empty cache, so it compiles everything. See peer.py for pooltool.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import peer

REPEATS = 5
STICKSLIP = (sys.executable, "-m", "stickslip.cli")
SHOT = (*STICKSLIP, "run", "three-cushion")


def seconds(command: tuple[str, ...], folder: str) -> tuple[float, float]:
    """The CPU time and the wall time of a command that has `folder` for its home and cache."""
    environment = {**os.environ, "HOME": folder, "STICKSLIP_CACHE": os.path.join(folder, "cache")}
    cpu, wall = _cpu_of_children(), time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return _cpu_of_children() - cpu, time.perf_counter() - wall


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    commands = {
        "stickslip --help": (*STICKSLIP, "--help"),
        "stickslip run, event": (*SHOT, "--solver", "event"),
        "stickslip run, rk45": (*SHOT, "--solver", "rk45"),
    }
    if peer.available():
        commands["import pooltool"] = (os.environ[peer.VARIABLE], "-c", "import pooltool")
    else:
        print(f"{peer.VARIABLE} is not set, so pooltool is left out.")
    with tempfile.TemporaryDirectory() as folder:
        rows = {"first run, event": seconds(commands["stickslip run, event"], folder)}
        # The commands take turns, so that a change of load meets all alike. Round 0 warms up.
        rounds = [[seconds(c, folder) for c in commands.values()] for _ in range(1 + REPEATS)]
    for name, *times in zip(commands, *rounds[1:], strict=True):
        cpu, wall = map(statistics.median, zip(*times, strict=True))
        rows[name] = cpu, wall
    print(f"{'':24}{'CPU, s':>8}{'wall, s':>9}{'CPU over pooltool':>19}")
    for name, (cpu, wall) in rows.items():
        ratio = f"{cpu / rows['import pooltool'][0]:.2f}" if peer.available() else ""
        print(f"{name:24}{cpu:8.2f}{wall:9.2f}{ratio:>19}")


if __name__ == "__main__":
    main()
