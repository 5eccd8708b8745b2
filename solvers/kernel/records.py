"""What the kernel hands back: the record of a run, and the rows of a batch."""

from __future__ import annotations

from .constants import Array, Struct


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
