"""Runs of one batch that take their steps in turn, so that their series can be made together."""

from __future__ import annotations

from .constants import Array, Function, Struct
from .world import World

RUNS = 4
"""So many doubles fill a vector of AVX2."""


class Lane(Struct):
    """A world, which has its own share of the batch's rows."""

    world: World
    jet: int  # the place in `Lockstep.jets` of the series that it waits for, or -1
    expanded: int  # it has been given that series


class Lockstep(Struct):
    lanes: Array[Lane]
    returned: int  # the lane whose world has paused, or has ended its rows or a doubtful one
    jets: Array[Function]  # for each mode and order; 0 until it is needed
    missed: Array[int]  # how often each of those would have been called
    work: Array[float]  # a row for each lane
    work_stride: int
    idle: Array[float]  # the series of a lane that takes no part
