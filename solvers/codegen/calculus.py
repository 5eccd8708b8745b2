"""Derivatives, rounding-error bounds and Taylor series of graphs, each again a graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from math import pi, sqrt

from .graph import STEPS, Graph, Node, Place, ordered

HIGHEST_DEGREE = 12
"""A polynomial solution of a higher degree is treated like any other series."""

Series = list[Node]


def partials(g: Graph, node: Node) -> tuple[Node, ...]:
    """The derivative of a node with respect to each of its arguments."""
    a, b = node.args[0], node.args[-1]
    one = g.one

    def square(x: Node) -> Node:
        return g.mul(x, x)

    def over_root(x: Node) -> Node:
        return g.div(one, g.node("sqrt", x))

    match node.op:
        case "add":
            return one, one
        case "neg":
            return (g.neg(one),)
        case "mul":
            return b, a
        case "div":
            return g.div(one, b), g.neg(g.div(node, b))
        case "pow":
            return g.mul(b, g.node("pow", a, g.sub(b, one))), g.mul(node, g.node("log", a))
        case "atan2":
            norm = g.add(square(a), square(b))
            return g.div(b, norm), g.neg(g.div(a, norm))
    rules: dict[str, Callable[[], Node]] = {
        "sqrt": lambda: g.div(g.const(0.5), node),
        "fabs": lambda: g.sign(a),
        "exp": lambda: node,
        "log": lambda: g.div(one, a),
        "sin": lambda: g.node("cos", a),
        "cos": lambda: g.neg(g.node("sin", a)),
        "tan": lambda: g.add(one, square(node)),
        "asin": lambda: over_root(g.sub(one, square(a))),
        "acos": lambda: g.neg(over_root(g.sub(one, square(a)))),
        "atan": lambda: g.div(one, g.add(one, square(a))),
        "sinh": lambda: g.node("cosh", a),
        "cosh": lambda: g.node("sinh", a),
        "tanh": lambda: g.sub(one, square(node)),
        "asinh": lambda: over_root(g.add(square(a), one)),
        "acosh": lambda: over_root(g.sub(square(a), one)),
        "atanh": lambda: g.div(one, g.sub(one, square(a))),
        "erf": lambda: g.mul(g.const(2 / sqrt(pi)), g.node("exp", g.neg(square(a)))),
        "erfc": lambda: g.mul(g.const(-2 / sqrt(pi)), g.node("exp", g.neg(square(a)))),
        "expm1": lambda: g.node("exp", a),
        "log1p": lambda: g.div(one, g.add(one, a)),
    }
    return (rules[node.op](),)


def _propagate(
    g: Graph,
    roots: Sequence[Node],
    leaf: Callable[[Node], Node],
    combine: Callable[[Node, list[Node]], Node],
) -> list[Node]:
    """Carry small changes of the leaves to the roots, by the chain rule."""
    change: dict[Node, Node] = {}
    for node in ordered(roots):
        changes = [change[arg] for arg in node.args]
        if node.op == "const" or node.op in STEPS:
            change[node] = g.zero
        elif not node.args:
            change[node] = leaf(node)
        elif node.op == "select":
            change[node] = g.select(node.args[0], *changes[1:])
        elif changes.count(g.zero) == len(changes):
            change[node] = combine(node, [])
        else:
            terms = [g.mul(*pair) for pair in zip(partials(g, node), changes, strict=True)]
            if node.op in ("sqrt", "pow"):  # steep at zero: no change times infinity is no change
                still = g.mul(g.negation(node.args[0]), g.negation(changes[0]))
                terms[0] = g.select(still, g.zero, terms[0])
            if node.op == "pow":  # the logarithm of the base need not exist
                for factor in (node, changes[1]):
                    terms[1] = g.select(g.negation(factor), g.zero, terms[1])
            change[node] = combine(node, terms)
    return [change[root] for root in roots]


def tangents(g: Graph, roots: Sequence[Node], leaf: Callable[[Node], Node]) -> list[Node]:
    """Directional derivatives, given that of each variable."""
    return _propagate(g, roots, leaf, lambda _, terms: g.sum(terms))


def magnitude(g: Graph, root: Node, leaf: Callable[[Node], Node]) -> Node:
    """The size which, times the machine epsilon, bounds the rounding error in `root`."""

    def combine(node: Node, terms: list[Node]) -> Node:
        rounded = [] if node.op == "neg" else [node]
        return g.sum(g.node("fabs", term) for term in [*terms, *rounded] if not term.equals(0))

    return _propagate(g, [root], leaf, combine)[0]


def degree(root: Node) -> int | None:
    """The degree as a polynomial in the moving variables; None if it is no polynomial."""
    found: dict[Node, int] = {}
    for node in ordered([root]):
        parts = [found[arg] for arg in node.args]
        if not node.moving or not node.args:
            found[node] = int(node.moving)
        elif node.op == "mul":
            found[node] = sum(parts)
        elif node.op in ("add", "neg", "select") or (node.op == "div" and not parts[1]):
            found[node] = max(parts)
        else:
            return None
    return found[root]


def polynomials(
    g: Graph, roots: Sequence[Node], leaf: Callable[[Node], Series]
) -> list[Series] | None:
    """Each root as a polynomial in time, given the variables as such; None if one is not."""
    found: dict[Node, Series] = {}
    for node in ordered(roots):
        parts = [found[arg] for arg in node.args]
        if node.moving and not node.args:
            series = leaf(node)
        elif not node.moving or all(len(part) == 1 for part in parts):
            series = [node]
        elif node.op == "add":
            series = [g.add(*pair) for pair in zip_longest(*parts, fillvalue=g.zero)]
        elif node.op == "neg":
            series = [g.neg(term) for term in parts[0]]
        elif node.op == "mul":
            series = _product(g, *parts)
        elif node.op == "div" and len(parts[1]) == 1:
            inverse = g.div(g.one, node.args[1])
            series = [node, *(g.mul(term, inverse) for term in parts[0][1:])]
        elif node.op == "select":
            pairs = zip_longest(*parts[1:], fillvalue=g.zero)
            series = [g.select(node.args[0], *pair) for pair in pairs]
        else:
            return None
        if len(series) > HIGHEST_DEGREE + 1:
            return None
        found[node] = series
    return [found[root] for root in roots]


def _product(g: Graph, a: Series, b: Series) -> Series:
    return [
        g.sum(g.mul(a[j], b[k - j]) for j in range(len(a)) if 0 <= k - j < len(b))
        for k in range(len(a) + len(b) - 1)
    ]


def polynomial_solution(g: Graph, flow: Mapping[Node, Node]) -> list[Series] | None:
    """The exact solution of ``state' = flow[state]`` if its Taylor series ends.

    Picard's iteration gains an order each round, and stands still once the series has ended.
    """
    solution = {state: [state] for state in flow}
    for _ in range(HIGHEST_DEGREE + 2):
        rates = polynomials(g, list(flow.values()), lambda x: solution.get(x, [x, g.one]))  # noqa: B023
        if rates is None:
            return None
        better = {state: _integral(g, state, rate) for state, rate in zip(flow, rates, strict=True)}
        if better == solution:
            return list(solution.values())
        solution = better
    return None


def _integral(g: Graph, start: Node, rate: Series) -> Series:
    series = [start, *(g.div(term, g.const(k + 1)) for k, term in enumerate(rate))]
    while series[-1].equals(0):
        series.pop()
    return series


@dataclass
class Recurrence:
    """The k-th Taylor coefficient of some nodes, for any k > 0, from those of lower order.

    Coefficient k of a node is linear in coefficient k of its arguments, plus a convolution of
    lower ones (Jorba and Zou, 2005). All convolutions therefore share one loop. Lower orders live
    in the work array: a row for each order, in which each node in `columns` has its place.
    """

    graph: Graph
    directions: int
    width: int = 0
    columns: dict[Node, Place] = field(default_factory=dict)
    kept: dict[Node, Node] = field(default_factory=dict)
    """The nodes that convolutions read, with their k-th coefficient."""

    _terms: dict[Node, Node] = field(default_factory=dict)
    _wanted: list[Node] = field(default_factory=list)

    def terms(self, roots: Sequence[Node]) -> list[Node]:
        self._cover(roots)
        while self._wanted:
            node = self._wanted.pop()
            self._cover([node])
            self.kept[node] = self._terms[node]
        return [self._terms[root] for root in roots]

    def _cover(self, roots: Sequence[Node]) -> None:
        for node in ordered(roots, known=self._terms):
            self._terms[node] = self._term(node) if node.moving else self.graph.zero

    def _column(self, node: Node) -> Place:
        if node not in self.columns:
            self.columns[node] = Place("work", self.width, step=int(node.directed))
            self.width += self.directions if node.directed else 1
        return self.columns[node]

    def _value(self, node: Node) -> Node:
        return node if node.op == "const" else self.graph.load(self._column(node))

    def _history(self, op: str, a: Node, b: Node) -> Node:
        """Over 0 < j < k, the sum of a[j] b[k-j] (``plain``), or of j/k times it (``ramp``)."""
        if not (a.moving and b.moving):
            return self.graph.zero
        self._wanted += [node for node in (a, b) if node not in self.kept]
        columns = self._column(a), self._column(b)
        return self.graph.node(op, data=columns, directed=a.directed or b.directed)

    def _scaled(self, factor: Node, term: Node) -> Node:
        return term if term.equals(0) else self.graph.mul(self._value(factor), term)

    def _term(self, node: Node) -> Node:
        g = self.graph
        if not node.args:
            return g.node(f"{node.op}_term", data=node.data, directed=node.directed)
        terms = [self._terms[arg] for arg in node.args]
        a, b = node.args[0], node.args[-1]
        match node.op:
            case "select":
                return g.select(self._value(a), *terms[1:])
            case "mul":
                ends = g.add(self._scaled(b, terms[0]), self._scaled(a, terms[1]))
                return g.add(self._history("plain", a, b), ends)
            case "div":
                known = g.add(self._history("plain", b, node), self._scaled(node, terms[1]))
                return self._scaled(g.div(g.one, b), g.sub(terms[0], known))
            case "sqrt":
                top = g.sub(terms[0], self._history("plain", node, node))
                return self._quotient(top, g.add(node, node), terms[0])
            case "pow":
                ramp = self._scaled(g.add(b, g.one), self._history("ramp", a, node))
                top = g.add(self._scaled(g.mul(b, node), terms[0]), ramp)
                return self._quotient(g.sub(top, self._history("plain", a, node)), a, terms[0])
        return g.sum(
            g.add(self._history("ramp", arg, slope), self._scaled(slope, term))
            for arg, slope, term in zip(node.args, partials(g, node), terms, strict=True)
        )

    def _quotient(self, top: Node, bottom: Node, base_term: Node) -> Node:
        """A power of zero is zero while its base stays there; after that it has no series."""
        g = self.graph
        not_zero = g.select(g.negation(bottom), g.one, bottom)
        divisor = g.select(g.negation(base_term), self._value(not_zero), self._value(bottom))
        return g.div(top, divisor)
