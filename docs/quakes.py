"""Draw the Gutenberg-Richter statistics of a fault of 10,000 blocks. Run by ``make results``."""

import numpy as np
from gallery import RESULTS, save
from scipy.cluster.hierarchy import DisjointSet

import stickslip
from stickslip.core.motion import Floats
from stickslip.views.style import colour, legend, subplots

FAULT = {"chain.count": 10_000, "link": 4, "mu": 0.8, "speed": 1e-4, "t_end": 5e4}
SETTLED = 0.5
"""The share of the run in which the fault forgets its start."""

FITTED = (0.2, 5.0)
"""The moments through which the power law is drawn."""


def moments(run: stickslip.Run, after: float) -> Floats:
    """The slip of each quake, summed over its blocks. Neighbours that slip at once share one."""
    events = run.events.sel(state="x").isel(party=0)
    places = {name: i for i, name in enumerate(run.motion.layout.bodies)}
    quakes, slips = DisjointSet(), np.zeros(len(events.time))
    slipping: dict[int, int] = {}  # for a block, the event at which it began
    x, names, bodies = events.after.values, events.name.values, events.bodies.values
    for event, (name, body) in enumerate(zip(names, bodies, strict=True)):
        block = places[body]
        if name == "ground_slip":
            slipping[block] = event
            quakes.add(event)
            for neighbour in slipping.keys() & {block - 1, block + 1}:
                quakes.merge(event, slipping[neighbour])
        elif name == "ground_stick":
            start = slipping.pop(block)
            slips[start] = x[event] - x[start]
    ended = (quake for quake in quakes.subsets() if quake.isdisjoint(slipping.values()))
    times = events.time.values
    return np.array([slips[[*quake]].sum() for quake in ended if times[min(quake)] > after])


def draw(sizes: Floats) -> None:
    """The number of quakes of at least each moment, and a power law through their middle range."""
    levels = np.geomspace(sizes.min(), sizes.max(), 60)
    counts = (sizes >= levels[:, None]).sum(axis=1)
    fitted = (FITTED[0] <= levels) & (levels <= FITTED[1])
    line = np.polyfit(np.log(levels[fitted]), np.log(counts[fitted]), 1)
    figure, (axes,) = subplots(size=(6.0, 3.8))
    axes.loglog(levels, counts, "o", markersize=3.5, label=f"{len(sizes):,} quakes")
    law = np.exp(np.polyval(line, np.log(FITTED)))
    axes.loglog(FITTED, law, color=colour(1), label=f"power law, exponent {line[0]:.2f}")
    axes.set(xlabel="moment: slip summed over the blocks", ylabel="quakes of at least this moment")
    legend(figure)
    save(figure, RESULTS / "quakes.png", dpi=110)


def main() -> None:
    fault = stickslip.load("block-chain", FAULT)
    # The fault is chaotic, so a second solution would agree with this one only in its statistics.
    run = stickslip.simulate(fault, samples=2, max_events=10**7, max_steps=10**8, check=False)
    draw(moments(run, SETTLED * run.motion.duration))


if __name__ == "__main__":
    main()
