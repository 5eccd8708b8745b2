"""Regular networks: a row of nodes is a rope, a sheet a cloth, and a block a jelly."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Annotated, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from ...core.model import Expr
from ...core.tables import NonNegative, Number, Table, Whole
from ..elements.formulas import Formulas, Scope
from ..elements.point_tables import Point
from ..elements.springs import DAMPING, STIFFNESS, Spring

MAX_NODES = 100_000

Index: TypeAlias = tuple[int, ...]
_Vector: TypeAlias = Annotated[tuple[Number, ...], Field(min_length=1, max_length=3)]


class GridTable(Table):
    """Nodes at ``origin + i*steps[0] + j*steps[1] + ...``, named ``n<i>_<j>...``.

    `shear` and `bending` are the strengths, relative to springs between neighbours, of those
    across the diagonals of faces and of those that skip a node.
    """

    shape: Annotated[tuple[Annotated[Whole, Field(ge=1)], ...], Field(min_length=1, max_length=3)]
    steps: tuple[_Vector, ...]
    origin: _Vector | None = None
    velocity: Formulas | None = None
    pinned: tuple[tuple[Whole, ...], ...] = ()
    shear: NonNegative = 1.0
    bending: NonNegative = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if prod(self.shape) > MAX_NODES:
            raise ValueError(f"it has over {MAX_NODES:,} nodes; give a smaller shape.")
        if len(self.steps) != len(self.shape):
            raise ValueError(f"give {len(self.shape)} step(s), one for each entry of shape.")
        if len({len(vector) for vector in (*self.steps, self.origin or self.steps[0])}) > 1:
            raise ValueError("its steps and origin differ in length; give each the same axes.")
        if np.linalg.matrix_rank(self.steps) < len(self.steps):
            raise ValueError("its steps would put nodes on one another; give other directions.")
        for pin in self.pinned:
            sizes = zip(pin, self.shape, strict=False)
            if len(pin) != len(self.shape) or not all(-size <= i < size for i, size in sizes):
                raise ValueError(
                    f"pinned has {list(pin)}, which is not in the shape {list(self.shape)}; "
                    "count from 0, or back from -1."
                )
        return self

    def points(self, mass: Expr, scope: Scope) -> dict[str, Point]:
        """The nodes by name."""
        dimension = len(self.steps[0])
        moving = scope.constants(self.velocity, dimension, "grid.velocity")
        pins = {tuple(np.mod(pin, self.shape)) for pin in self.pinned}
        indices = list(np.ndindex(self.shape))
        positions = np.array(indices) @ np.array(self.steps) + (self.origin or 0.0)
        return {
            _name(index): Point(tuple(position), (0.0,) * dimension, mass, pinned=True)
            if index in pins
            else Point(tuple(position), moving, mass)
            for index, position in zip(indices, positions.tolist(), strict=True)
        }

    def springs(self) -> Iterator[Spring]:
        """The springs, all relaxed at the start."""
        names = np.array([_name(index) for index in np.ndindex(self.shape)], dtype=object)
        names = names.reshape(self.shape)
        for offset, strength in self._offsets():
            span = np.array(offset) @ np.array(self.steps)
            length = float(span[0] if len(span) == 1 else np.linalg.norm(span))
            stiffness, damping = strength * STIFFNESS.symbol, strength * DAMPING.symbol
            first = names[tuple(_shifted(-step) for step in offset)]
            second = names[tuple(_shifted(step) for step in offset)]
            for ends in zip(first.flat, second.flat, strict=True):
                yield Spring(ends, stiffness, damping, length)

    def _offsets(self) -> Iterator[tuple[Index, float]]:
        """From a node to those that it is joined to, one way only, with the springs' strength."""
        strengths = {1: 1.0, 2: self.shear, 4: self.bending}  # By the squared length in steps.
        for offset in product(range(-2, 3), repeat=len(self.shape)):
            strength = strengths.get(sum(step**2 for step in offset))
            if strength and offset > (0,) * len(offset):
                yield offset, strength


def _name(index: Index) -> str:
    return "n" + "_".join(map(str, index))


def _shifted(step: int) -> slice:
    """The nodes along an axis that another node reaches by `step`."""
    return slice(step, None) if step >= 0 else slice(None, step)
