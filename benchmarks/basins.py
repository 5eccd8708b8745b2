"""The basins of the impact oscillator, against a plain loop over `solve_ivp`.

    python benchmarks/basins.py [SIDE]

The grid has SIDE by SIDE starts, by default 200, and its CPU time is scaled to 500 by 500. The loop
is that of bifurcation.py. It is timed on one start, and charged 100 periods for each, which is
about what `basins` needs.
"""

import sys

from bifurcation import plain, seconds

import stickslip

OMEGA, FULL_SIDE, PERIODS = 2.62, 500, 100
TARGET = 120
"""Seconds of CPU time for the full grid: a minute on two cores."""

SCENARIO = stickslip.load("impact-oscillator", {"omega": OMEGA})


def grid(side: int) -> None:
    vary = [f"x=-2:-0.05:{side}", f"v=-2:2:{side}"]
    stickslip.basins(SCENARIO, vary, period="2*pi/omega", workers=1)


def main() -> int:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    grid(2)
    own = seconds(lambda: grid(side))
    full = own * (FULL_SIDE / side) ** 2
    loop = seconds(lambda: plain(OMEGA, PERIODS, "DOP853")) * FULL_SIDE**2
    print(f"{side} by {side} starts take {own:.1f} s of CPU time.")
    print(f"So {FULL_SIDE} by {FULL_SIDE} take {full:.0f} s; the target is {TARGET} s.")
    print(f"The loop would take {loop / full:.0f} times as long.")
    return int(full > TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
