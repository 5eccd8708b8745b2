"""A node of a network, and the floor, walls and spheres that it can lie on."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from ...core.model import Contact, Expr, Kind, Mode, Parameter
from ...core.shapes import Shape
from ..elements.formulas import components
from ..elements.points import FORCE_SLOT, MASS, PINNED, Forces, Space
from ..elements.walls import SETTLE_SPEED, Surface, Wall

MEMORY = (MASS, PINNED, FORCE_SLOT)

E_FLOOR = Parameter("e_floor", 0.0, "", "restitution of a node on the floor", low=0, high=1)
MU_FLOOR = Parameter("mu_floor", 0.5, "", "friction on the floor", low=0, friction=True)
STICK_SPEED = Parameter(
    "stick_speed", 0.0, "m/s", "slower slip can stick; 0 follows the motion", low=0
)
FLOOR = Surface(MU_FLOOR.symbol, MU_FLOOR.symbol, E_FLOOR.symbol)


@dataclass(frozen=True)
class Sphere:
    """A fixed ball, or in a plane a disc."""

    name: str
    centre: Expr
    radius: Expr

    def shape(self) -> Shape:
        return Shape("disc", (tuple(self.centre),), radius=self.radius, colour="grey")


@cache
def node(forces: Forces) -> Kind:
    """The kind of every node."""
    space = forces.space
    moving = Mode(space.newton(forces.total), forces.kinks)
    pinned = Mode(entry=components(space.velocity, 0 * space.velocity), at_rest=True, fixed=True)
    return Kind(
        "node",
        space.states,
        {"free": moving, "pinned": pinned},
        MEMORY,
        inputs=tuple(space.load),
        choices=((PINNED > 0, "pinned"), (True, "free")),
        units=space.units,
        quantities=forces.quantities,
        inertia=space.inertia,
    )


def node_contact(kind: Kind, space: Space, obstacle: Wall | Sphere, surface: Surface) -> Contact:
    options: dict[str, Any] = {
        "stick_speed": STICK_SPEED.symbol,
        "settle_speed": SETTLE_SPEED.symbol,
        "stick_share": 1e-4,  # springs keep a slip turning, which is costly to follow to its end
    }
    if isinstance(obstacle, Wall):
        return space.wall_contact(kind, obstacle, surface, 0, **options)
    span, radius = space.position - obstacle.centre, obstacle.radius
    gap = (span.dot(span) - radius**2) / (2 * radius)
    options["overlap"] = f"{{0}} starts inside the sphere {obstacle.name}; move it out"
    return space.contact(obstacle.name, kind, gap, span / radius, surface, turning=True, **options)
