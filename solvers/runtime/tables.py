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
    acts: int  # it has a reset or a target
    past: int
    surface: int  # it is the switch of a sign
    series_only: int


class Argument(Struct):
    """An expression that no step may take out of its bounds; see `codegen.pulses`."""

    value: Formula
    bounds: Function
    sampled_only: int
    divides: int


class Mode(Struct):
    compiled: int
    label: int
    flow: Formula
    entry: Function
    transitions: Array[Transition]
    transition_count: int
    arguments: Array[Argument]
    argument_count: int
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
    shared: int  # transitions at the end of every mode
    energy: Function
    radius: Function
    across: int  # columns of the centre
    along: int
    first_obstacle: int  # contacts with fixed obstacles are a range
    end_obstacle: int
