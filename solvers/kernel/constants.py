"""The terms in which Python and the kernel speak: sizes, codes, and the forms of their data."""

from enum import IntEnum
from typing import Generic, NewType, TypeVar

T = TypeVar("T")

ORDER = 24
"""The highest power in any series."""

LOWEST_ORDER = 8
"""Below this, the last terms of a series say too little of how far it holds."""

SPARE = ORDER + 1
"""The first of two rows after a body's series, in which a state ahead is tried."""

SLOPES = SPARE + 2
"""The row after those, for the rates that the series itself has there."""

SCALES, STARTS, RANGES = range(SLOPES + 1, SLOPES + 4)
"""The last rows: each state's recent size, its initial value, and how far it has been from that."""

SERIES = SPARE + 2
"""The room for a series of a contact, which has two spare places too."""

MAX_FREEDOMS = 1000
"""The most speeds that contacts can tie together."""

STAGES = 9
"""Of the implicit method, which has twice that order less one."""

PADDED = 12
"""So many numbers hold its stages as whole vectors of the processor."""

MAX_STIFF_STATES = 200
"""The most states of one body or group that the implicit method takes."""

MAX_SLIDING = 256
"""The most switching surfaces that can slide together."""

FEATURE, ROWS = 4, 7
"""The most constants of a feature, and rows of a contact."""

GRIPS = 2 * FEATURE
HEADINGS = GRIPS + 3
FORCES = HEADINGS + ROWS
"""A pair's data: its two features, each friction's status, headings, then a series of forces."""

ROUGH = 1e-5
"""A run warns where the laws of contact hold only to this share of the loads."""

DRIFT = 1000
"""Within so many times its rounding error, what the contacts hold has not moved."""

IMPLICIT_RTOL = 2.0**-42
"""The least relative tolerance of an implicit step, which differentiates on its nodes."""

TINY = 1e-290
"""Below this, numbers are about to underflow."""

HISTORY = 61
"""How many of its transitions a body watches for accumulation."""

PARTNERS = 16
"""The same for the obstacles and bodies that it strikes."""

CHOOSE = -1
"""The target of a transition that names no mode."""

Function = NewType("Function", int)
"""The address of a generated function (see `codegen.llvm`)."""

NO_FUNCTION = Function(0)


class Struct:
    """A C structure, whose fields are the annotations of the subclass.

    Each field is a `Part`, or eight bytes: a number, or a pointer to a structure or an array.
    """


class Part(Struct):
    """A structure that lies within another, so that no pointer is followed to reach it."""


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
    FINISHED = 4
    AT_REST = 5
    STOPPED = 6
    ENDED = 7
    OVERLAP = 8
    MODE_FAILURE = 9
    NOT_FINITE = 10
    GUARD_NOT_FINITE = 11
    STEP_COLLAPSED = 12
    STIFF = 13
    ACCUMULATION = 14
    TOO_MANY_STEPS = 15
    TOO_MANY_EVENTS = 16
    TOO_MANY_CONTACTS = 17
    TOO_MANY_SLIDES = 18
    UNDECIDED = 19
    IMPACT_FAILED = 20
    NEVER_RESTS = 21
    OUT_OF_TIME = 22
    PAINLEVE = 23
    JAM = 24
    ENERGY_GAIN = 25
    BROKEN_CONTACT = 26
    UNSOLVED_STEP = 27
    STATE_NOT_FINITE = 28
    STALLED = 29
    BAD_COEFFICIENT = 30


class Role(IntEnum):
    """What a state is to the contact engine."""

    OTHER = 0
    SPEED = 1
    COORDINATE = 2  # it moves only by the speeds


class Tie(IntEnum):
    """How a contact's normal row holds."""

    ONE_SIDED = 0
    GLUED = 1  # once it has touched, it holds in all directions
    JOINT = 2
    LOADED = 3  # its force is given


class Grip(IntEnum):
    """The status of a friction."""

    STUCK = 0
    LIMIT = 1  # at its static bound, while other contacts keep it still
    STARTING = 2  # too slow to have a direction, so it keeps that of its acceleration
    SLIPPING = 3
    FREE = 4  # its coefficient or its load is zero


class Cause(IntEnum):
    """Which of a pair's guards is due."""

    NONE = 0
    FORCE = 1
    RELEASE = 2
    EXTENT = 3
    CONE = 4
    SLIP = 5


class Law(IntEnum):
    """How a blow passes through touching bodies."""

    TOGETHER = 0
    IN_TURN = 1
    HERTZ = 2


class Doubt(IntEnum):
    """Why a transition or a contact gives a warning."""

    SKIPPED = 0  # its guard was already past zero
    MARGINAL = 1  # whether it fires is within the solver's error
    TIED = 2  # so is whether it fires before another
    LOWERED_RESTITUTION = 3  # Newton's law would have created energy
    JAMMED_SLIP = 4  # Painleve's paradox: an impulse has ended the slip
    INEXACT_FORCES = 5  # the laws of contact hold only roughly
    NESTED = 6  # a sign sticks within the argument of another switch
    SINGULAR = 7  # a linkage has come to a singular position that no step could cross
    NO_PLAY = 8  # the play between two stops is lost in the rounding of their coordinates
    CLOSED_AT_START = 9  # so is a gap that the start gives


DOUBTS = len(Doubt)


class Mark(IntEnum):
    """What a run is told about a label; each is a bit."""

    STOPS = 1  # it counts towards `Settings.until`
    SPENT = 2  # it fired at the end of the run that this one continues


class Past(IntEnum):
    """What a transition does if a jump leaves its guard past zero."""

    WAITS = 0
    WARNS = 1
    FIRES = 2


class Entry(IntEnum):
    """What the kernel is called for."""

    RUN_BATCH = 0
    ADVANCE = 1
    FOLLOW = 2
    RATES = 3
    START = 4
    FINISH = 5
    CONCLUDE = 6
    BEGIN = 7
    STEP_THROUGH = 8


class Action(IntEnum):
    """What a body has scheduled."""

    LOOK = 0  # renew the series and the prediction
    FIRE = 1
    ACCUMULATE = 2
    KNOT = 3  # a switch of time alone flips
    TOUCH = 4
    PRESS = 5
