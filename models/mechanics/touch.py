"""A contact as a user declares it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import sympy

from ...core.errors import ScenarioError
from ...core.model import Expr, Parameter
from ...core.tables import brief
from ..friction.law import COULOMB
from .materials import coefficients

_SIZES = {"slip": (1, 2), "spin": (1, 2), "point": (2, 3), "origin": (2, 3), "normal": (2, 3)}
_WORDS = ("material", "law", "surface")

Reader: TypeAlias = Callable[[Any, str], Expr]
"""Checks an expression at a place."""


@dataclass(frozen=True, init=False)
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
    surface
        In place of `normal`, a curved surface: an expression of X, Y and Z, counted from `origin`,
        that is 0 on the surface and positive outside it.
    friction, static_friction
        Coulomb's coefficients in slipping and, if it is higher, in sticking.
    stribeck_speed
        The slip at which the coefficient has fallen most of the way from the static one.
    viscous
        A further force for each unit of slip.
    law
        The name of the law of friction. Its own keys, such as ``stiffness``, are further keywords,
        and are kept in `constants`.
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

    Notes
    -----
    With friction, a ``gap`` is measured in the Cartesian axes of the touching body: two or three
    coordinates of one constant mass, along which the ``slip`` has unit length; or likewise in its
    polar, cylindrical or spherical coordinates. There a gap such as ``y + x*tan(a)`` is divided
    by the length of its gradient, and the slip loses any part along the normal. One that is plainly
    no distance and cannot be mended, such as ``2*y`` or ``1 - r/R``, is refused. Where only a
    lever's angle opens a gap, it is the gap that says how long the arm is.
    """

    name: str
    gap: Expr = None
    slip: Expr = None
    spin: Expr = None
    point: Sequence[Expr] | None = None
    radius: Expr = None
    angle: Expr = None
    origin: Sequence[Expr] | None = None
    normal: Sequence[Expr] | None = None
    surface: Expr = None
    friction: Expr = None
    static_friction: Expr = None
    restitution: Expr = 0
    rolling_arm: Expr = None
    material: str | None = None
    load: Expr = None
    stribeck_speed: Expr = None
    viscous: Expr = None
    law: str = COULOMB
    constants: Mapping[str, Expr] = field(default_factory=dict, hash=False)

    def __init__(
        self,
        name: str,
        *,
        gap: Expr = None,
        slip: Expr = None,
        spin: Expr = None,
        point: Sequence[Expr] | None = None,
        radius: Expr = None,
        angle: Expr = None,
        origin: Sequence[Expr] | None = None,
        normal: Sequence[Expr] | None = None,
        surface: Expr = None,
        friction: Expr = None,
        static_friction: Expr = None,
        restitution: Expr = 0,
        rolling_arm: Expr = None,
        material: str | None = None,
        load: Expr = None,
        stribeck_speed: Expr = None,
        viscous: Expr = None,
        law: str = COULOMB,
        constants: Mapping[str, Expr] | None = None,
        **keys_of_law: Expr,
    ) -> None:
        given = locals()
        vars(self).update({key: given[key] for key in KEYS}, name=name)
        vars(self)["constants"] = {**(constants or {}), **keys_of_law}


KEYS = tuple(part.name for part in fields(Touch) if part.name not in ("name", "constants"))
"""Those of every contact, whatever its law."""


def with_material(touch: Touch, *, static: bool = True) -> tuple[Touch, list[Parameter]]:
    """The contact with a new parameter for each coefficient that it takes from its material."""
    if touch.material is None:
        return touch, []
    place = f"contacts.{touch.name}"
    typical = coefficients(touch.material, f"{place}.material")
    if touch.spin is None and touch.angle is None:
        typical.pop("rolling_arm", None)
    if not static:
        typical.pop("static_friction", None)
    if touch.friction is None and "friction" not in typical:
        raise ScenarioError(f"{place}: the table has no friction for {touch.material}; give one.")
    new = {
        key: Parameter(f"{touch.name}_{key}", value, "m" if key == "rolling_arm" else "", low=0)
        for key, value in typical.items()
        if getattr(touch, key) is None
    }
    return replace(touch, **{key: p.symbol for key, p in new.items()}), list(new.values())


def read_touch(touch: Touch, read: Reader) -> Touch:
    """The contact with every expression but its `surface` read, and with both coefficients."""
    place = f"contacts.{touch.name}"
    values: dict[str, Any] = {}
    for key in (key for key in KEYS if key not in _WORDS):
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
    constants = {key: read(given, f"{place}.{key}") for key, given in touch.constants.items()}
    touch = replace(touch, **values, constants=constants)
    _check_keys(touch, place)
    kinetic = values.get("friction", values.get("static_friction", sympy.S.Zero))
    return replace(touch, friction=kinetic, static_friction=values.get("static_friction", kinetic))


def _check_keys(touch: Touch, place: str) -> None:
    def has(*keys: str) -> list[str]:
        return [key for key in keys if getattr(touch, key) is not None]

    if len(has("gap", "point", "load")) != 1:
        raise ScenarioError(f"{place} needs a gap or a point, or else a load; give one of them.")
    by_gap, by_point = ("slip", "spin"), ("radius", "angle", "origin", "normal", "surface")
    for key in has(*(by_point if touch.point is None else by_gap)):
        partner = "point" if touch.point is None else "gap"
        raise ScenarioError(f"{place}.{key} goes with a {partner}; remove it, or give one.")
    if len(has("normal", "surface")) > 1:
        raise ScenarioError(f"{place} has a surface, from which its normal follows; give one only.")
    if touch.load is not None and touch.restitution != 0:
        raise ScenarioError(f"{place} has a load, so it never opens; remove its restitution.")
    if (touch.law != COULOMB or has("stribeck_speed")) and not has("friction", "static_friction"):
        raise ScenarioError(f"{place}.friction is missing; give the coefficient.")
    if has("load") and not has("friction", "static_friction", "viscous", "rolling_arm"):
        raise ScenarioError(f"{place} has a load but no friction, so it does nothing; give one.")
    if (touch.friction or touch.static_friction or touch.viscous) and not has("slip", "point"):
        raise ScenarioError(f"{place} has friction but no slip; give slip, or a point.")
    if touch.law != COULOMB and not has("slip", "point"):
        raise ScenarioError(f"{place} has a law of friction but no slip; give slip, or a point.")
    if touch.rolling_arm and not has("spin", "angle"):
        raise ScenarioError(f"{place} has a rolling_arm but no spin; give spin, or an angle.")
