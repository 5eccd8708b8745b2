"""The whole state of a run, as the kernel holds it."""

from __future__ import annotations

from .bodies import Body, Grid, Group, Link
from .constants import Array, Function, Part, Struct
from .contacts import Engine
from .records import Batch, Record
from .steps import Collocation, Step
from .tables import Contact, Kind, Mode


class Model(Part):
    """The tables of the model that is being run."""

    kinds: Array[Kind]
    modes: Array[Mode]
    contacts: Array[Contact]
    first_pair: int  # contacts between two bodies come last
    contact_count: int
    checked_count: int  # with those after them, which only check the start
    contacts_move: int  # some gap depends on time


class Settings(Part):
    """What the caller asks of a run. The kernel only reads it."""

    t_start: float
    duration: float
    span: float  # its duration, or a guess at it
    open_ended: int
    full_order: int
    rtol: float
    approximate: int  # the tolerance is well above rounding error
    max_step: float
    first_step: float
    max_steps: int
    max_events: int
    classical: int
    stepping: int
    marks: Array[int]  # for each label
    until: int  # so many marked events end the run
    logs_switches: int


class Clock(Part):
    """The time since the start is now + now_low, so that short intervals stay exact."""

    now: float
    now_low: float
    elapsed: float  # the time so far, which is the scale of the clock's rounding error
    t: float  # as the model sees it
    instant: int  # counts the times at which the clock has stood
    first_instant: int
    rounds: int  # of impacts at this instant
    fastest: float  # the scale of their speeds
    actions: int  # at this instant


class Outcome(Part):
    """How the run stands, and what is in doubt about it."""

    status: int
    culprit: int
    detail: int
    doubts: Array[float]  # for each label and `Doubt`, when it first arose, or -1
    doubted: int
    kinks: Array[int]  # for each derivative, the event from which it does not exist, or -1


class Counts(Part):
    """The work of a run so far."""

    steps: int
    evaluations: int
    rejected: int
    jacobians: int
    factorisations: int
    events: int
    marked_events: int
    bridging: int
    effort: int  # since the last pause
    checked_steps: int  # when the pace was last checked
    checked_time: float
    short_steps: int
    stiff_steps: int


class Schedule(Part):
    """The bodies' next actions."""

    queue: Array[int]
    leaves: int
    stale: Array[int]  # the bodies that need a new series and a new prediction
    stale_count: int
    restless: int  # bodies that are not at rest
    arrived: int


class Expansion(Part):
    """The series that are being made."""

    order: int
    expanding: int  # higher orders will follow, so each element uses its own work array
    ahead: int  # the flow is being tried at a state that the motion may never have
    looped: int  # series that were made without a jet, and the mode and order of the last
    looped_mode: int
    looped_order: int


class Scratch(Part):
    """Room for the arguments and results of a model's functions, and for finding roots."""

    out: Array[float]
    work: Array[float]
    own: Array[float]  # the constants of the pair whose functions are called
    guard: Array[float]
    clear: Function  # whose series is in `guard`, if that keeps its sign in this step
    shifted: Array[float]  # a polynomial derived from `guard`
    roots: Array[float]


class World(Struct):
    run: int
    blocks: int  # 1, and the number of derivatives
    parameters: Array[float]
    parameter_count: int  # per block; the first is for the derivative of time
    bodies: Array[Body]
    body_count: int
    size: int
    links: Array[Link]
    link_count: int
    jumped: int
    visit: int
    delay: Array[float]  # the derivatives of the time of this event
    model: Model
    settings: Settings
    clock: Clock
    outcome: Outcome
    counts: Counts
    schedule: Schedule
    expansion: Expansion
    scratch: Scratch
    engine: Engine
    group: Group
    record: Record
    grid: Grid
    step: Step
    collocation: Collocation
    batch: Batch
    inner: World  # where impacts that are processes run
    runner: Function  # the kernel itself, which numba could not call recursively
