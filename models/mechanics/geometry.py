"""The gap and the slips of a declared contact, and the checks of what a user gives for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy

from ...core.errors import ScenarioError
from ...core.model import TIME, Expr, Symbol
from ...core.tables import brief
from ..elements.walls import tangents
from .calculus import STEPS, derivative_along, symbols_in
from .distance import as_distance, steepness
from .lagrange import Mechanics
from .touch import Touch

AXES = sympy.symbols("X Y Z", real=True)
"""In a `surface`: the place of the touching point, counted from `origin`."""

_JUMPS = (*STEPS, sympy.Piecewise, sympy.Mod)
_KINKS = (sympy.Abs, sympy.Min, sympy.Max)


@dataclass(frozen=True)
class Placed:
    """A contact that has its `gap`, `slip` and `spin`, with the gap's rate and `Contact.place`."""

    touch: Touch
    speed: Expr = 0
    picture: tuple[tuple[Expr, ...], ...] = ()


def placed(touch: Touch, system: Mechanics, start: Callable[[], Mapping[Symbol, float]]) -> Placed:
    """`start` gives the initial values and the parameters, if they are needed."""
    place = f"contacts.{touch.name}"
    for key in ("gap", "point", "origin", "normal", "radius", "angle"):
        if (given := getattr(touch, key)) is not None:
            _check_steered(given, f"{place}.{key}", system)
    if touch.point is not None:
        found = _on_surface(touch, place, system)
        _check_motion(found.touch, place, system)
        return found
    _check_motion(touch, place, system)
    if touch.gap is None:
        return Placed(touch)
    if touch.static_friction == 0:
        return Placed(touch, system.rate(touch.gap))
    gap, speed, slip = as_distance(touch.gap, tuple(touch.slip), system, start, place)
    return Placed(replace(touch, gap=gap, slip=slip), speed)


def held_at_zero(zero: Expr, place: str, system: Mechanics) -> tuple[Expr, Expr]:
    """The gap and the speed of a constraint on the coordinates, or on the speeds."""
    _check_smooth(zero, place, _JUMPS + _KINKS, system)
    if symbols_in(zero) & {*system.u}:
        _check_linear(zero, place, system)
        return sympy.S.Zero, zero
    if not symbols_in(zero) & {*system.q}:
        raise ScenarioError(f"{place} is {brief(zero)}; make it depend on coordinates or speeds.")
    _check_steered(zero, place, system)
    return zero, system.rate(zero)


def _on_surface(touch: Touch, place: str, system: Mechanics) -> Placed:
    """A corner or a disc on a flat or a curved surface."""
    point: Any = touch.point
    size = len(point)
    for key in ("origin", "normal"):
        if len(getattr(touch, key) or point) != size:
            raise ScenarioError(f"{place}.{key} and its point differ in length; give {size} each.")
    if size == 3 and touch.angle is not None:
        raise ScenarioError(f"{place}.angle is for a plane; in space, give gap, slip and spin.")
    offset, radius = point - sympy.Matrix(touch.origin or (0,) * size), touch.radius or 0
    velocity, flat = offset.applyfunc(system.rate), touch.surface is None
    height, normal = _plane(touch, place, offset) if flat else _curved(touch, place, offset, system)
    axes = tangents(normal, turning=not normal.free_symbols.isdisjoint(system.moving))
    slip, spin = [axis.dot(velocity) for axis in axes], None
    if size == 2 and flat:
        slip = [system.rate(axes[0].dot(offset))]
    if touch.angle is not None:
        tilting = axes[0].dot(normal.applyfunc(system.rate)) if flat else 0
        spin = [system.rate(touch.angle) + tilting]
        slip[0] += radius * spin[0]
    gap = height - radius
    return Placed(
        replace(touch, gap=gap, slip=slip, spin=spin),
        system.rate(gap) if flat else normal.dot(velocity) - system.rate(radius),
        tuple(tuple(vector) for vector in (point - radius * normal, normal, *axes)),
    )


