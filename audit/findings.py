"""What an audit finds."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Law: TypeAlias = Literal[
    "motion", "guard", "event", "jump", "gap", "pull", "cone", "friction", "restitution"
]

LAWS: dict[Law, str] = {
    "motion": "the equations of motion do not hold",
    "guard": "a guard is crossed without its event",
    "event": "an event happens that is not due",
    "jump": "a state jumps in a way that no reset or impulse explains",
    "gap": "a contact or a constraint is breached",
    "pull": "a contact pulls",
    "cone": "friction exceeds its limit",
    "friction": "sliding friction is not Coulomb's, against the slip",
    "restitution": "an impact breaks its law",
}


@dataclass(frozen=True)
class Violation:
    """A broken law.

    Attributes
    ----------
    place
        The state, transition or contact, with its body.
    time
        The first instant at which it was seen.
    amount
        By how much, in the units of the quantity that `detail` names.
    """

    law: Law
    place: str
    time: float
    amount: float
    detail: str

    def __str__(self) -> str:
        return f"at t = {self.time:.9g}, {LAWS[self.law]}: {self.place} {self.detail}."


@dataclass
class Findings:
    """The first violation of each law at each place, and what could not be checked."""

    violations: list[Violation] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def skip(self, what: str) -> None:
        if what not in self.unchecked:
            self.unchecked.append(what)
