"""Bodies, and the links between them, as the kernel holds them."""

from __future__ import annotations

from .constants import Array, Struct
from .tables import Coupling, Kind, Mode


class Watch(Struct):
    """What a body knows about one guard of its mode."""

    side: int  # where the guard was last seen, or is heading; 0 if it stays at zero
    fresh: int  # a jump has made `side` a thing of the past
    leaving: int  # `side` is a heading that has not been confirmed
    due: int
    fired: int  # at this instant
    at_pole: int  # the guard has just passed through infinity
    seen: int  # the instant at which the guard last was; its value and slope then
    value: float
    slope: float
    rate: float  # at the crossing that is due; 0 if that is not a plain crossing
    residual: float  # the size of the guard there, which counts as zero
    projected: int  # the instant of an event at which removing drift last moved the guard
    displacement: float  # by so much, which counts as zero too
    unprojected: float
    # For a sign that becomes 0 when its guard comes to rest
    judged: int  # the instant at which it last was
    moving: int  # then
    moved: int  # since it last fired
    # The last root that was aimed at, for a guard that reads inputs
    aim: float
    aim_low: float
    distance: float
    urge: float


class Firings(Struct):
    """The recent firings of one transition."""

    label: int
    run: int
    last: float
    last_low: float
    interval: float
    shrinking_since: float
    vanishing: int
    repeats: int


class Body(Struct):
    index: int
    kind: Kind
    mode: Mode
    mode_index: int
    start_mode: int
    resumes: int  # 1 if it goes on from an earlier run; 2 if it had an event at that run's end
    series: Array[float]  # ORDER + 1 rows, in powers of the time since `time`; zero above `degree`
    degree: int
    order: int  # of its next series, if its mode has knots
    time: float
    time_low: float
    horizon: float  # how long after `time` the series holds
    scale: Array[float]  # of the rounding error in each state
    rate_noise: Array[float]  # the rounding error in its rate, where that has been measured
    atol: Array[float]
    tolerance: Array[float]  # in this step
    emerging: Array[int]  # the state has left zero at a high order, and has no size of its own yet
    scratch: Array[float]
    work: Array[float]
    watches: Array[Watch]
    firings: Array[Firings]
    residual: float  # of the guard that fired last
    column: int  # in the flat state vector
    collocated: int  # the series is the polynomial of an implicit step
    implicit_step: float  # the length to try for the next such step; 0 for a Taylor series
    stiff_steps: int  # in a row, that stability has bounded
    switch_after: int  # so many of those
    overflowed: int  # the instant at which its series last did
    line: float  # its last step, if that was a straight line; else 0
    tried: int  # and at which an implicit step was last tried
    held_mode: int  # whose held quantities are being recorded, or -1
    stale: int
    broken: int  # its flow is not finite here
    flipped: int  # the instant at which one of its switches last did
    links: Array[int]
    link_count: int
    linked: int
    link_arguments: int  # a pulse could hide in one of its links
    coupled: int
    anchored: int  # it is linked, but held still, so its links pass nothing on
    visited: int
    # Contacts
    first_pair: int
    first_freedom: int
    features: Array[int]  # where each family begins
    radius: float
    sized: int  # the radius is finite and not zero, and so gives its contacts a scale
    slack: float  # within this its gaps count as closed, if it is `sized`; else 0
    start_speed: float  # of its centre; negative until it has moved
    speed_change: float  # the most that its velocity has differed from the initial one
    struck: Array[float]  # the time of its latest impact with each of its `PARTNERS`
    mass_work: Array[float]
    group: int  # marks
    admitted: int
    solved: int
    jumped: int  # its whole group has been brought to the event
    reset: int  # the instant at which a transition last changed its state
    in_review: int
    sliding: int
    resting: int
    next_guard: float  # how long after `time` its group's contacts may change
    # The scheduled action
    next: float
    next_low: float
    action: int
    which: int
    first: int
    second: int
    # Derivatives
    instant: int  # of its last event
    delay: Array[float]  # of that event
    shifted: int  # the derivatives follow that event, and are not at a fixed time
    # The grid
    cell_x: int
    cell_y: int
    bucket: int
    before: int
    after: int


class Link(Struct):
    coupling: Coupling
    first: int
    second: int
    constants: Array[float]
    work: Array[float]


class Group(Struct):
    """The bodies whose series are being made together."""

    mark: int
    current: int
    outdated: int  # a status has changed since its series were made
    bodies: Array[int]
    body_count: int
    pairs: Array[int]
    pair_count: int
    links: Array[int]
    link_count: int
    anchors: int  # in the whole system
    inputs: Array[float]  # scratch
    solves: int  # it has pairs, or a mass matrix to solve
    sliding: int


class Grid(Struct):
    used: int
    cell: float
    leash: float
    buckets: Array[int]
    mask: int
    near: Array[int]
