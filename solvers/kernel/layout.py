"""The kernel's data. Each field is eight bytes: a number, or a pointer to a structure or array."""

from __future__ import annotations

from enum import IntEnum
from typing import Generic, NewType, TypeVar

T = TypeVar("T")

ORDER = 24
"""The highest power in any series."""

SPARE = ORDER + 1
"""The first of two rows after a body's series, in which a state ahead is tried."""

MAX_COUPLED = 128
"""The most contacts that can be closed, or take an impact, together."""

HISTORY = 61
"""How many of its transitions a body watches for accumulation."""

CHOOSE = -1
"""The target of a transition that names no mode."""

Function = NewType("Function", int)
"""The address of a generated function (see `codegen.assembly`)."""

NO_FUNCTION = Function(0)


class Struct:
    """A C structure, whose fields are the annotations of the subclass."""


class Array(Generic[T]):
    """A pointer to numbers or structures."""

    def __getitem__(self, index: int) -> T:
        raise NotImplementedError

    def __setitem__(self, index: int, value: T) -> None:
        raise NotImplementedError


class Status(IntEnum):
    """Why the kernel returned. From `FINISHED` on the run is over; from `OVERLAP` on it failed."""

    RUNNING = 0
    PAUSED = 1
    FULL = 2
    NEEDS_MODE = 3
    FINISHED = 4
    AT_REST = 5
    ENDED = 6
    OVERLAP = 7
    MODE_FAILURE = 8
    NOT_FINITE = 9
    GUARD_NOT_FINITE = 10
    STEP_COLLAPSED = 11
    STIFF = 12
    ACCUMULATION = 13
    TOO_MANY_STEPS = 14
    TOO_MANY_EVENTS = 15
    TOO_MANY_CONTACTS = 16
    CANNOT_HOLD = 17
    UNDECIDED = 18
    IMPACT_FAILED = 19
    NEVER_RESTS = 20


class Entry(IntEnum):
    """What the kernel is called for."""

    RUN_BATCH = 0
    ADVANCE = 1
    FOLLOW = 2
    RATES = 3
    START = 4
    FINISH = 5
    CONCLUDE = 6


class Action(IntEnum):
    """What a body has scheduled."""

    LOOK = 0  # renew the series and the prediction
    FIRE = 1
    ACCUMULATE = 2
    TOUCH = 3
    PRESS = 4
    RELEASE = 5


# What a model compiles to


class Formula(Struct):
    """The Taylor series of some expressions."""

    values: Function  # order 0
    term: Function  # order k, once the lower orders are in the work array
    polynomial: Function  # all orders at once, without loads
    polynomial_degree: int
    degree: int  # as a polynomial in the states; -1 if it is none
    loaded: int  # whether it reads inputs


class Transition(Struct):
    guard: Formula
    noise: Function
    variation: Function
    condition: Function
    reset: Function
    direction: int
    target: int
    label: int
    eager: int
    silent: int
    steers: int  # the reset changes the guard's rate
    flips: int  # it is a switch, which does not enter the mode anew
    switched: int  # its guard contains a switch


class Mode(Struct):
    compiled: int
    label: int
    flow: Formula
    entry: Function
    transitions: Array[Transition]
    transition_count: int
    zeno: Transition
    has_zeno: int
    at_rest: int
    ends: int  # the status that entering gives, or 0


class Contact(Struct):
    first_kind: int
    second_kind: int  # -1 for a fixed obstacle
    ordered: int
    gap: Formula
    speed: Formula
    load: Formula
    can_hold: int
    variation: Function
    condition: Function
    settle_speed: Function
    kick: Function
    impact: Function  # or the finish of the process
    process_start: Function
    process_kind: int  # -1 without a process
    slack: float
    label: int
    hold_label: int
    release_label: int


class Kind(Struct):
    index: int
    states: int
    inputs: int
    size: int  # states, with their derivatives
    moving: int  # states and inputs, with their derivatives
    width: int
    pressed: int  # column
    choose: Function
    first_mode: int
    energy: Function
    radius: Function
    across: int  # columns of the centre
    along: int
    first_obstacle: int  # contacts with fixed obstacles are a range
    end_obstacle: int


# The state of a run


class Watch(Struct):
    """What a body knows about one guard of its mode."""

    side: int  # where the guard was last seen, or is heading; 0 if it stays at zero
    fresh: int  # a jump has made `side` a thing of the past
    leaving: int  # `side` is a heading that has not been confirmed
    due: int
    fired: int  # at this instant
    rate: float  # at the crossing that is due; 0 if that is not a plain crossing
    residual: float  # the size of the guard there, which counts as zero
    # The last root that was aimed at, for a guard that reads inputs
    aim: float
    aim_low: float
    distance: float
    urge: float