def _plane(touch: Touch, place: str, offset: Expr) -> tuple[Expr, Expr]:
    """The distance from the surface, and its normal."""
    outward = sympy.Matrix(touch.normal or (0, 0, 1)[-len(offset) :])
    if outward.is_zero_matrix:
        raise ScenarioError(f"{place}.normal is zero; give the direction out of the surface.")
    normal = outward / sympy.sqrt(sympy.trigsimp(outward.dot(outward)))
    return normal.dot(offset), normal


def _curved(touch: Touch, place: str, offset: Expr, system: Mechanics) -> tuple[Expr, Expr]:
    """The same, near a surface on which an expression is zero."""
    level, axes = touch.surface, AXES[: len(offset)]
    used = symbols_in(level)
    if used.isdisjoint(axes) or used & {*system.moving, *AXES} - {*axes}:
        raise ScenarioError(
            f"{place}.surface is {brief(level)}; give it in {', '.join(map(str, axes))} and "
            "parameters, and move it by origin."
        )
    gradient = sympy.Matrix([derivative_along(level, {axis: 1}) for axis in axes])
    exact = sympy.cancel(sympy.trigsimp(gradient.dot(gradient))) == 1
    if touch.radius and not exact:
        raise ScenarioError(
            f"{place}.surface must be the distance from it, since the disc has a radius; write a "
            "circle as hypot(X, Y) - R, and a bowl as R - hypot(X, Y)."
        )
    scale = 1 if exact else steepness(level, dict.fromkeys(axes, 1))
    there = dict(zip(axes, offset, strict=True))
    return (level / scale).xreplace(there), (gradient / scale).xreplace(there)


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
            refuse_forces(part, f"{place}.{key}")
            _check_timed_jumps(part, f"{place}.{key}", system)
            _check_linear(part, f"{place}.{key}", system)
        if touch.load is not None and parts and not any(symbols_in(p) & {*system.u} for p in parts):
            raise ScenarioError(f"{place}.{key} holds no speed; give a velocity, such as x_dot.")


def refuse_forces(expr: Expr, place: str) -> None:
    """Shapes and energies come before the forces and slips that follow from them."""
    for symbol in sympy.ordered(symbols_in(expr)):
        if symbol.name.rpartition(".")[2] in ("normal", "slip", "friction") and "." in symbol.name:
            raise ScenarioError(f"{place} cannot use {symbol}, which follows from it; remove that.")


def _check_steered(given: Expr, place: str, system: Mechanics) -> None:
    """A surface may follow a further state, if that moves whatever the body does at the moment."""
    refuse_forces(sympy.Tuple(*given) if given.is_Matrix else given, place)
    for state in sympy.ordered(given.free_symbols & system.further.keys()):
        rate = symbols_in(system.further[state])
        if not rate.isdisjoint(system.u) or any("." in s.name for s in rate):
            raise ScenarioError(
                f"{place} uses {state}, whose rate depends on a speed or a force; make {state} a "
                "coordinate, or give the contact a load that depends on it."
            )


def _check_smooth(expr: Expr, place: str, corners: tuple[type, ...], system: Mechanics) -> None:
    for part in sympy.ordered(expr.atoms(*corners)):
        if part.has(*system.moving):
            raise ScenarioError(
                f"{place} is not smooth at {brief(part)}; "
                "declare a contact for each smooth face, and move surfaces smoothly."
            )


def _check_timed_jumps(slip: Expr, place: str, system: Mechanics) -> None:
    """A belt may start, stop or reverse at once, since friction gives no impulse without a blow."""
    for part in sympy.ordered(slip.atoms(*_JUMPS)):
        tests = [test for _, test in part.args] if part.is_Piecewise else part.args
        if symbols_in(sympy.Tuple(*tests)) & ({*system.moving} - {TIME}):
            raise ScenarioError(
                f"{place} is not smooth at {brief(part)}; it may jump only at given times, so "
                "declare a contact for each belt, whose load is 0 elsewhere."
            )


def _check_linear(expr: Expr, place: str, system: Mechanics) -> None:
    speeds = symbols_in(expr) & {*system.u}
    if any(symbols_in(derivative_along(expr, {speed: 1})) & speeds for speed in speeds):
        raise ScenarioError(
            f"{place} is {brief(expr)}; give a signed velocity, linear in the speeds."
        )
