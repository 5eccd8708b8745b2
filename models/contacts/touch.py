"""A contact as a user declares it, and the rows of the mechanism that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import sympy

from ...core.errors import ScenarioError
from ...core.mechanism import Row
from ...core.model import TIME, Expr, Parameter
from ...core.tables import brief
from ..equations.mechanics import Mechanics
from .materials import coefficients

_JUMPS = (sympy.sign, sympy.Heaviside, sympy.Piecewise, sympy.floor, sympy.ceiling, sympy.Mod)
_KINKS = (sympy.Abs, sympy.Min, sympy.Max)
_VECTORS = ("point", "origin", "normal")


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
        The velocity of the touching point along the surface, relative to it.
    spin
        The angular velocity relative to the surface, which `rolling_arm` resists.
    point
        The two coordinates of a corner, or of the centre of a disc that has a `radius` and has
        turned anticlockwise by `angle`.
    origin, normal
        A point fixed in the flat surface that `point` meets, and the direction out of it. Both
        may move. The default is the floor y = 0.
    friction, static_friction
        Coulomb's coefficients in slipping and, if it is higher, in sticking.
    restitution
        Newton's ratio of the speeds after and before an impact.
    rolling_arm
        The torque against rolling, per unit of normal force.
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


def rows(
    touch: Touch, first: int, system: Mechanics, read: Callable[[Any, str], Expr]
) -> list[Row]:
    """The rows of a contact, numbered from `first`. `read` checks an expression at a place."""
    place = f"contacts.{touch.name}"
    touch = _with_geometry(_read(touch, place, read), place, system)
    _check_motion(touch, place, system)
    speed = _rate(touch.gap, system)
    found = [Row(touch.name, "normal", first, speed, touch.gap, touch.restitution)]
    kinetic = touch.static_friction if touch.friction is None else touch.friction
    static = kinetic if touch.static_friction is None else touch.static_friction
    if static or kinetic:
        if touch.slip is None:
            raise ScenarioError(f"{place} has friction but no slip; give slip, or a point.")
        found.append(Row(touch.name, "sliding", first, touch.slip, static=static, kinetic=kinetic))
    if arm := touch.rolling_arm:
        if touch.spin is None:
            raise ScenarioError(f"{place} has a rolling_arm but no spin; give spin, or an angle.")
        found.append(Row(touch.name, "rolling", first, touch.spin, static=arm, kinetic=arm))
    return found


def _read(touch: Touch, place: str, read: Callable[[Any, str], Expr]) -> Touch:
    values: dict[str, Any] = {}
    for key in (part.name for part in fields(touch) if part.name not in ("name", "material")):
        if (given := getattr(touch, key)) is None:
            continue
        if key not in _VECTORS:
            values[key] = read(given, f"{place}.{key}")
        elif isinstance(given, list | tuple | sympy.MatrixBase) and len(given) == 2:
            values[key] = sympy.Matrix([read(part, f"{place}.{key}") for part in given])
        else:
            raise ScenarioError(f"{place}.{key} is {brief(given)}; give its two coordinates.")
    return replace(touch, **values)


def _with_geometry(touch: Touch, place: str, system: Mechanics) -> Touch:
    """Work out the gap, the slip and the spin of a corner or a disc on a flat surface."""
    if (touch.gap is None) == (touch.point is None):
        raise ScenarioError(f"{place} needs a gap or a point; give one of the two.")
    by_gap, by_point = ("slip", "spin"), ("radius", "angle", "origin", "normal")
    for key in by_point if touch.point is None else by_gap:
        if getattr(touch, key) is not None:
            partner = "point" if touch.point is None else "gap"
            raise ScenarioError(f"{place}.{key} goes with a {partner}; remove it, or give one.")
    if touch.point is None:
        return touch
    outward = sympy.Matrix(touch.normal or (0, 1))
    if outward.is_zero_matrix:
        raise ScenarioError(f"{place}.normal is zero; give the direction out of the surface.")
    normal = outward / sympy.sqrt(sympy.trigsimp(outward.dot(outward)))
    along = sympy.Matrix([normal[1], -normal[0]])
    offset = touch.point - sympy.Matrix(touch.origin or (0, 0))
    radius, slip, spin = touch.radius or 0, _rate(along.dot(offset), system), None
    if touch.angle is not None:
        surface_spin = -along.dot([_rate(part, system) for part in normal])
        spin = _rate(touch.angle, system) - surface_spin
        slip += radius * spin
    return replace(touch, gap=normal.dot(offset) - radius, slip=slip, spin=spin)


def _check_motion(touch: Touch, place: str, system: Mechanics) -> None:
    if touch.gap.has(*system.u) or not touch.gap.has(*system.q):
        raise ScenarioError(
            f"{place}.gap is {brief(touch.gap)}; make it depend on coordinates, and on no speed."
        )
    for key, corners in (("gap", _JUMPS + _KINKS), ("slip", _JUMPS), ("spin", _JUMPS)):
        if (expr := getattr(touch, key)) is None:
            continue
        for part in sympy.ordered(expr.atoms(*corners)):
            if part.has(TIME, *system.q, *system.u):
                raise ScenarioError(
                    f"{place}.{key} is not smooth at {brief(part)}; "
                    "declare a contact for each smooth face, and move surfaces smoothly."
                )
        if key != "gap" and any(expr.diff(speed).has(*system.u) for speed in system.u):
            raise ScenarioError(
                f"{place}.{key} is {brief(expr)}; give a signed velocity, linear in the speeds."
            )


def _rate(expr: Expr, system: Mechanics) -> Expr:
    """The derivative along the motion."""
    pairs = zip(system.q, system.kinematics, strict=True)
    return expr.diff(TIME) + sum(expr.diff(q) * rate for q, rate in pairs)
