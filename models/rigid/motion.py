"""The Newton-Euler equations of a rigid body, free or turning about a fixed pivot."""

from dataclasses import dataclass, replace
from functools import cache

import sympy

from ...core.model import Expr, Inertia, Kind, Mode, Parameter, Symbol, Transition
from ..elements.formulas import components, symbols, vector
from ..elements.points import DRAG_LINEAR, MASS, G, Space

SPACE = Space(3)
POSITION, VELOCITY = SPACE.position, SPACE.velocity
QUATERNION = vector(symbols("qw qx qy qz"))
SPIN = vector(symbols("w1 w2 w3"))
"""The angular velocity in the body's axes."""

STATES = (*POSITION, *VELOCITY, *QUATERNION, *SPIN)

MOMENTS = symbols("I11 I22 I33 I12 I13 I23")
"""The inertia tensor in the body's axes, about the pivot, or else the centre of mass."""

ARM = vector(symbols("arm_1 arm_2 arm_3"))
"""From the pivot to the centre of mass, in the body's axes."""

PIVOT = vector(symbols("pivot_x pivot_y pivot_z"))
MEMORY = (MASS, *MOMENTS, *ARM, *PIVOT)

PIVOTED, DRIVE, REACH = symbols("is.pivoted drive.number shape.reach")
"""Of a body that touches: whether it has a pivot, its mode, and the radius that holds it."""

(AZIMUTH,) = symbols("shape.azimuth")
"""The angle from a wall's first tangent to the first point of a rim that lies flat on it."""

_ZERO = vector([0, 0, 0])
_WEIGHT = -MASS * G.symbol * SPACE.up

DRAG_ANGULAR = Parameter(
    "drag_angular", 0.0, "N m s", "torque per angular velocity", low=0, friction=True
)
PARAMETERS = (G, DRAG_LINEAR, DRAG_ANGULAR)

_UNITS = SPACE.units | {symbol.name: "rad/s" for symbol in SPIN}


