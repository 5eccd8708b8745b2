"""Butcher tableaux: a Runge-Kutta method as its coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Legendre

from ....core.errors import ScenarioError
from ....core.motion import Floats
from .base import FixedStep
from .pair import EmbeddedPair
from .runge_kutta import RungeKutta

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
    b_hat
        The weights of an embedded method. With them the step is adaptive: `b` gives the result,
        and its difference from that of `b_hat` is held to ``rtol`` and ``atol``.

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
    b_hat: Sequence[float] | None = None

    def __post_init__(self) -> None:
        self.method()  # refuse a faulty tableau where it is written

    def method(self) -> Any:
        """The `OdeSolver` that steps with these coefficients."""
        return self._method

    def as_table(self) -> dict[str, Any]:
        """The arguments that make this method again, as plain data."""
        a, b, c, b_hat = (array.tolist() for array in self._arrays())
        embedded = {} if self.b_hat is None else {"b_hat": b_hat}
        return {"a": a, "b": b, "c": c, "order": self.order, "name": self.name, **embedded}

    @cached_property
    def _method(self) -> type[RungeKutta]:
        a, b, c, b_hat = self._arrays()
        order = self._order_of("b", a, b, c)
        if self.order is not None and order < min(self.order, HIGHEST_ORDER):
            raise ScenarioError(
                f"{self.name}: the coefficients have order {order}, not {self.order}; "
                "check them for a slip."
            )
        members: dict[str, Any] = {"name": self.name, "a": a, "b": b, "c": tuple(c.tolist())}
        members["order"] = max(order, self.order or 0)
        members["needs_jacobian"] = implicit = bool(np.triu(a).any() or c[0])
        if implicit:
            members["stage_order"] = _stage_order(a, c, order)
        if self.b_hat is None:
            return type(self.name, (RungeKutta, FixedStep), members)
        if (b == b_hat).all():
            raise ScenarioError(f"{self.name}: b_hat equals b, so shows no error; give another.")
        members |= {"b_hat": b_hat, "lower_order": min(order, self._order_of("b_hat", a, b_hat, c))}
        return type(self.name, (EmbeddedPair,), members)

    def _order_of(self, name: str, a: Floats, weights: Floats, c: Floats) -> int:
        if order := _order(a, weights, c):
            return order
        raise ScenarioError(
            f"{self.name}: the weights {name} sum to {weights.sum():g}; they must give 1."
        )

    def _arrays(self) -> tuple[Floats, Floats, Floats, Floats]:
        complaint = ScenarioError(
            f"{self.name}: give finite numbers, with one row of a and one entry of b, and of any c "
            "or b_hat, for each stage."
        )
        try:
            b = np.array(self.b, dtype=float)
            a = np.array([[*row, *[0] * (len(b) - len(row))] for row in self.a], dtype=float)
            c = a.sum(axis=1) if self.c is None else np.array(self.c, dtype=float)
            b_hat = b if self.b_hat is None else np.array(self.b_hat, dtype=float)
        except (TypeError, ValueError):
            raise complaint from None
        fits = a.shape == b.shape * 2 and b.shape == c.shape == b_hat.shape
        if not (fits and np.isfinite([*a, b, c, b_hat]).all()):
            raise complaint
        return a, b, c, b_hat


@cache
def radau_iia(stages: int) -> Tableau:
    """The L-stable collocation method of order ``2*stages - 1``."""
    c = (Legendre.basis(stages, [0, 1]) - Legendre.basis(stages - 1, [0, 1])).roots().astype(float)
    powers = np.arange(1, stages + 1)
    a = np.linalg.solve(c ** (powers[:, None] - 1), c ** powers[:, None] / powers[:, None]).T
    return Tableau(a.tolist(), a[-1].tolist(), name="radau-iia")


def _stage_order(a: Floats, c: Floats, order: int) -> int:
    """The degree up to which every stage integrates polynomials exactly, and at most `order`."""
    errors = (np.abs(k * a @ c ** (k - 1) - c**k).max() for k in range(1, order + 1))
    return next((k for k, error in enumerate(errors) if error > CONDITION_TOLERANCE), order)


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
