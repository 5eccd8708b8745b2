"""The state of a run, as the kernel holds it."""

from __future__ import annotations

from .constants import Array, Function, Struct
from .tables import Contact, Formula, Kind, Mode, Surface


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
    tried: int  # and at which an implicit step was last tried
    held_mode: int  # whose held quantities are being recorded, or -1
    stale: int
    broken: int  # its flow is not finite here
    flipped: int  # the instant at which one of its switches last did
    links: Array[int]
    link_count: int
    linked: int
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
    load: Formula
    first: int
    second: int
    constants: Array[float]
    work: Array[float]


class Row(Struct):
    """One direction in which a pair can push."""

    index: int
    number: int  # within its pair; 0 is the normal
    pair: Pair
    gradient: Array[float]  # its row of the Jacobian
    mobility: float
    speed: float
    least: float  # a slower speed counts as none when a contact closes
    noise: float  # the rounding error in `speed`
    speeds: Array[float]  # series
    forces: Array[float]
    rates: Array[float]  # what is left of its equation, and the derivatives of that
    force_noise: float
    base: float  # the force that equal springs add to
    # The basis
    held: int
    candidate: int
    in_basis: int
    exact_mobility: float
    remainder: float
    lower: Array[float]
    error: float
    # The cone problem
    target: float  # the speed of rebound
    free: float  # the rate without forces
    rate: float
    force: float
    centre: float
    trial: float
    pressure: float  # the force as one of equal springs, whatever its bounds
    step: float
    change: float
    response: float
    variation: float
    anchor: float  # the derivative of the centre


class FrictionState(Struct):
    """The state of one of a pair's frictions."""

    status: int
    motion: int  # 0 if it holds; else the sign of its slip, which in a plane is 1
    seen: int  # the motion at its last event
    least: float  # a slower slip counts as none
    turns: int  # of its heading, in this decision
    ended: int
    slowing: int
    warm: int  # it has only just broken away, so kinetic friction acts
    kinetic: float
    static: float
    bounds: Array[float]  # series
    # The cone problem
    open: int  # its force is to be decided
    coefficient: float
    bound: float
    size: float  # of the trial force
    share: float  # of that, which is within the bound
    growth: float


class Pair(Struct):
    """A contact between particular bodies. Against an obstacle, both are the same."""

    index: int
    contact: Contact
    a: Body
    b: Body
    first_feature: int
    second_feature: int
    data: Array[float]
    work: Array[float]
    rows: Array[Row]
    grips: Array[FrictionState]
    speed: float
    settle_speed: float
    parting_speed: float  # a contact that opens more slowly may close
    slack: float
    restitution: float
    load: float
    tie: int
    blamed: int  # for a failure
    # In its island
    island: int
    rank: int  # of that island, in the step before
    places: Array[int]  # of each column
    push: Array[float]  # the generalised force of a unit normal force
    row_scale: float  # 1, unless its gap is plainly no distance
    # While it is listed
    next_of_a: int
    next_of_b: int
    pressed: int
    closed: int  # pressed, or kept touching by others
    was_closed: int  # as last announced
    previous: int  # its statuses in the step before
    on_surface: int  # whatever gap it has is drift
    due: int
    decided: int  # instants
    sinking: int
    pulled: int
    gives_way: int
    taken_back: int
    since: float  # the time of its last decision
    compressions: Array[float]  # series
    allowance: float  # beyond the margin; negative until it is known
    excess: float
    widening: float  # a factor on the margin; the time and the count of events when it was set
    tried: float
    tried_events: int
    cause: int
    which: int
    guard_rate: float
    # As a touch
    listed: int  # the lasting pair that it is, or -1
    gap: float
    gone: int
    struck: int
    rebounds: int
    hit: int
    alone: Array[float]  # the jump of each column by its own law, and the derivatives
    depth: float
    deepest: float


class Freedom(Struct):
    """One speed of one body."""

    body: Body
    column: int
    parent: int
    island: int
    place: int
    forcing: Array[float]  # with its derivatives
    residual: Array[float]
    jump: float


class Island(Struct):
    size: int
    freedoms: Array[int]
    pair_count: int
    pairs: Array[int]
    row_count: int
    rows: Array[int]
    pair_table: Array[Pair]  # which `pairs` and `rows` index
    row_table: Array[Row]
    due: int
    load: float
    vectors: Array[float]
    matrix: Array[float]  # the factors of the linear system that is being solved
    pivots: Array[int]
    # The mass matrix
    diagonal: int
    masses: Array[float]
    mass: Array[float]
    mass_factors: Array[float]
    mass_pivots: Array[int]
    # The basis
    rank: int
    most: int
    basis: Array[int]
    lower: Array[float]
    modes: Array[float]
    responses: Array[float]
    springs: int
    # The cone problem
    mobility: float
    softness: float
    faint: float  # Newton's step leaves out a contact whose trial force is below this
    error: float  # the largest rate by which its solution breaks a law
    residual: float  # that error, over the largest free rate
    factorisations: int
    terms: float
    shared: int  # its solution shares the loads as equal springs would
    rebound: float


