"""The tables of a ``rigid`` file."""

from typing import Annotated, Any, Literal, Self

import sympy
from pydantic import Field, create_model, model_validator

from ...core.model import Expr
from ...core.tables import Flag, Number, Table
from ..elements.formulas import NAMED, Formula, Formulas, Scope, exact, vector
from ..elements.walls import RoughWallTable, Together
from .shapes import SHAPES, dimensions

MAX_BODIES = 256
MAX_WALLS = 16
MAX_ITEMS = 64
"""Parts, loads or events of one body."""


_WEIGHT = "give either a mass or a density; a point has only a mass."


class _Turned(Table):
    """An orientation: a quaternion, or an angle in radians about an axis."""

    quaternion: Formulas | None = None
    axis: Formulas | None = None
    angle: Formula | None = None

    @model_validator(mode="after")
    def _one_orientation(self) -> Self:
        if (self.axis is None) != (self.angle is None) or (self.axis and self.quaternion):
            raise ValueError("give either a quaternion, or both an axis and an angle.")
        return self

    def orientation(self, place: str, scope: Scope) -> Expr:
        """As a quaternion of unit length."""
        if self.angle is not None:
            half = exact(scope.constant(self.angle, f"{place}.angle")) / 2
            axis = _unit(self.axis, 3, f"{place}.axis", scope)
            return vector([sympy.cos(half), *(sympy.sin(half) * axis)])
        given = (1.0, 0.0, 0.0, 0.0) if self.quaternion is None else self.quaternion
        return _unit(given, 4, f"{place}.quaternion", scope)


_DIMENSIONS: dict[str, Any] = {
    key: ((Formulas if key == "size" else Formula) | None, None)
    for shape in SHAPES
    for key in dimensions(shape)
}
_SHAPE: Any = Literal[tuple(SHAPES)]
_Shaped: Any = create_model("_Shaped", __base__=_Turned, shape=(_SHAPE, ...), **_DIMENSIONS)


class PartTable(_Shaped):  # type: ignore[misc]
    mass: Formula | None = None
    density: Formula | None = None
    at: Formulas | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        needed = dimensions(self.shape)
        if self.model_fields_set & _DIMENSIONS.keys() != set(needed):
            raise ValueError(f"give a {self.shape} {' and '.join(needed) or 'no'} dimensions only.")
        if None not in (self.mass, self.density) or (not needed and self.density is not None):
            raise ValueError(_WEIGHT)
        return self

    @property
    def is_weighed(self) -> bool:
        return self.mass is not None or self.density is not None


class LoadTable(Table):
    force: Formulas | None = None
    torque: Formulas | None = None
    at: Formulas | None = None
    frame: Literal["world", "body"] = "world"


class BodyTable(_Turned):
    parts: Annotated[tuple[PartTable, ...], Field(max_length=MAX_ITEMS)] = ()
    mass: Formula | None = None
    inertia: Formulas | None = None
    pivot: Formulas | None = None
    position: Formulas | None = None
    velocity: Formulas | None = None
    spin: Formulas | None = None
    angular_momentum: Formulas | None = None
    loads: Annotated[tuple[LoadTable, ...], Field(max_length=MAX_ITEMS)] = ()
    events: Annotated[dict[str, str], NAMED, Field(max_length=MAX_ITEMS)] = Field({})

    @model_validator(mode="after")
    def _complete(self) -> Self:
        weighed = [part.is_weighed for part in self.parts]
        whole = self.mass is not None and self.inertia is not None
        if (self.mass is None) != (self.inertia is None) or not (whole or self.parts):
            raise ValueError("give either parts, or both a mass and an inertia.")
        if whole and any(weighed):
            raise ValueError(
                "beside a mass and an inertia, parts give only the shape; remove their mass."
            )
        if not whole and not all(weighed):
            raise ValueError(f"for parts[{weighed.index(False)}], {_WEIGHT}")
        if self.spin is not None and self.angular_momentum is not None:
            raise ValueError("give either a spin or an angular_momentum.")
        if self.pivot is not None and self.velocity is not None:
            raise ValueError(
                "the pivot is fixed, so the velocity follows from the spin; remove it."
            )
        return self


class GroundTable(RoughWallTable):
    impact_friction: Formula | None = None
    tangential_restitution: Formula = 0.0


class Tables(Table):
    walls: Annotated[dict[str, GroundTable], NAMED, Field(max_length=MAX_WALLS)] = Field({})
    collisions: Flag = True
    laws: Together = Together()
    constants: dict[str, Number] = Field({})
    bodies: Annotated[dict[str, BodyTable], NAMED, Field(min_length=1, max_length=MAX_BODIES)]


def _unit(given: Formulas | None, size: int, place: str, scope: Scope) -> Expr:
    direction = vector(scope.constants(given, size, place))
    scope.require(direction.dot(direction) > 0, f"{place} is zero; give a direction.")
    return direction / sympy.sqrt(direction.dot(direction))
