"""Where a model's variables live in memory, and the functions generated over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.model import PRESSED, TIME, Assignments, Expr, Kind, Symbol
from ..kernel.constants import RANGES, SCALES, STARTS
from . import calculus
from .graph import Graph, Node, Place, Translator, ordered
from .llvm import Module, Store

Variables = Mapping[str, Sequence[Place]]
"""For each name, the place of the value, and then of its derivatives if there are any."""

LONGEST_BOUNDED = 400
"""The most operations in a flow whose rounding error is bounded by a function of its own."""

QUADRATIC = 2
"""Guards have an unrolled version for bodies whose series ends at this degree."""


@dataclass(frozen=True)
class Row:
    """One order of a body's series: its states, then its inputs, then its memory.

    Each of the three parts holds `blocks` copies: the values, then their derivatives.
    """

    kind: Kind
    blocks: int

    @cached_property
    def _parts(self) -> tuple[tuple[Symbol, ...], ...]:
        return self.kind.states, self.kind.inputs, (*self.kind.memory, PRESSED)

    @cached_property
    def width(self) -> int:
        return self.blocks * sum(map(len, self._parts))

    @cached_property
    def columns(self) -> dict[str, range]:
        """For each variable, its column in each block."""
        columns: dict[str, range] = {}
        start = 0
        for part in self._parts:
            end = start + self.blocks * len(part)
            columns |= {s.name: range(start + i, end, len(part)) for i, s in enumerate(part)}
            start = end
        return columns

    def variables(self, array: str, prefix: str = "") -> dict[str, list[Place]]:
        moving = {symbol.name for symbol in (*self.kind.states, *self.kind.inputs)}
        return {
            prefix + name: _places(array, columns, self.width if name in moving else 0)
            for name, columns in self.columns.items()
        }


def table(array: str, names: Sequence[str], blocks: int, moving: bool = False) -> Variables:
    """Variables that stand side by side, block after block."""
    width = len(names) * blocks
    return {
        name: _places(array, range(first, width, len(names)), width if moving else 0)
        for first, name in enumerate(names)
    }


def _places(array: str, columns: range, stride: int) -> list[Place]:
    derivatives = [Place(array, column, stride, columns.step) for column in columns[1:2]]
    return [Place(array, columns[0], stride), *derivatives]


@dataclass(frozen=True)
class Code:
    """The names of the functions that give one expression's Taylor series. See `Formula`."""

    values: str
    term: str
    work: int
    polynomial: str | None = None
    polynomial_degree: int = -1
    degree: int = -1
    loaded: bool = False
    stateless: bool = False


