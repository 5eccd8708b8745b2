"""A contact as a user declares it, and the gap and the slips that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, TypeAlias

import sympy

from ...core.errors import ScenarioError
from ...core.model import TIME, Contact, Expr, Friction, Kind, Parameter
from ...core.tables import brief
from ..elements.walls import tangents
from .calculus import derivative_along, symbols_in
from .lagrange import Mechanics
from .materials import coefficients

_JUMPS = (sympy.sign, sympy.Heaviside, sympy.Piecewise, sympy.floor, sympy.ceiling, sympy.Mod)
_KINKS = (sympy.Abs, sympy.Min, sympy.Max)
_SIZES = {"slip": (1, 2), "spin": (1, 2), "point": (2, 3), "origin": (2, 3), "normal": (2, 3)}

SETTLE_SPEED = Parameter(
    "settle_speed", 1e-5, "m/s", "a slower rebound or slip counts as none", 1e-12, positive=True
)

Reader: TypeAlias = Callable[[Any, str], Expr]


@dataclass(frozen=True)
class Touch:
    """A rigid, one-sided contact. Give `gap` and `slip`, or the `point` from which both follow.

    Attributes
    ----------
    name
        Starts the names of its events, such as ``floor_hit``.
    gap
        The distance from touching, from the coordinates and time.
    slip
        The velocity of the touching point along the surface, relative to it: one signed number,
        or two components in the tangent plane.
    spin
        The angular velocity relative to the surface, which `rolling_arm` resists.
    point
        The two or three coordinates of a corner; or of the centre of a disc that has a `radius`,
        and in a plane has turned anticlockwise by `angle`.
    origin, normal
        A point fixed in the flat surface that `point` meets, and the direction out of it. Both
        may move. The default is the floor: y = 0 in a plane, and z = 0 in space.
    friction, static_friction
        Coulomb's coefficients in slipping and, if it is higher, in sticking.
    restitution
        Newton's ratio of the speeds after and before an impact.
    rolling_arm
        The torque against rolling, per unit of normal force.
    load
        In place of `gap` or `point`: the normal force of a contact that is always closed, such as
        a brake.
    material
        A name from the table of materials, for the coefficients that are not given. They become
        parameters, such as ``floor_friction``.
    """

    name: str
    _: KW_ONLY
    gap: Expr = None
    slip: Expr = None
    spin: Expr = None
    point: Sequence[Expr] | None = None
    radius: Expr = None
    angle: Expr = None
    origin: Sequence[Expr] | None = None
    normal: Sequence[Expr] | None = None
    friction: Expr = None
    static_friction: Expr = None
    restitution: Expr = 0
    rolling_arm: Expr = None
    material: str | None = None
    load: Expr = None


def with_material(touch: Touch) -> tuple[Touch, list[Parameter]]:
    """The contact with a new parameter for each coefficient that its material gives."""
    if touch.material is None:
        return touch, []
    place = f"contacts.{touch.name}"
    typical = coefficients(touch.material, f"{place}.material")
    if touch.spin is None and touch.angle is None:
        typical.pop("rolling_arm", None)
    if touch.friction is None and "friction" not in typical:
        raise ScenarioError(f"{place}: the table has no friction for {touch.material}; give one.")
    new = {
        key: Parameter(f"{touch.name}_{key}", value, "m" if key == "rolling_arm" else "", low=0)
        for key, value in typical.items()
        if getattr(touch, key) is None
    }
    return replace(touch, **{key: p.symbol for key, p in new.items()}), list(new.values())


def contact_of(touch: Touch, kind: Kind, system: Mechanics, read: Reader) -> Contact:
    """What a `Touch` declares. `read` checks an expression at a place."""
    place = f"contacts.{touch.name}"
    touch = _read(touch, place, read)
    _check_keys(touch, place)
    picture: tuple[tuple[Expr, ...], ...] = ()
    if touch.point is not None:
        touch, picture = _on_plane(touch, place, system)
    _check_motion(touch, place, system)
    frictions = []
    kinetic = touch.static_friction if touch.friction is None else touch.friction
    static = kinetic if touch.static_friction is None else touch.static_friction
    if static or kinetic:
        if touch.slip is None:
            raise ScenarioError(f"{place} has friction but no slip; give slip, or a point.")
        frictions.append(Friction(tuple(touch.slip), kinetic, static))
    if arm := touch.rolling_arm:
        if touch.spin is None:
            raise ScenarioError(f"{place} has a rolling_arm but no spin; give spin, or an angle.")
        frictions.append(Friction(tuple(touch.spin), arm, arm, "rolling"))
    if touch.load is not None and not frictions:
        raise ScenarioError(f"{place} has a load but no friction, so it does nothing; give one.")
    gap = sympy.S.Zero if touch.gap is None else touch.gap
    return Contact(
        touch.name,
        (kind,),
        gap,
        system.rate(gap),
        tuple(frictions),
        touch.restitution,
        load=touch.load,
        settle_speed=SETTLE_SPEED.symbol,
        stick_speed=SETTLE_SPEED.symbol,
        place=picture if not frictions or frictions[0].role == "sliding" else picture[:2],
    )


def joint_of(name: str, given: Any, kind: Kind, system: Mechanics, read: Reader) -> Contact:
    """A constraint on the coordinates, or on the speeds, as a contact that can also pull."""
    place = f"constraints.{name}"
    zero = read(given, place)
    _check_smooth(zero, place, _JUMPS + _KINKS, system)
    if symbols_in(zero) & {*system.u}:
        _check_linear(zero, place, system)
        gap, speed = sympy.S.Zero, zero
    elif symbols_in(zero) & {*system.q}:
        gap, speed = zero, system.rate(zero)
    else:
        raise ScenarioError(f"{place} is {brief(zero)}; make it depend on coordinates or speeds.")
    return Contact(name, (kind,), gap, speed, tie="joint", stick_speed=SETTLE_SPEED.symbol)


def _read(touch: Touch, place: str, read: Reader) -> Touch:
    values: dict[str, Any] = {}
    for key in (part.name for part in fields(touch) if part.name not in ("name", "material")):
        if (given := getattr(touch, key)) is None:
            continue
        listed = isinstance(given, list | tuple | sympy.MatrixBase)
        if key not in _SIZES:
            values[key] = read(given, f"{place}.{key}")
        elif len(parts := given if listed else [given]) in _SIZES[key]:
            values[key] = sympy.Matrix([read(part, f"{place}.{key}") for part in parts])
        else:
            cure = "one velocity, or two" if 1 in _SIZES[key] else "its two coordinates, or three"
            raise ScenarioError(f"{place}.{key} is {brief(given)}; give {cure}.")
    return replace(touch, **values)


def _check_keys(touch: Touch, place: str) -> None:
    given = [key for key in ("gap", "point", "load") if getattr(touch, key) is not None]
    if len(given) != 1:
        raise ScenarioError(f"{place} needs a gap or a point, or else a load; give one of them.")
    by_gap, by_point = ("slip", "spin"), ("radius", "angle", "origin", "normal")
    for key in by_point if touch.point is None else by_gap:
        if getattr(touch, key) is not None:
            partner = "point" if touch.point is None else "gap"
            raise ScenarioError(f"{place}.{key} goes with a {partner}; remove it, or give one.")
    if touch.load is not None and touch.restitution != 0:
        raise ScenarioError(f"{place} has a load, so it never opens; remove its restitution.")


def _on_plane(
    touch: Touch, place: str, system: Mechanics
) -> tuple[Touch, tuple[tuple[Expr, ...], ...]]:
    """The gap, the slip and the spin of a corner or a disc on a flat surface; and its picture."""
    point: Any = touch.point
    size = len(point)
    for key in ("origin", "normal"):
        if len(getattr(touch, key) or point) != size:
            raise ScenarioError(f"{place}.{key} and its point differ in length; give {size} each.")
    if size == 3 and touch.angle is not None:
        raise ScenarioError(f"{place}.angle is for a plane; in space, give gap, slip and spin.")
    outward = sympy.Matrix(touch.normal or (0, 0, 1)[-size:])
    if outward.is_zero_matrix:
        raise ScenarioError(f"{place}.normal is zero; give the direction out of the surface.")
    normal = outward / sympy.sqrt(sympy.trigsimp(outward.dot(outward)))
    offset, radius = point - sympy.Matrix(touch.origin or (0,) * size), touch.radius or 0
    turning = bool(normal.free_symbols & {TIME, *system.q})
    axes = tangents(normal, turning=turning)
    slip, spin = [axis.dot(offset.applyfunc(system.rate)) for axis in axes], None
    if size == 2:
        slip = [system.rate(axes[0].dot(offset))]
    if touch.angle is not None:
        spin = [system.rate(touch.angle) + axes[0].dot(normal.applyfunc(system.rate))]
        slip[0] += radius * spin[0]
    picture = tuple(tuple(vector) for vector in (point - radius * normal, normal, *axes))
    return replace(touch, gap=normal.dot(offset) - radius, slip=slip, spin=spin), picture


def _check_motion(touch: Touch, place: str, system: Mechanics) -> None:
    if touch.gap is not None:
        used = symbols_in(touch.gap)
        if used & {*system.u} or not used & {*system.q}:
            raise ScenarioError(
                f"{place}.gap is {brief(touch.gap)}; make it depend on coordinates and on no speed."
            )
        _check_smooth(touch.gap, f"{place}.gap", _JUMPS + _KINKS, system)
    for key in ("slip", "spin"):
        parts = list(getattr(touch, key) or ())
        for part in parts:
            _check_smooth(part, f"{place}.{key}", _JUMPS, system)
            _check_linear(part, f"{place}.{key}", system)
        if touch.load is not None and parts and not any(symbols_in(p) & {*system.u} for p in parts):
            raise ScenarioError(f"{place}.{key} holds no speed; give a velocity, such as x_dot.")


def _check_smooth(expr: Expr, place: str, corners: tuple[type, ...], system: Mechanics) -> None:
    for part in sympy.ordered(expr.atoms(*corners)):
        if part.has(TIME, *system.q, *system.u):
            raise ScenarioError(
                f"{place} is not smooth at {brief(part)}; "
                "declare a contact for each smooth face, and move surfaces smoothly."
            )


def _check_linear(expr: Expr, place: str, system: Mechanics) -> None:
    speeds = symbols_in(expr) & {*system.u}
    if any(symbols_in(derivative_along(expr, {speed: 1})) & speeds for speed in speeds):
        raise ScenarioError(
            f"{place} is {brief(expr)}; give a signed velocity, linear in the speeds."
        )