def tensor(moments: tuple[Expr, ...]) -> Expr:
    """The symmetric matrix with these entries, in the order of `MOMENTS`."""
    xx, yy, zz, xy, xz, yz = moments
    return sympy.Matrix([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def entries(matrix: Expr) -> tuple[Expr, ...]:
    """The inverse of `tensor`."""
    return (*matrix.diagonal(), matrix[0, 1], matrix[0, 2], matrix[1, 2])


def rotation(quaternion: Expr) -> Expr:
    """From the body's axes to the world's. It is a rotation whatever the quaternion's length."""
    scalar, axis = quaternion[0], quaternion[1:, 0]
    cross = sympy.Matrix.hstack(*(axis.cross(sympy.eye(3)[:, k]) for k in range(3)))
    return sympy.eye(3) + 2 / quaternion.dot(quaternion) * (scalar * cross + cross * cross)


def solved(matrix: Expr, right: Expr) -> Expr:
    """``matrix**-1 * right`` for a 3 by 3 matrix, by Cramer's rule, with nothing expanded."""
    a, b, c = (matrix[:, k] for k in range(3))
    return vector(n.dot(right) for n in (b.cross(c), c.cross(a), a.cross(b))) / a.dot(b.cross(c))


TO_WORLD = rotation(QUATERNION)


@dataclass(frozen=True)
class Load:
    """A force that acts at `arm` from the centre of mass, and a torque.

    `arm` is in the body's axes. The other two are in the world's, or with `turns` the body's.
    """

    force: Expr
    torque: Expr
    arm: Expr
    turns: bool = False

    @property
    def world_force(self) -> Expr:
        return TO_WORLD * self.force if self.turns else self.force

    def moment(self, offset: Expr) -> Expr:
        """In the body's axes, about the point from which the centre of mass is at `offset`."""
        to_body = sympy.eye(3) if self.turns else TO_WORLD.T
        return to_body * self.torque + (offset + self.arm).cross(to_body * self.force)


@dataclass(frozen=True)
class Drive:
    """What acts on one body beside its weight and drag. Events record the zeros of the `marks`."""

    loads: tuple[Load, ...]
    marks: tuple[tuple[str, Expr], ...]
    pivoted: bool

    @property
    def name(self) -> str:
        return "pivoted" if self.pivoted else "free"

    @property
    def at_rest(self) -> tuple[Expr, ...]:
        """The force, then the torque, on the body while it is still; both in its own axes."""
        force = sum((load.world_force for load in self.loads), _WEIGHT)
        torque = sum((load.moment(_ZERO) for load in self.loads), _ZERO)
        still = dict.fromkeys((*VELOCITY, *SPIN), sympy.S.Zero)
        return tuple(part.xreplace(still) for part in (*(TO_WORLD.T * force), *torque))


@cache
def rigid_body(drive: Drive) -> Kind:
    """A body that touches nothing. If it is pivoted, only its turning is free."""
    arm, inertia = ARM if drive.pivoted else _ZERO, tensor(MOMENTS)
    mode = _mode(drive, inertia, arm)
    if drive.pivoted:
        swing, spin_rate = SPIN.cross(arm), vector(mode.flow[spin] for spin in SPIN)
        acceleration = TO_WORLD * (spin_rate.cross(arm) + SPIN.cross(swing))
        carried = components(SPACE.states, [*(PIVOT + TO_WORLD * arm), *(TO_WORLD * swing)])
        flow = {**mode.flow, **components(VELOCITY, acceleration)}
        mode = replace(mode, flow=flow, entry={**mode.entry, **carried})
    quantities = _quantities(inertia, arm)
    return Kind(
        "rigid body", STATES, {drive.name: mode}, MEMORY, units=_UNITS, quantities=quantities
    )


def solid_body(
    drives: tuple[Drive, ...],
    shape: tuple[Symbol, ...],
    principal: bool,
    landings: tuple[Transition, ...],
) -> Kind:
    """Bodies that touch are all of one kind, so that they share their contacts.

    Each of `drives` is a mode, by its number. `shape` is the memory that holds the parts, and
    `principal` says that no body has products of inertia.
    """
    inertia = tensor((*MOMENTS[:3], 0, 0, 0) if principal else MOMENTS)
    matrix = sympy.diag(MASS * sympy.eye(3), inertia).todok()
    modes = {
        f"{drive.name} {number}": replace(
            _mode(drive, inertia, _ZERO, *landings), shown_as=drive.name
        )
        for number, drive in enumerate(drives)
    }
    return Kind(
        "rigid body",
        STATES,
        modes,
        (*MEMORY, PIVOTED, DRIVE, REACH, AZIMUTH, *shape),
        units=_UNITS,
        quantities=_quantities(inertia, _ZERO),
        extent=(POSITION[0], POSITION[1], REACH),
        inertia=Inertia((*VELOCITY, *SPIN), matrix, components(POSITION, VELOCITY) | _turning()),
        orientation=QUATERNION[0],
        rests=True,
        typical_speed=sympy.sqrt(sympy.Abs(G.symbol) * REACH),
    )


def _mode(drive: Drive, inertia: Expr, arm: Expr, *transitions: Transition) -> Mode:
    """Newton's law, and Euler's about the point from which the centre of mass is at `arm`."""
    loads = (
        Load(_WEIGHT - DRAG_LINEAR.symbol * VELOCITY, _ZERO, _ZERO),
        Load(_ZERO, -DRAG_ANGULAR.symbol * SPIN, _ZERO, turns=True),
        *drive.loads,
    )
    torque = sum((load.moment(arm) for load in loads), _ZERO)
    flow = components(SPIN, solved(inertia, torque - SPIN.cross(inertia * SPIN))) | _turning()
    flow |= SPACE.newton(sum((load.world_force for load in loads), _ZERO))
    entry = components(QUATERNION, QUATERNION / sympy.sqrt(QUATERNION.dot(QUATERNION)))
    marks = (Transition(name, guard, 0) for name, guard in drive.marks)
    return Mode(flow, (*marks, *transitions), entry)


def _turning() -> dict[Symbol, Expr]:
    """Half the quaternion product of the orientation and the spin."""
    scalar, axis = QUATERNION[0], QUATERNION[1:, 0]
    rate = [-axis.dot(SPIN), *(scalar * SPIN + axis.cross(SPIN))]
    return components(QUATERNION, vector(rate) / 2)


def _quantities(inertia: Expr, arm: Expr) -> dict[str, Expr]:
    """The motion of the centre of mass and the motion about it add up (Koenig's theorem)."""
    own = inertia * SPIN - MASS * arm.cross(SPIN.cross(arm))
    kinetic = (MASS * VELOCITY.dot(VELOCITY) + SPIN.dot(own)) / 2
    quantities = {"energy": kinetic + MASS * G.symbol * POSITION[2], **SPACE.momenta()}
    for axis, value in zip("xyz", TO_WORLD * own, strict=True):
        quantities[f"angular_momentum_{axis}"] += value
    return quantities