class Slide(Struct):
    """An unknown input of a body: a holding sign, or a contact's force that its flow reads."""

    body: Body
    column: int
    surface: Surface
    pair: int  # that has the force, or -1 if it is open
    row: int  # of that pair, or -1 for a sign
    work: Array[float]
    rates: Array[float]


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


class Engine(Struct):
    law: int
    declared: int  # the contacts are a user's own
    settled: int  # they are decided at the start, without events
    stiffness: Function
    features: Array[float]
    selected: Array[float]
    unit: Array[float]
    # Pairs
    capacity: int
    pairs: Array[Pair]
    rows: Array[Row]
    pair_work: int
    free: Array[int]
    free_count: int
    listed: int
    undecided: int
    logged: Array[int]  # the events of this decision, by label and bodies
    logged_count: int
    # Reviews
    reviews: Array[int]
    review_count: int
    near: Array[int]
    near_count: int
    touches: Array[int]
    touch_count: int
    striking: Array[int]
    # Islands
    mark: int
    bodies: Array[int]
    body_count: int
    freedoms: Array[Freedom]
    islands: Array[Island]
    island_count: int
    floats: Array[float]
    floats_used: int
    floats_limit: int
    ints: Array[int]
    ints_used: int
    # Surfaces
    sliding: int  # bodies
    slides: Array[Slide]
    slide_count: int
    slide_matrix: Array[float]
    slide_factors: Array[float]
    slide_pivots: Array[int]
    slide_vectors: Array[float]


class ForcePiece(Struct):
    contact: int
    first: int
    second: int
    first_feature: int
    second_feature: int
    status: int
    start: float
    degree: int
    offset: int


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
    forces: Array[ForcePiece]
    force_count: int
    force_terms: Array[float]
    force_term_count: int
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
    noise: Array[float]
    tolerance: Array[float]
    stages: Array[float]
    rates: Array[float]
    guess: Array[float]  # a polynomial for the change of the states, from its first power on
    jacobian: Array[float]
    factors: Array[float]
    pivots: Array[int]
    change: Array[float]  # scratch
    vector: Array[float]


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
    checked_count: int  # with those after them, which only check the start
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
    span: float  # its duration, or a guess at it
    open_ended: int
    full_order: int
    rtol: float
    max_step: float
    first_step: float
    max_steps: int
    max_events: int
    classical: int
    marks: Array[int]  # for each label
    until: int  # so many marked events end the run
    stepping: int
    logs_switches: int
    approximate: int  # the tolerance is well above rounding error
    # Progress. The time since the start is now + now_low, so that short intervals stay exact.
    run: int
    now: float
    now_low: float
    elapsed: float  # the time so far, which is the scale of the clock's rounding error
    clock: float  # t, as the model sees it
    instant: int
    first_instant: int
    rounds: int  # of impacts at this instant
    status: int
    culprit: int
    detail: int
    steps: int
    evaluations: int
    rejected: int
    jacobians: int
    factorisations: int
    events: int
    bridging: int
    marked_events: int
    doubts: Array[float]  # for each label and `Doubt`, when it first arose, or -1
    doubted: int
    jumped: int
    order: int  # of the series that are being made
    looped: int  # series that were made without a jet, and the mode and order of the last
    looped_mode: int
    looped_order: int
    effort: int  # since the last pause
    restless: int  # bodies that are not at rest
    arrived: int
    actions_now: int
    checked_steps: int  # when the pace was last checked
    checked_time: float
    short_steps: int
    stiff_steps: int
    queue: Array[int]
    leaves: int
    stale: Array[int]
    stale_count: int
    expanding: int  # higher orders will follow, so each element uses its own work array
    ahead: int  # the flow is being tried at a state that the motion may never have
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
    own: Array[float]  # the constants of the pair whose functions are called
    largest: int  # size of a body
    # Parts
    engine: Engine
    group: Group
    record: Record
    grid: Grid
    step: Step
    collocation: Collocation
    batch: Batch
    inner: World  # where impacts that are processes run
    runner: Function  # the kernel itself, which numba could not call recursively
