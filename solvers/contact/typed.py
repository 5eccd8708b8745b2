"""Whether a gap that counts as closed at the start may have been meant.

A start is typed to some digits, so a contact that it nearly closes is taken as closed. If the gap
is wider than those digits can explain, the run says so.
"""

from math import floor, log10

from ..events.doubts import note
from ..kernel.bodies import Body
from ..kernel.constants import Array, Doubt
from ..kernel.pointers import EPSILON, kernel
from ..kernel.tables import Contact
from ..kernel.world import World
from .tolerances import ROUNDING, TYPED

SHORT, LONG = 7, 14
"""A number of so few digits is exact, and one of more than so many was computed."""


@kernel
def note_meant_gap(world: World, contact: Contact, body: Body, gap: float, slack: float) -> None:
    """For a declared contact, whose `slack` is `TYPED` times the size of its gap's terms."""
    share = abs(gap) / slack * TYPED
    if 64 * ROUNDING < share <= TYPED and not body.resumes:
        cut = _last_digits(body.series, body.kind.states)
        if 2 * share > max(cut, _last_digits(world.parameters, world.parameter_count)):
            note(world, Doubt.CLOSED_AT_START, contact.label, 0.0)


@kernel
def _last_digits(values: Array[float], count: int) -> float:
    """The largest share of a value that its last digit is, among those that were cut short."""
    largest = 0.0
    for i in range(count):
        size = abs(values[i])
        if 1e-200 < size < 1e200:
            for digits in range(SHORT, LONG + 1):
                units = size * 10.0 ** float(digits - 1 - floor(log10(size)))
                if abs(units - floor(units + 0.5)) <= 4 * EPSILON * units:
                    largest = max(largest, 1 / units if digits > SHORT else 0.0)
                    break
    return largest
