"""How declared mechanisms scale: a chain of blocks with dry friction, and a pendulum of many links.

    python benchmarks/mechanisms.py

Set STICKSLIP_CACHE to an empty folder to include all compiling in the pendulum's time.
"""

import time
from functools import partial
from itertools import pairwise

import numpy as np
from shots import best_time

import stickslip
from stickslip.experiments.loading import from_tables


def chain(count: int) -> stickslip.Scenario:
    """Burridge and Knopoff's blocks, tied to each other and to a moving plate."""
    names = [f"x{i}" for i in range(count)]
    energies = [f"{x}_dot^2 - ({x} - 0.5*t)^2" for x in names]
    energies += [f"-4*({a} - {b})^2" for a, b in pairwise(names)]
    friction = {"load": 1, "friction": 0.3, "static_friction": 0.5}
    starts = np.random.default_rng(0).uniform(-0.03, 0.03, count).tolist()
    return from_tables(
        {
            "t_end": 20,
            "coordinates": names,
            "lagrangian": f"({' + '.join(energies)})/2",
            "contacts": {f"under_{x}": {"slip": f"{x}_dot"} | friction for x in names},
            "initial": {"state": dict(zip(names, starts, strict=True))},
        }
    )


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
    costs = []
    for count in (20, 200):
        run = partial(stickslip.simulate, chain(count), solver="event", samples=2)
        events = len(run().events.time)
        costs.append(best_time(run) / events)
        print(f"{count} blocks: {events} events, {costs[-1] * 1e6:.0f} us each")
    print(f"ratio {costs[1] / costs[0]:.1f}")
    start = time.process_time()
    stickslip.simulate(pendulum(20), solver="event")
    print(f"20 links: loaded, compiled and run in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
