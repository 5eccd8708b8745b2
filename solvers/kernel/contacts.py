"""The contacts between particular bodies, and the small problems that they form."""

from __future__ import annotations

from .bodies import Body
from .constants import Array, Function, Struct
from .tables import Contact, Surface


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
    rate_noise: float  # that in the acceleration of its surface
    given_noise: float  # that in a given load, or in the friction under one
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
    scale: float  # 1, unless it is plainly no speed of a point, as a spin is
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
    started: int  # the count of events after that one, if it was a breakaway; else 0
    least: float  # a slower slip counts as none
    turns: int  # of its heading, in this decision
    ended: int
    slowing: int
    warm: int  # it has only just broken away, so kinetic friction acts
    kinetic: float
    static: float
    bounds: Array[float]  # series
    margin: float  # within which its bound counts as zero, while it is free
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
    speed_scale: float  # of which `settle_speed` is a share
    settle_speed: float
    parting_speed: float  # a contact that opens more slowly may close
    floored: int  # its least speeds may come from the bodies' radius and weight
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
    peak: float  # its largest normal force, whose rounding error a smaller one may still have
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
    noise: float  # the rounding error that its contacts' own expressions leave in that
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
