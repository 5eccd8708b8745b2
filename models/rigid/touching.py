"""The contacts of rigid bodies: each meeting of their shapes, with the speeds that it restrains."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from ...core.model import Contact, Expr, Family, Kind, Parameter, other
from ..elements.formulas import vector
from ..elements.walls import SETTLE_SPEED, Surface, Wall
from .features import PARTS, RIM_POINT_COUNT, RIM_POINTS, Feature, chosen
from .gaps import Meeting, between, on_wall, separation
from .motion import (
    ARM,
    DRIVE,
    PIVOT,
    PIVOTED,
    POSITION,
    QUATERNION,
    SPIN,
    TO_WORLD,
    VELOCITY,
    Drive,
    rotation,
)

MU_BODY = Parameter("mu_body", 0.3, "", "friction between bodies", low=0, friction=True)
E_BODY = Parameter("e_body", 0.5, "", "restitution between bodies", low=0, high=1)
BODY = Surface(MU_BODY.symbol, MU_BODY.symbol, E_BODY.symbol)


@dataclass(frozen=True)
class Ground:
    """A wall with its surface, and how its friction differs in an impact; see `Friction`."""

    wall: Wall
    surface: Surface
    in_impact: Expr
    tangential_restitution: Expr


@dataclass(frozen=True)
class _Side:
    """One of the bodies in a contact."""

    feature: Feature
    velocity: Expr
    spin: Expr

    def speed(self, anchor: Expr, outward: Expr, direction: Expr) -> Expr:
        """Along `direction`, of the point of the surface that lies `outward` from `anchor`."""
        to_body, radius = self.feature.turned.T, self.feature.radius
        lever = anchor.cross(to_body * direction)
        if direction != outward and direction != -outward:
            lever += radius * (to_body * outward.cross(direction))
        return direction.dot(self.velocity) + self.spin.dot(lever)


def _sides(parts: int) -> tuple[_Side, _Side]:
    position, quaternion, velocity, spin = (
        v.applyfunc(other) for v in (POSITION, QUATERNION, VELOCITY, SPIN)
    )
    return (
        _Side(Feature(POSITION, TO_WORLD, parts), VELOCITY, SPIN),
        _Side(Feature(position, rotation(quaternion), parts, second=True), velocity, spin),
    )


def wall_contacts(
    kind: Kind, parts: int, families: Set[Family], ground: Ground, drives: Sequence[Drive]
) -> Iterator[Contact]:
    own, name = _sides(parts)[:1], ground.wall.name
    laws = {"in_impact": ground.in_impact, "restitution": ground.tangential_restitution}
    load = chosen(DRIVE, [drive.at_rest for drive in drives])
    for meeting in on_wall(own[0].feature, ground.wall, vector(load[:3]), vector(load[3:])):
        if families >= {*meeting.families}:
            complaint = f"{{0}} starts inside the wall {name}; move it out"
            contact = _contact(name, kind, meeting, own, ground.surface, laws, complaint)
            if RIM_POINTS in meeting.families and contact.frictions:
                contact = replace(contact, caveat=_sliding_and_spinning(own[0], meeting, contact))
            yield contact


def _sliding_and_spinning(side: _Side, meeting: Meeting, contact: Contact) -> tuple[Expr, str]:
    """Points stand for a whole rim badly while the centre of its turning is near it.

    That is while the speed of its hub and that of its spin are within a factor of ten.
    """
    face, normal = side.feature, meeting.normal
    sliding = sum(side.speed(face.hub, way, way) ** 2 for way in meeting.tangents)
    spinning = (face.rim * side.spin.dot(face.turned.T * normal)) ** 2
    whole = sliding + face.rim**2 * side.spin.dot(side.spin)
    return contact.frictions[0].kinetic * (100 * sliding * spinning - whole**2), (
        f"a flat round face slides and spins on {contact.name}. It bears on {RIM_POINT_COUNT} "
        "points of its rim, so its friction may be off by a few percent, and its sideways drift "
        "by most of its size."
    )


def body_contacts(
    kind: Kind, parts: int, families: Set[Family], rounded: bool
) -> Iterator[Contact]:
    """Corners meet edges and each other only if some part is `rounded`."""
    sides = _sides(parts)
    complaint = "{0} starts inside {1}; move them apart, or set collisions = false"
    first, second = (side.feature for side in sides)
    for meeting in between(first, second):
        if families >= {*meeting.families} and (rounded or meeting.condition is True):
            yield _contact("body", kind, meeting, sides, BODY, {}, complaint)
    gap = separation(first, second)
    yield Contact(
        "body", (kind, kind), gap, tie="apart", features=(PARTS, PARTS), overlap=complaint
    )


def pivot_joints(kind: Kind) -> Iterator[Contact]:
    """Where contacts push on a pivoted body, its pivot is a ball joint."""
    offset = POSITION - TO_WORLD * ARM - PIVOT
    speeds = VELOCITY - TO_WORLD * SPIN.cross(ARM)
    for axis, gap, speed in zip("xyz", offset, speeds, strict=True):
        yield Contact(f"pivot_{axis}", (kind,), gap, speed, tie="joint", condition=PIVOTED > 0)


def _contact(
    name: str,
    kind: Kind,
    meeting: Meeting,
    sides: Sequence[_Side],
    surface: Surface,
    laws: dict[str, Any],
    complaint: str,
) -> Contact:
    normal = meeting.normal

    def speed(direction: Expr) -> Expr:
        parties = zip((1, -1), sides, meeting.anchors, strict=False)
        return sum(
            sign * side.speed(anchor, -sign * normal, direction) for sign, side, anchor in parties
        )

    first = sides[0].feature
    point = first.in_world(meeting.anchors[0]) - first.radius * normal
    frictions = surface.frictions([speed(way) for way in meeting.tangents], **laws)
    return Contact(
        name,
        (kind, kind) if len(sides) == 2 else (kind,),
        meeting.gap,
        speed(normal),
        frictions,
        surface.restitution,
        settle_speed=SETTLE_SPEED.symbol,
        condition=meeting.condition,
        extents=meeting.extents,
        features=meeting.families,
        distance=meeting.distance,
        ordered=meeting.ordered,
        overlap=complaint,
        place=tuple(tuple(v) for v in (point, normal, *meeting.tangents)),
    )
