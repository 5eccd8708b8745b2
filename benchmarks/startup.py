"""Whole commands, from the start of the process to its end, beside importing libraries.

    python benchmarks/startup.py

A first run has an empty cache, so it compiles its model. It compiles the kernel too if that has
changed since the package was installed. See peer.py for pooltool.

The kernel is compiled when the package is installed, so a first run adds only its model's machine
code. The rest is imports, and deriving and printing the equations; the shot itself takes
microseconds.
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
IMPORTS = "import scipy.integrate, sympy, xarray, h5py"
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
        "import four libraries": (sys.executable, "-c", IMPORTS),
        "stickslip --help": (*STICKSLIP, "--help"),
        "stickslip run, event": (*SHOT, "--solver", "event"),
        "stickslip run, rk45": (*SHOT, "--solver", "rk45"),
    }
    if peer.available():
        commands["import pooltool"] = (os.environ[peer.VARIABLE], "-c", "import pooltool")
    else:
        print(f"{peer.VARIABLE} is not set, so pooltool is left out.")

    def first_run() -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as empty:
            return seconds(commands["stickslip run, event"], empty)

    with tempfile.TemporaryDirectory() as folder:
        # The commands take turns, so that a change of load meets all alike. Round 0 warms up.
        rounds = [
            [*(seconds(command, folder) for command in commands.values()), first_run()]
            for _ in range(1 + REPEATS)
        ]
    rows = {}
    for name, *times in zip([*commands, "first run, event"], *rounds[1:], strict=True):
        rows[name] = tuple(map(statistics.median, zip(*times, strict=True)))
    print(f"{'':24}{'CPU, s':>8}{'wall, s':>9}{'over the libraries':>20}{'over pooltool':>15}")
    for name, (cpu, wall) in rows.items():
        ratio = f"{cpu / rows['import pooltool'][0]:.2f}" if peer.available() else ""
        libraries = cpu / rows["import four libraries"][0]
        print(f"{name:24}{cpu:8.2f}{wall:9.2f}{libraries:20.2f}{ratio:>15}")


if __name__ == "__main__":
    main()
