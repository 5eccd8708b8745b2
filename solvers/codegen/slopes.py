"""Expressions and their nonzero derivatives as machine code, for many bodies or links at once."""

import ctypes
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...core.model import TIME, Expr, Symbol
from ...core.motion import Floats
from .calculus import degree, tangents
from .graph import Graph, Node, Place, Translator
from .llvm import Module, Store
from .native import Library

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_double, *[ctypes.c_void_p] * 6, ctypes.c_int64)


class Slopes:
    """The derivatives of `results` by `variables`. Symbols that are not `fixed` are parameters.

    Arguments have a row for each variable and then each fixed symbol, and a column for each case.

    Attributes
    ----------
    rows, columns
        The result and the variable of each derivative that is not always zero.
    """

    def __init__(
        self, results: Sequence[Expr], variables: Sequence[Symbol], fixed: Iterable[Symbol]
    ) -> None:
        g = Graph()
        nodes = {s.name: g.load(Place("a", i)) for i, s in enumerate([*variables, *fixed])}
        nodes[TIME.name] = g.node("time")
        self._parameters: list[str] = []

        def variable(name: str) -> Node:
            if name not in nodes:
                nodes[name] = g.load(Place("p", len(self._parameters)))
                self._parameters.append(name)
            return nodes[name]

        def by(seed: Node) -> list[Node]:
            return tangents(g, values, lambda leaf: g.one if leaf is seed else g.zero)

        values = list(map(Translator(g, variable), results))
        slopes = {
            (row, column): slope
            for column, symbol in enumerate(variables)
            for row, slope in enumerate(by(nodes[symbol.name]))
            if slope is not g.zero
        }
        self.rows, self.columns = np.array(list(slopes), dtype=np.int64).reshape(-1, 2).T
        self._results = len(values)
        module = Module(directions=0)
        names = [
            module.function([Store(Place("out", i), node) for i, node in enumerate(outputs)])
            for outputs in (values, slopes.values())
        ]
        text = module.take_text()
        self._library = Library(text, lambda: text)
        self._values, self._slopes = (self._library.address(name) for name in names)

    def __call__(self, t: float, arguments: Floats, parameters: Mapping[str, float]) -> Floats:
        """A row for each derivative."""
        return self._each(self._slopes, len(self.rows), t, arguments, parameters)

    def values(self, t: float, arguments: Floats, parameters: Mapping[str, float]) -> Floats:
        """A row for each result."""
        return self._each(self._values, self._results, t, arguments, parameters)

    def _each(
        self, address: int, size: int, t: float, arguments: Floats, parameters: Mapping[str, float]
    ) -> Floats:
        function, cases = _PROTOTYPE(address), np.ascontiguousarray(arguments.T)
        own = np.array([parameters[name] for name in self._parameters], dtype=float)
        table = np.empty((len(cases), size))
        p = own.ctypes.data
        for case, out in zip(_addresses(cases), _addresses(table), strict=True):
            function(t, p, case, None, None, out, None, 0)
        return table.T


def are_linear(exprs: Iterable[Expr], varying: Sequence[str]) -> list[bool]:
    """Whether each expression is of the first degree in the symbols named `varying`."""
    g = Graph()
    translate = Translator(g, lambda name: g.load(Place(name, 0, stride=int(name in varying))))
    return [degree(translate(expr)) == 1 for expr in exprs]


def _addresses(table: Floats) -> list[int]:
    """Where each row begins."""
    first, width = table.ctypes.data, table.itemsize * table.shape[1]
    return [first + row * width for row in range(len(table))]
