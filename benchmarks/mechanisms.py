"""How long a large declared mechanism takes to prepare: a pendulum of many links.

    python benchmarks/mechanisms.py

Set STICKSLIP_CACHE to an empty folder to include all compiling in its time.
"""

import time

import stickslip
from stickslip.experiments.loading import from_tables


def pendulum(count: int) -> stickslip.Scenario:
    """Unit masses on light links, each at its own angle from the vertical."""

    def total(term: str, links: int) -> str:
        return "(" + " + ".join(term.format(f"a{i}") for i in range(links)) + ")"

    energies = (
        f"({total('{0}_dot*cos({0})', n)}^2 + {total('{0}_dot*sin({0})', n)}^2)/2"
        f" + 9.81*{total('cos({0})', n)}"
        for n in range(1, count + 1)
    )
    names = [f"a{i}" for i in range(count)]
    tables = {"coordinates": names, "lagrangian": " + ".join(energies)}
    return from_tables({"t_end": 0.1, "initial": {"state": dict.fromkeys(names, 0.5)}, **tables})


def main() -> None:
    start = time.process_time()
    stickslip.simulate(pendulum(20), solver="event", check=False)
    print(f"20 links: loaded, compiled and run in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
