"""Expressions as graphs of elementary operations, in which equal parts are one node."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from math import factorial
from typing import Any

import sympy

from ...core.curve import Cell, Curve, Segment, Wrapped
from ...core.errors import ScenarioError
from ...core.model import Expr

FUNCTIONS = frozenset(
    "exp log sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf floor".split()  # noqa: SIM905
) | {"erfc", "expm1", "log1p"}
RECIPROCALS = {"sec": "cos", "csc": "sin", "cot": "tan"}
RECIPROCALS |= {f"{name}h": f"{other}h" for name, other in RECIPROCALS.items()}
STEPS = frozenset({"lt", "le", "eq", "floor", "segment", "cell"})
"""Operations that are constant between jumps. Truth is 1.0 and falsehood 0.0."""

LARGEST_UNROLLED_POWER = 64


@dataclass(frozen=True)
class Place:
    """A number in one of a function's arrays.

    `stride` separates its Taylor coefficients. A derivative has a `step`, which separates its
    copies for the several directions.
    """

    array: str
    index: int
    stride: int = 0
    step: int = 0


@dataclass(eq=False, slots=True)
class Node:
    """One operation, which is never altered. It is `moving` if it can change between events.

    It is `directed` if it has a value of its own for each direction of differentiation.
    """

    op: str
    args: tuple["Node", ...]
    data: Any
    moving: bool
    directed: bool

    def equals(self, value: float) -> bool:
        return self.op == "const" and self.data == value


class Graph:
    """Makes nodes, each once, and folds away zeros and ones."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self.zero, self.one = self.const(0), self.const(1)

    def node(
        self, op: str, *args: Node, data: Any = None, moving: bool = False, directed: bool = False
    ) -> Node:
        key = (op, args, data)
        if (node := self._nodes.get(key)) is None:
            for arg in args:
                moving = moving or (arg.moving and op not in STEPS)
                directed = directed or arg.directed
            node = self._nodes[key] = Node(op, args, data, moving, directed)
        return node

    def const(self, value: float) -> Node:
        return self.node("const", data=float(value))

    def load(self, place: Place) -> Node:
        return self.node("load", data=place, moving=place.stride > 0, directed=place.step > 0)

    def add(self, a: Node, b: Node) -> Node:
        if a.equals(0) or b.equals(0):
            return b if a.equals(0) else a
        return self.node("add", a, b)

    def sum(self, terms: Iterable[Node]) -> Node:
        return reduce(self.add, terms, self.zero)

    def neg(self, a: Node) -> Node:
        if a.op == "const":
            return self.const(0.0 - a.data)
        return a.args[0] if a.op == "neg" else self.node("neg", a)

    def sub(self, a: Node, b: Node) -> Node:
        return self.add(a, self.neg(b))

    def mul(self, a: Node, b: Node) -> Node:
        for factor, rest in ((a, b), (b, a)):
            if factor.op == "const" and factor.data in (0, 1, -1):
                return self.zero if not factor.data else rest if factor.data > 0 else self.neg(rest)
        return self._nodes.get(("mul", (b, a), None)) or self.node("mul", a, b)

    def div(self, a: Node, b: Node) -> Node:
        return a if a.equals(0) or b.equals(1) else self.node("div", a, b)

    def fraction(self, a: Node, b: Node) -> Node:
        """Like `div`, but plain zero where an exponential in `b` is about to overflow.

        The derivatives and the series of a logistic function would be infinity times zero there.
        """
        quotient = self.div(a, b)
        if not any(node.op in ("exp", "cosh", "sinh") for node in ordered([b])):
            return quotient
        size, least = self.node("fabs", b), self.mul(self.const(1e100), self.node("fabs", a))
        vast = self.mul(self.node("lt", self.const(1e100), size), self.node("lt", least, size))
        return self.select(vast, self.zero, quotient)

    def power(self, base: Node, exponent: Node) -> Node:
        if exponent.moving:
            return self.node("exp", self.mul(exponent, self.node("log", base)))
        n = exponent.data if exponent.op == "const" else None
        if n is None or abs(n) > LARGEST_UNROLLED_POWER or (2 * n) % 1:
            return self.node("pow", base, exponent)
        if n < 0:
            return self.fraction(self.one, self.power(base, self.const(-n)))
        if n % 1:
            return self.node("sqrt", base) if n == 0.5 else self.node("pow", base, exponent)
        if n <= 1:
            return base if n else self.one
        half = self.power(base, self.const(n // 2))
        return self.mul(self.mul(half, half), base if n % 2 else self.one)

    def select(self, condition: Node, yes: Node, no: Node) -> Node:
        if condition.op == "const" or yes is no:
            return no if condition.equals(0) else yes
        return self.node("select", condition, yes, no)

    def sinc(self, a: Node) -> Node:
        """sin(a)/a. Near 0 the series of that quotient cancels, so there it is a polynomial.

        Its terms, up to a^32, are exact to rounding for twice as far as it is chosen.
        """
        square, series = self.mul(a, a), self.zero
        for k in reversed(range(17)):
            series = self.add(
                self.const((-1) ** k / factorial(2 * k + 1)), self.mul(square, series)
            )
        is_near = self.node("lt", square, self.const(4))
        return self.select(is_near, series, self.div(self.node("sin", a), a))

    def negation(self, condition: Node) -> Node:
        return self.node("eq", condition, self.zero)

    def sign(self, a: Node) -> Node:
        return self.sub(self.node("lt", self.zero, a), self.node("lt", a, self.zero))


def ordered(roots: Iterable[Node], known: Container[Node] = ()) -> Iterator[Node]:
    """The roots and all they depend on, each once and after its arguments.

    It does not go into `known` nodes.
    """
    seen: set[Node] = set()
    path: list[Node] = []
    waiting = [iter(list(roots))]
    while waiting:
        for node in waiting[-1]:
            if node not in seen and node not in known:
                seen.add(node)
                path.append(node)
                waiting.append(iter(node.args))
                break
        else:
            waiting.pop()
            if path:
                yield path.pop()


class Translator:
    """Turns SymPy expressions into nodes; `variable` gives the node of a symbol's name."""

    def __init__(self, graph: Graph, variable: Callable[[str], Node]) -> None:
        self._graph = graph
        self._variable = variable
        self._done: dict[Expr, Node] = {}

    def __call__(self, expr: Expr) -> Node:
        if not isinstance(expr, sympy.Basic):
            return self._graph.const(expr)
        if expr not in self._done:
            self._done[expr] = self._translate(expr)
        return self._done[expr]

    def _translate(self, expr: Expr) -> Node:
        graph = self._graph
        if expr.is_Symbol:
            return self._variable(expr.name)
        if expr.is_Number or expr.is_NumberSymbol:
            return graph.const(expr)
        if expr is sympy.true or expr is sympy.false:
            return graph.const(bool(expr))
        if expr.is_Add:
            return graph.sum(_constants_first(map(self, expr.args)))
        if expr.is_Mul:
            return self._product(expr)
        if expr.is_Pow:
            return graph.power(self(expr.base), self(expr.exp))
        if expr.is_Piecewise:
            result = graph.const(float("nan"))
            for value, condition in reversed(expr.args):
                result = graph.select(self(condition), self(value), result)
            return result
        if expr.is_Relational or expr.is_Boolean:
            return self._condition(expr)
        return self._function(expr)

    def _product(self, expr: Expr) -> Node:
        graph = self._graph
        above, below = [], []
        for factor in expr.args:
            if factor.is_Pow and factor.exp.is_Number and factor.exp < 0:
                below.append(graph.power(self(factor.base), self(-factor.exp)))
            else:
                above.append(self(factor))
        top, bottom = (reduce(graph.mul, _constants_first(f), graph.one) for f in (above, below))
        return graph.fraction(top, bottom)

    def _condition(self, expr: Expr) -> Node:
        graph, args = self._graph, [self(arg) for arg in expr.args]
        match getattr(expr, "rel_op", type(expr).__name__):
            case "<" | ">" as op:
                return graph.node("lt", *(args if op == "<" else args[::-1]))
            case "<=" | ">=" as op:
                return graph.node("le", *(args if op == "<=" else args[::-1]))
            case "==":
                return graph.node("eq", *args)
            case "!=":
                return graph.negation(graph.node("eq", *args))
            case "Not":
                return graph.negation(args[0])
            case "And":
                return reduce(graph.mul, args)
            case "Or":
                return graph.node("lt", graph.zero, graph.sum(args))
            case "ITE":
                return graph.select(*args)
        raise _unsupported(expr)

    def _function(self, expr: Expr) -> Node:
        graph, name = self._graph, type(expr).__name__
        if not (expr.is_Function or name in ("Min", "Max")):
            raise _unsupported(expr)
        if isinstance(expr, Curve):
            samples, _, x = expr.args
            return self(expr.within(Segment(samples, x), x))
        if isinstance(expr, Wrapped):
            return self(expr.written_out())
        if isinstance(expr, Segment | Cell):
            return graph.node(name.lower(), self(expr.args[-1]), data=expr.args[:-1])
        args = [self(arg) for arg in expr.args]
        if name in FUNCTIONS:
            return graph.node(name, *args)
        if name in RECIPROCALS:
            return graph.fraction(graph.one, graph.node(RECIPROCALS[name], *args))
        match name:
            case "Select":
                return graph.select(graph.node("lt", graph.zero, args[0]), *args[1:])
            case "sinc":
                return graph.sinc(*args)
            case "frac":
                return graph.sub(args[0], graph.node("floor", *args))
            case "Abs":
                return graph.node("fabs", *args)
            case "sign":
                return graph.sign(*args)
            case "Min":
                return reduce(lambda a, b: graph.select(graph.node("lt", b, a), b, a), args)
            case "Max":
                return reduce(lambda a, b: graph.select(graph.node("lt", a, b), b, a), args)
            case "Heaviside":
                step = graph.node("lt", graph.zero, args[0])
                return graph.select(graph.negation(args[0]), args[1], step)
            case "ceiling":
                return graph.neg(graph.node("floor", graph.neg(*args)))
            case "Mod":
                return graph.sub(args[0], graph.mul(args[1], graph.node("floor", graph.div(*args))))
        raise _unsupported(expr)


def _constants_first(nodes: Iterable[Node]) -> list[Node]:
    """Constants that are combined first cost nothing in a Taylor recurrence."""
    return sorted(nodes, key=lambda node: node.moving)


def _unsupported(expr: Expr) -> ScenarioError:
    return ScenarioError(
        f"{str(expr)[:60]} cannot be computed; write it with real numbers and elementary functions."
    )
