"""Butcher tableaux: a Runge-Kutta method as its coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....core.errors import ScenarioError
from ....core.motion import Floats
from .base import FixedStep
from .runge_kutta import ImplicitRungeKutta, RungeKutta

HIGHEST_ORDER = 10
CONDITION_TOLERANCE = 1e-6
"""Loose enough for coefficients copied with eight digits."""


@dataclass(frozen=True, eq=False)
class Tableau:
    """A Runge-Kutta method, explicit or implicit. Pass it wherever a solver's name goes.

    Attributes
    ----------
    a
        One row for each stage. Zeros at the end of a row may be left out.
    b
        The weights.
    c
        The stages' times, as fractions of the step. By default the sums of the rows of `a`.
    order
        Found from Butcher's order conditions. If given, it is checked against them.

    Examples
    --------
    >>> Tableau(a=[[], [2 / 3]], b=[1 / 4, 3 / 4], name="ralston").method().order
    2
    """

    a: Sequence[Sequence[float]]
    b: Sequence[float]
    c: Sequence[float] | None = None
    order: int | None = None
    name: str = "tableau"

    def __post_init__(self) -> None:
        self.method()  # refuse a faulty tableau where it is written

    def method(self) -> type[FixedStep]:
        """The `OdeSolver` that steps with these coefficients."""
        return self._method

    @cached_property
    def _method(self) -> type[FixedStep]:
        a, b, c = self._arrays()
        order = _order(a, b, c)
        if order == 0:
            raise ScenarioError(f"{self.name}: the weights b sum to {b.sum():g}; they must give 1.")
        if self.order is not None and order < min(self.order, HIGHEST_ORDER):
            raise ScenarioError(
                f"{self.name}: the coefficients have order {order}, not {self.order}; "
                "check them for a slip."
            )
        base = ImplicitRungeKutta if np.triu(a).any() or c[0] else RungeKutta
        order = max(order, self.order or 0)
        members = {"name": self.name, "order": order, "a": a, "b": b, "c": tuple(c.tolist())}
        return type(self.name, (base,), members)

    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        complaint = ScenarioError(
            f"{self.name}: give finite numbers, with one row of a and one entry of b and of c "
            "for each stage."
        )
        try:
            b = np.array(self.b, dtype=float)
            a = np.array([[*row, *[0] * (len(b) - len(row))] for row in self.a], dtype=float)
            c = a.sum(axis=1) if self.c is None else np.array(self.c, dtype=float)
        except (TypeError, ValueError):
            raise complaint from None
        if a.shape != b.shape * 2 or c.shape != b.shape or not np.isfinite([*a, b, c]).all():
            raise complaint
        return a, b, c


class _Tree(NamedTuple):
    """A rooted tree, as it acts when grafted onto another."""

    nodes: int
    weights: Floats
    density: int


def _order(a: Floats, b: Floats, c: Floats) -> int:
    """The number of nodes up to which every rooted tree meets ``b . weights = 1/density``."""
    branches: list[_Tree] = []
    for nodes in range(1, HIGHEST_ORDER + 1):
        forests = list(_forests(branches, nodes - 1, _Tree(0, np.ones_like(b), 1)))
        if any(abs(nodes * f.density * (b @ f.weights) - 1) > CONDITION_TOLERANCE for f in forests):
            return nodes - 1
        branches += [_Tree(nodes, a @ f.weights, nodes * f.density) for f in forests]
        if nodes == 1 and not np.allclose(c, a.sum(axis=1)):
            branches.append(_Tree(1, c, 1))  # time is then a second kind of leaf
    return HIGHEST_ORDER


def _forests(trees: Sequence[_Tree], nodes: int, forest: _Tree) -> Iterator[_Tree]:
    """Each way to grow `forest` to so many `nodes` from `trees`, which are sorted by size."""
    if forest.nodes == nodes:
        yield forest
    for i, tree in enumerate(trees):
        size = forest.nodes + tree.nodes
        if size > nodes:
            return
        grown = _Tree(size, forest.weights * tree.weights, forest.density * tree.density)
        yield from _forests(trees[: i + 1], nodes, grown)


EULER = Tableau(name="euler", a=[[]], b=[1])
IMPLICIT_EULER = Tableau(name="implicit-euler", a=[[1]], b=[1])
HEUN = Tableau(name="heun", a=[[], [1]], b=[1 / 2, 1 / 2])
RK4 = Tableau(name="rk4", a=[[], [1 / 2], [0, 1 / 2], [0, 0, 1]], b=[1 / 6, 1 / 3, 1 / 3, 1 / 6])