class Rhythm(Struct):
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
    series: Array[float]  # ORDER + 1 rows, in powers of the time since `time`; zero above `degree`
    degree: int
    time: float
    time_low: float
    horizon: float  # how long after `time` the series holds
    scale: Array[float]  # of the rounding error in each state
    work: Array[float]
    watches: Array[Watch]
    rhythms: Array[Rhythm]
    residual: float  # of the guard that fired last
    column: int  # in the flat state vector
    stale: int
    broken: int  # its flow is not finite here
    linked: int
    coupled: int
    visited: int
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
    load: Formula
    first: int
    second: int
    constants: Array[float]
    work: Array[float]


class Touch(Struct):
    """A contact between particular bodies. Against an obstacle, both are the same."""

    contact: int
    first: int
    second: int
    speed: float
    settles: float
    closed: int


class Hold(Struct):
    """A closed contact."""

    contact: int
    first: int
    second: int
    mobility: float
    normal: Array[float]  # the series of the force
    load_work: Array[float]
    speed_work: Array[float]


class Piece(Struct):
    body: int
    mode: int
    start: float
    degree: int
    offset: int


class Event(Struct):
    time: float
    label: int
    first: int
    second: int


class Record(Struct):
    """What a run leaves behind. The caller empties it when the status is FULL."""

    keeps_events: int
    keeps_motion: int
    interval: float  # keep only the pieces that hold a multiple of this; 0 keeps all
    events: Array[Event]
    event_count: int
    event_limit: int
    details: Array[float]  # per event: states before and after, for two bodies; then the delays
    states: int  # the most that a body has
    pieces: Array[Piece]
    piece_count: int
    piece_limit: int
    coefficients: Array[float]
    coefficient_count: int
    coefficient_limit: int
    times: Array[float]  # at which chosen states are sampled
    time_count: int
    times_done: int
    sampled_bodies: Array[int]
    sampled_states: Array[int]
    sampled_count: int
    samples: Array[float]


class Grid(Struct):
    used: int
    cell: float
    leash: float
    buckets: Array[int]
    mask: int
    near: Array[int]


class Step(Struct):
    """A step of a classical solver: a polynomial for the flat state vector."""

    coefficients: Array[float]
    degree: int
    length: float
    progress: float
    last: int  # it reaches the end of the run
    looks: int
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


class Batch(Struct):
    """Many runs: a row of each array for each."""

    count: int
    done: int
    started: int
    parameters: Array[float]
    starts: Array[float]
    start_width: int
    final: Array[float]
    status: Array[int]
    mode: Array[int]  # the one that ended the run
    duration: Array[float]
    events: Array[int]
    kinks: Array[int]
    times: Array[float]
    time_stride: int  # 0 if all runs share their times
    samples: Array[float]


class World(Struct):
    # The model
    kinds: Array[Kind]
    modes: Array[Mode]
    contacts: Array[Contact]
    first_pair: int  # contacts between two bodies come last
    contact_count: int
    contacts_move: int  # some gap depends on time
    blocks: int  # 1, and the number of derivatives
    parameters: Array[float]
    parameter_count: int  # per block; the first is for the derivative of time
    # The system
    bodies: Array[Body]
    body_count: int
    size: int
    links: Array[Link]
    link_count: int
    # Settings
    t_start: float
    duration: float
    span: float  # a length of time typical of the run
    open_ended: int
    order: int
    rtol: float
    atol: float
    max_steps: int
    max_events: int
    classical: int
    # Progress. The time since the start is now + now_low, so that short intervals stay exact.
    run: int
    now: float
    now_low: float
    clock: float  # t, as the model sees it
    instant: int
    status: int
    culprit: int
    detail: int
    steps: int
    evaluations: int
    events: int
    jumped: int
    effort: int  # since the last pause
    restless: int  # bodies that are not at rest
    arrived: int
    actions_now: int
    short_steps: int
    stiff_steps: int
    queue: Array[int]
    leaves: int
    stale: Array[int]
    stale_count: int
    expanding: int  # higher orders will follow, so each element uses its own work array
    # Coupled bodies
    group: Array[int]
    group_count: int
    group_jumped: int
    holds: Array[Hold]
    hold_count: int
    closed_at: int  # the instant at which the first hold closed, if none has opened since
    touches: Array[Touch]
    touch_limit: int
    island: Array[int]
    visit: int
    # Derivatives
    delay: Array[float]
    kinks: Array[int]
    # Scratch
    out: Array[float]
    work: Array[float]
    guard: Array[float]
    roots: Array[float]
    impulse: Array[float]
    matrix: Array[float]
    residual: Array[float]
    unknown: Array[float]
    weights: Array[float]
    changes: Array[float]
    largest: int  # size of a body
    # Parts
    record: Record
    grid: Grid
    step: Step
    batch: Batch
    inner: World  # where impacts that are processes run
    runner: Function  # the kernel itself, which numba could not call recursively