class Scope:
    """Generates functions of a fixed set of variables.

    Time is the variable ``t``. Its place holds only its derivatives, which are not zero while
    an event that moves with the parameters is applied.
    """

    def __init__(self, module: Module, variables: Variables, inputs: Iterable[str] = ()) -> None:
        self._module = module
        self._variables = variables
        self._inputs = frozenset(inputs)
        self.parameters = {n for n, at in variables.items() if at[0].array == "p"} - {TIME.name}
        self._parts = range(len(variables[TIME.name]))
        self.graph = g = Graph()
        self._nodes = {name: [g.load(p) for p in places] for name, places in variables.items()}
        self._nodes[TIME.name][0] = g.node("time", moving=True)
        self._copies = {nodes[0]: nodes for nodes in self._nodes.values()}
        self._names = {nodes[0]: name for name, nodes in self._nodes.items()}
        self.node = Translator(g, self.named)
        self._unloaded = Translator(g, lambda n: g.zero if n in self._inputs else self.named(n))

    def numbers(self, *exprs: Expr) -> str:
        """A function that writes the values to ``out``."""
        return self.values([self.node(expr) for expr in exprs])

    def condition(self, test: Expr) -> str | None:
        """Like `numbers`; None for one that always holds."""
        return None if test is True or test is sympy.true else self.numbers(test)

    def values(self, nodes: Sequence[Node]) -> str:
        return self._module.function(_to_out(nodes))

    def choice(self, choices: Sequence[tuple[Expr, int]]) -> str:
        """A function that writes the first number whose condition holds, or else the last."""
        g = self.graph
        chosen = g.const(choices[-1][1])
        for condition, number in reversed(choices[:-1]):
            chosen = g.select(self.node(condition), g.const(number), chosen)
        return self._module.function(_to_out([chosen]))

    def variation(self, expr: Expr) -> str:
        """A function that writes the value, and then its derivatives, to ``out``."""
        return self.variations([self.node(expr)])

    def variations(self, nodes: Sequence[Node]) -> str:
        return self._module.function(self._results(nodes))

    def noise(self, expr: Expr) -> str:
        """A function for the `magnitude` of an expression."""
        return self.values([self.magnitude(self.node(expr))])

    def noises(self, exprs: Sequence[Expr]) -> str | None:
        """The same for each of some rates, unless they are polynomials or long."""
        nodes = [self.node(expr) for expr in exprs]
        plain = all(calculus.degree(node) is not None for node in nodes)
        if plain or sum(1 for _ in ordered(nodes)) > LONGEST_BOUNDED:
            return None
        return self.values([self.magnitude(node) for node in nodes])

    def magnitude(self, root: Node) -> Node:
        """The scale of the rounding error in `root`, given the recent size of each state."""
        g = self.graph
        inputs = {self._nodes[name][0] for name in self._inputs}

        def leaf(node: Node) -> Node:
            if node.op == "load" and node.moving and node not in inputs:
                return g.add(g.node("fabs", node), g.load(_row(node.data, SCALES)))
            return g.node("fabs", node)

        return calculus.magnitude(g, root, leaf)

    def change(self, name: str) -> Node:
        """The most that a state has differed from its initial value."""
        g, state = self.graph, self.named(name)
        start, before = (g.load(_row(state.data, row)) for row in (STARTS, RANGES))
        now = g.node("fabs", g.sub(state, start))
        return g.select(g.node("lt", now, before), before, now)

    def assignments(self, values: Assignments) -> str | None:
        """A function that sets variables; None if there are none."""
        return self._module.function(self._stores(values, adds=False)) if values else None

    def increments(self, values: Mapping[Symbol, Node]) -> str:
        """A function that adds to variables."""
        return self._module.function(self._stores(values, adds=True))

    def loads(self, values: Assignments) -> Code:
        """The series of what is added to inputs."""
        return Code(*self._series(self._stores(values, adds=True)))

    def series(self, expr: Expr) -> Code:
        """The series of an expression and its derivatives."""
        return self.series_of([self.node(expr)])

    def series_of(self, nodes: Sequence[Node]) -> Code:
        return Code(*self._series(self._results(nodes)))

    def guard(self, expr: Expr) -> Code:
        """The series of an expression that is searched for roots."""
        g, node = self.graph, self.node(expr)

        def leaf(variable: Node) -> list[Node]:
            if variable.op == "time":
                return [variable, g.one]
            return [g.load(_row(variable.data, k)) if k else variable for k in range(QUADRATIC + 1)]

        unrolled = calculus.polynomials(g, [self._unloaded(expr)], leaf)
        degree = calculus.degree(node)
        return Code(
            *self._series(_to_out([node])),
            polynomial=self._module.function(_to_out(unrolled[0])) if unrolled else None,
            polynomial_degree=len(unrolled[0]) - 1 if unrolled else -1,
            degree=-1 if degree is None else degree,
            loaded=node is not self._unloaded(expr),
            stateless=not any(n.op == "load" and n.moving for n in ordered([self._unloaded(expr)])),
        )

    def flow(self, states: Sequence[Symbol], flow: Assignments, solvable: bool) -> Code:
        """The next row of the states' series; or all, if they are polynomials without loads.

        A flow that gives forces in place of rates is not `solvable`.
        """
        by_name = {symbol.name: rate for symbol, rate in flow.items()}
        for name in by_name.keys() - {state.name for state in states}:
            raise ScenarioError(f"a flow gives the rate of {name}, which is not a state.")
        rates = [by_name.get(state.name, 0) for state in states]
        g = self.graph
        starts = [self._nodes[s.name][part] for part in self._parts for s in states]
        nodes = self._with_tangents([self.node(rate) for rate in rates])
        above = (replace(s.data, index=s.data.index + s.data.stride) for s in starts)
        general = self._series(list(map(Store, above, nodes)), g.node("integration"))
        if not solvable:
            return Code(*general)
        free = self._with_tangents([self._unloaded(rate) for rate in rates])
        solution = calculus.polynomial_solution(g, dict(zip(starts, free, strict=True)))
        if solution is None:
            return Code(*general)
        degree = max(map(len, solution), default=1) - 1
        stores = [
            Store(_row(series[0].data, k), series[k] if k < len(series) else g.zero)
            for k in range(1, degree + 1)
            for series in solution
        ]
        return Code(*general, polynomial=self._module.function(stores), polynomial_degree=degree)

    def names_in(self, *exprs: Expr) -> set[str]:
        """The variables on which any of the expressions depends."""
        return self.names_among([self.node(expr) for expr in exprs])

    def names_among(self, nodes: Sequence[Node]) -> set[str]:
        return {self._names[node] for node in ordered(nodes) if node in self._names}

    def slopes(self, nodes: Sequence[Node], seeds: Mapping[str, Node]) -> list[Node]:
        """The change of each node, if the named variables change by `seeds`."""
        g = self.graph
        return calculus.tangents(g, nodes, lambda leaf: seeds.get(self._names[leaf], g.zero))

    def named(self, name: str) -> Node:
        if name not in self._nodes:
            hint = suggestion(name, (known for known in self._nodes if "." not in known))
            raise ScenarioError(f"{name} is neither a state nor a parameter. {hint}")
        return self._nodes[name][0]

    def _with_tangents(self, roots: list[Node]) -> list[Node]:
        if not self._module.directions:
            return roots
        return roots + calculus.tangents(self.graph, roots, self._derivative)

    def _derivative(self, variable: Node) -> Node:
        return (*self._copies[variable], self.graph.zero)[1]

    def _results(self, values: Sequence[Node]) -> list[Store]:
        """Write the values to ``out``, and then their derivatives in each direction."""
        nodes, count = self._with_tangents(list(values)), len(values)
        places = [Place("out", i, step=count if i >= count else 0) for i in range(len(nodes))]
        return [Store(place, node) for place, node in zip(places, nodes, strict=True)]

    def _stores(self, values: Assignments, adds: bool) -> list[Store]:
        for symbol in values:
            self.named(symbol.name)
            if self._variables[symbol.name][0].array == "p":
                raise ScenarioError(f"{symbol.name} is not a state, so nothing can assign to it.")
        nodes = self._with_tangents(
            [v if isinstance(v, Node) else self.node(v) for v in values.values()]
        )
        places = [self._variables[s.name][part] for part in self._parts for s in values]
        return [Store(place, node, adds) for place, node in zip(places, nodes, strict=True)]

    def _series(self, stores: list[Store], factor: Node | None = None) -> tuple[str, str, int]:
        """The functions for order 0 and for later ones, which are multiplied by `factor`."""
        recurrence = calculus.Recurrence(self.graph, self._module.directions)
        terms = recurrence.terms([store.value for store in stores])
        terms = [self.graph.mul(term, factor or self.graph.one) for term in terms]
        columns, width = recurrence.columns, recurrence.width
        first = [Store(place, node) for node, place in columns.items()]
        later = [Store(replace(columns[n], stride=width), t) for n, t in recurrence.kept.items()]
        later += [Store(s.place, term, s.adds) for s, term in zip(stores, terms, strict=True)]
        return self._module.function(first + stores), self._module.function(later, width), width


def _to_out(nodes: Sequence[Node]) -> list[Store]:
    return [Store(Place("out", i), node) for i, node in enumerate(nodes)]


def _row(place: Place, order: int) -> Place:
    return replace(place, index=place.index + order * place.stride, stride=0)
