"""The steps of the methods that make no Taylor series."""

from __future__ import annotations

from .constants import Array, Struct


class Step(Struct):
    """A step of a classical solver: a polynomial for the flat state vector."""

    coefficients: Array[float]
    degree: int
    length: float
    progress: float
    last: int  # it reaches the end of the run
    looks: int
    adaptive: int  # the solver has a tolerance, and can take the step again
    allowed: float  # the longest step that can hide no pulse, if this one is longer; else 0
    remembers: int  # the solver goes on from its past steps, so drift is no reason to restart it
    locates: int
    following: int  # the bodies' series are this polynomial's, and not the flow's
    doubt: int  # a guard is at or beyond zero, so the flow must be asked
    blind: int  # the polynomial cannot show some guard's next root
    asking: int
    settling: int
    settled: int  # the flow has been asked at this instant
    next_look: float
    time: float  # arguments of `rates`
    vector: Array[float]
    rates: Array[float]


class Collocation(Struct):
    """An implicit step of one body or group; see `methods.stages`."""

    nodes: Array[float]  # from 0 to 1
    differences: Array[float]
    eigenvalues: Array[float]
    to_modes: Array[float]
    from_modes: Array[float]
    capacity: int
    members: Array[int]
    member_count: int
    pair_count: int
    states: int
    size: int  # with their derivatives
    start: Array[float]
    slope: Array[float]  # the flow there
    rate_noise: Array[float]
    noise: Array[float]  # of the states
    tolerance: Array[float]
    stages: Array[float]
    rates: Array[float]
    guess: Array[float]  # a polynomial for the change of the states, from its first power on
    jacobian: Array[float]
    factors: Array[float]
    pivots: Array[int]
    change: Array[float]  # scratch
    vector: Array[float]
