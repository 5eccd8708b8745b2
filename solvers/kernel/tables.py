"""What a model compiles to: tables of generated functions, which no run changes."""

from __future__ import annotations

from .constants import Array, Function, Struct


class Formula(Struct):
    """The Taylor series of some expressions."""

    values: Function  # order 0
    term: Function  # order k, once the lower orders are in the work array
    polynomial: Function  # all orders at once, without loads
    polynomial_degree: int
    degree: int  # as a polynomial in the states; -1 if it is none
    loaded: int  # whether it reads inputs
    stateless: int  # without those, it depends on time alone


class Transition(Struct):
    guard: Formula
    noise: Function
    variation: Function
    condition: Function
    reset: Function
    limit: Function  # the reset of a switch whose flips accumulate
    entry: Function  # in place of the mode's, if it `stays`
    stays: int
    direction: int
    target: int
    label: int
    eager: int
    silent: int
    steers: int  # the reset changes the guard's rate
    flips: int  # it is a switch, which does not enter the mode anew
    switched: int  # its guard contains a switch
    acts: int  # it has a reset or a target
    past: int
    surface: int  # it is the switch of a sign
    series_only: int
    timed: int  # its guard depends on time
    answers_slip: int  # it gives a side to a sign that can stick, and so may hold a body
    reads_speeds: int  # or forces, so a slip that starts changes its guard's slope at once
    may_rest: int  # for these four, see `codegen.switches.Flip`
    slides: int  # columns, or -1
    needs: int
    inner: int


class Argument(Struct):
    """An expression that no step may take out of its bounds; see `codegen.pulses`."""

    value: Formula
    bounds: Function
    sampled_only: int
    divides: int


class Coupling(Struct):
    load: Formula
    arguments: Array[Argument]
    argument_count: int


class Surface(Struct):
    """A switch that can slide; see `codegen.sliding`."""

    value: Formula
    share: int  # columns
    slides: int
    state: int  # the one that stands still on it, if it reads nothing else that moves; or -1
    label: int


class Held(Struct):
    """A quantity that reads a sign which can stick; see `codegen.holding`."""

    value: Formula
    label: int


class Mode(Struct):
    label: int
    flow: Formula
    jets: Array[Function]  # for each order, all of the flow's series at once; 0 until it is needed
    entry: Function
    transitions: Array[Transition]
    transition_count: int
    knots: Array[int]  # the switches among those whose guards are linear in time alone
    knot_count: int
    arguments: Array[Argument]
    argument_count: int
    surfaces: Array[Surface]
    surface_count: int
    held: Array[Held]
    held_count: int
    noise: Function  # the size of the flow's terms; 0 where it is a polynomial, or long
    fixed: int
    timed: int  # its flow or a contact of its kind depends on time
    zeno: Transition
    has_zeno: int
    at_rest: int
    ends: int  # the status that entering gives, or 0


class Friction(Struct):
    first: int  # row
    size: int
    directed: int  # its coefficients depend on the sign of its slip
    starts: int  # the labels of its events, or -1
    ends: int
    reverses: int


class Extent(Struct):
    """A guard that must not be negative: the distance to a rim, or a coefficient."""

    guard: Formula
    noise: Function
    variation: Function


class Reading(Struct):
    """An input of a body that holds the force in one row of a contact."""

    contact: Contact
    row: int
    column: int
    watched: int  # a guard or a switch reads it


class Contact(Struct):
    """The functions are described in `codegen.contacts`."""

    index: int
    first_kind: int
    second_kind: int  # -1 for a fixed obstacle
    ordered: int
    first_family: int  # of features, or -1
    second_family: int
    tie: int
    implied: int
    label: int  # of its name
    settle_share: float
    stick_share: float
    noise: Function
    scales: Function
    terms: Function
    gap: Formula
    variation: Function
    distance: Function
    condition: Function
    extents: Array[Extent]
    extent_count: int
    limits: Array[Extent]  # for each friction: kinetic, and static less kinetic
    limited: int  # some of them can change
    steered: int  # a sign that sticks changes the friction that its normal force carries
    approach: Function
    law: Function
    impact_law: Function
    jacobian: Function
    speeds: Formula
    springs: Formula
    forces: Formula
    rows: int
    frictions: Array[Friction]
    friction_count: int
    columns: int
    parties: Array[int]  # for each column: 0 or 1
    freedoms: Array[int]  # and which of that body's speeds it is
    impact: Function  # a law of its own, or the finish of its process
    process_start: Function
    process_kind: int  # -1 without a process
    hit: int  # the labels of its events, or -1
    hold: int
    release: int


class Globals(Struct):
    stiffness: Function  # of Hertz's springs


class Kind(Struct):
    index: int
    states: int
    inputs: int
    size: int  # states, with their derivatives
    moving: int  # states and inputs, with their derivatives
    width: int
    pressed: int  # a column
    choose: Function
    first_mode: int
    shared: int  # transitions at the end of every mode
    radius: Function
    across: int  # columns of the centre
    along: int
    turns: int  # it is a solid in space: the centre has three columns, and then there is
    quaternion: int
    first_obstacle: int  # contacts with fixed obstacles are a range
    end_obstacle: int
    switched: int  # a switch can change the speed of such a contact
    rests: int
    shares: int  # so many of the last inputs belong to surfaces and readings
    readings: Array[Reading]
    reading_count: int
    has_roots: int
    roles: Array[int]  # of each state
    under_root: Array[int]  # whether a flow has a root of it, and so no series where it is zero
    # Its inertia
    freedoms: int
    accelerations: int  # the first such column; the displacements follow
    implicit: int
    diagonal: int
    mass: Function
    mass_count: int
    mass_rows: Array[int]
    mass_columns: Array[int]
    momentum: Formula
    displace: Function
