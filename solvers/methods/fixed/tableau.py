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

LARGEST_TREE = 14
"""Order conditions are checked tree by tree up to so many nodes."""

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
        highest = _quadrature_order(b, c) if order >= LARGEST_TREE else order
        if self.order is not None and highest < self.order:
            raise ScenarioError(
                f"{self.name}: the coefficients have order {'at most ' * (order < highest)}"
                f"{highest}, not {self.order}; check them for a slip."
            )
        members: dict[str, Any] = {"name": self.name, "a": a, "b": b, "c": tuple(c.tolist())}
        members["order"] = max(order, self.order or 0)
        members["order_may_be_higher"] = members["order"] < highest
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
    return _exact_degrees(a, c, np.zeros_like(c), c, order)


def _quadrature_order(b: Floats, c: Floats) -> int:
    """The largest p of Butcher's condition B(p). The method's order is no higher."""
    return _exact_degrees(b[None], c, np.zeros(1), np.ones(1), 2 * len(b))


def _simplified_order(a: Floats, b: Floats, c: Floats) -> int:
    """The order that the simplifying conditions B, C and D prove (Butcher, 1964)."""
    p = _quadrature_order(b, c)
    eta = _stage_order(a, c, p)
    zeta = _exact_degrees((a.T * b) / b[:, None], c, c, np.ones_like(c), p) if b.all() else 0
    return min(p, eta + zeta + 1, 2 * eta + 2)


def _exact_degrees(rules: Floats, c: Floats, low: Floats, high: Floats, most: int) -> int:
    """For how many degrees each row of weights at the nodes `c` integrates from `low` to `high`.

    The test is on Legendre polynomials: a high power is so nearly one of lower degree that it would
    pass. Their slopes, and so the effect of rounded nodes, grow as the square of the degree.
    """
    for degree in range(most):
        basis = Legendre.basis(degree, [0, 1])
        integral = basis.integ()
        errors = rules @ basis(c) - (integral(high) - integral(low))
        if np.abs(errors).max() > CONDITION_TOLERANCE * (degree + 1) ** 2:
            return degree
    return most


class _Tree(NamedTuple):
    """A rooted tree, as it acts when grafted onto another."""

    nodes: int
    weights: Floats
    density: int


def _order(a: Floats, b: Floats, c: Floats) -> int:
    """The number of nodes up to which every rooted tree meets ``b . weights = 1/density``.

    From `LARGEST_TREE` on, it is a lower bound unless it equals the order of the quadrature.
    """
    branches: list[_Tree] = []
    proven, highest = _simplified_order(a, b, c), _quadrature_order(b, c)
    for nodes in range(1, LARGEST_TREE + 1):
        if proven == highest or nodes > highest:
            return highest
        forests = list(_forests(branches, nodes - 1, _Tree(0, np.ones_like(b), 1)))
        if any(abs(nodes * f.density * (b @ f.weights) - 1) > CONDITION_TOLERANCE for f in forests):
            return nodes - 1
        branches += [_Tree(nodes, a @ f.weights, nodes * f.density) for f in forests]
        if nodes == 1 and not np.allclose(c, a.sum(axis=1)):
            branches.append(_Tree(1, c, 1))  # time is then a second kind of leaf
    return max(proven, LARGEST_TREE)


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
