"""The names of a contact's events, and the other choices that fill its table."""

from ...core.model import Contact, Friction
from .constants import Law, Tie

TIES = {"one-sided": Tie.ONE_SIDED, "glued": Tie.GLUED, "joint": Tie.JOINT}
LAWS = {"together": Law.TOGETHER, "in-turn": Law.IN_TURN, "hertz": Law.HERTZ}

_CHANGES = {
    "sliding": ("slip", "stick", "reverse"),
    "rolling": ("roll", "stop", "roll_back"),
    "spinning": ("spin", "spin_stop", "spin_back"),
}


def tie_of(contact: Contact) -> Tie:
    return TIES[contact.tie] if contact.load is None else Tie.LOADED


def contact_events(contact: Contact) -> dict[str, str | None]:
    """By the field of the table. What is always closed neither hits, closes nor opens."""
    always = tie_of(contact) >= Tie.JOINT
    return {word: None if always else contact.event(word) for word in ("hit", "hold", "release")}


def friction_events(contact: Contact, friction: Friction) -> dict[str, str | None]:
    fields = zip(("starts", "ends", "reverses"), _CHANGES[friction.role], strict=True)
    return {field: contact.event(word) for field, word in fields}
