"""The state of a run, as the kernel holds it."""

from __future__ import annotations

from .constants import Array, Function, Struct
from .tables import Contact, Formula, Kind, Mode


class Watch(Struct):
    """What a body knows about one guard of its mode."""

    side: int  # where the guard was last seen, or is heading; 0 if it stays at zero
    fresh: int  # a jump has made `side` a thing of the past
    leaving: int  # `side` is a heading that has not been confirmed
    due: int
    fired: int  # at this instant
    at_pole: int  # the guard has just passed through infinity
    slope: float  # when the guard was last seen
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
    resumes: int  # 1 if it goes on from an earlier run; 2 if it had an event at that run's end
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
    flipped: int  # the instant at which one of its switches last did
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
    adaptive: int  # the solver has a tolerance, and can take the step again
    allowed: float  # the longest step that can hide no pulse, if this one is longer; else 0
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
    delays: Array[float]  # of the last event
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
    marks: Array[int]  # for each label
    until: int  # so many marked events end the run
    logs_switches: int
    approximate: int  # the tolerance is well above rounding error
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
    bridging: int
    marked_events: int
    doubts: Array[float]  # for each label and `Doubt`, when it first arose, or -1
    doubted: int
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
    shifted: Array[float]  # a polynomial derived from `guard`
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
