"""Expressions and their nonzero derivatives as machine code, for many bodies or links at once."""

import ctypes
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.model import TIME, Expr, Symbol
from ...core.motion import Floats, Ints
from .calculus import degree, tangents
from .graph import Graph, Node, Place, Translator
from .llvm import Module, Store
from .native import Library

Starts: TypeAlias = NDArray[np.int32]
"""A row for each case: where each block of a law begins in a vector. Arguments come first."""

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_double, *[ctypes.c_void_p] * 4, ctypes.c_int64)

_LOOP = """
define void @each(double %t, ptr %p, ptr %values, ptr %starts, ptr %out, i64 %count) nounwind {{
entry:
  %arguments = alloca [{arguments} x double]
  %results = alloca [{results} x double]
  br label %loop
loop:
  %case = phi i64 [0, %entry], [%next, %loop]
  %row = getelementptr [{results} x double], ptr %out, i64 %case
  {before}
  call void @{function}(double %t, ptr %p, ptr %arguments, ptr null, ptr null, ptr {target},
                        ptr null, i64 0) alwaysinline
  {after}
  %next = add i64 %case, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""


class Law:
    """Results as functions of variables, fixed symbols and, for all other symbols, parameters.

    Each of the three comes in blocks, such as one body's states, whose values lie side by side.
    """

    def __init__(
        self,
        results: Sequence[Sequence[Expr]],
        variables: Sequence[Sequence[Symbol]],
        fixed: Sequence[Sequence[Symbol]],
    ) -> None:
        self._sizes = [len(block) for block in (*variables, *fixed, *results)]
        self._first_result = len(variables) + len(fixed)
        self._graph = g = Graph()
        nodes = {s.name: g.load(Place("a", i)) for i, s in enumerate(chain(*variables, *fixed))}
        self._variables = [nodes[symbol.name] for symbol in chain(*variables)]
        nodes[TIME.name] = g.node("time")
        self._parameters: list[str] = []
        self._libraries: list[Library] = []

        def variable(name: str) -> Node:
            if name not in nodes:
                nodes[name] = g.load(Place("p", len(self._parameters)))
                self._parameters.append(name)
            return nodes[name]

        self._results = list(map(Translator(g, variable), chain(*results)))

    def parameters(self, known: Mapping[str, float]) -> Floats:
        """The values that this law reads, as its other methods take them."""
        return np.array([known[name] for name in self._parameters], dtype=float)

    def add(self, t: float, parameters: Floats, values: Floats, starts: Starts, to: Floats) -> None:
        """Add each case's results to their places in `to`."""
        self._adding(t, parameters, values, starts, to)

    def slopes(self, t: float, parameters: Floats, values: Floats, starts: Starts) -> Floats:
        """A row for each case, of the derivatives that are not always zero."""
        table = np.empty((len(starts), len(self._slopes)))
        self._tabulating(t, parameters, values, starts, table)
        return table

    def pattern(self, starts: Starts) -> tuple[Ints, Ints]:
        """The places of the result and of the variable of each of the `slopes`."""
        offsets = np.concatenate([np.arange(size) for size in self._sizes])
        places = np.repeat(starts, self._sizes, axis=1) + offsets
        results, variables = np.array(list(self._slopes), dtype=np.int64).reshape(-1, 2).T
        return places[:, len(offsets) - len(self._results) + results], places[:, variables]

    @cached_property
    def _slopes(self) -> dict[tuple[int, int], Node]:
        g = self._graph

        def by(seed: Node) -> list[Node]:
            return tangents(g, self._results, lambda leaf: g.one if leaf is seed else g.zero)

        return {
            (row, column): slope
            for column, seed in enumerate(self._variables)
            for row, slope in enumerate(by(seed))
            if slope is not g.zero
        }

    @cached_property
    def _adding(self) -> Callable[..., None]:
        blocks = range(self._first_result, len(self._sizes))
        return self._compiled(self._results, "%results", self._moves(blocks, "%out", "%results"))

    @cached_property
    def _tabulating(self) -> Callable[..., None]:
        return self._compiled(list(self._slopes.values()), "%row", "")

    def _compiled(self, outputs: Sequence[Node], target: str, after: str) -> Callable[..., None]:
        module = Module(directions=0)
        function = module.function([Store(Place("out", i), node) for i, node in enumerate(outputs)])
        text = module.text() + _LOOP.format(
            arguments=sum(self._sizes[: self._first_result]),
            results=len(outputs),
            before=self._moves(range(self._first_result), "%values", "%arguments"),
            function=function,
            target=target,
            after=after,
        )
        self._libraries.append(library := Library(text, lambda: text))
        each = _PROTOTYPE(library.address("each"))

        def call(t: float, p: Floats, values: Floats, starts: Starts, out: Floats) -> None:
            each(t, *(array.ctypes.data for array in (p, values, starts, out)), len(starts))

        return call

    def _moves(self, blocks: range, vector: str, own: str) -> str:
        """Code that gathers one case's arguments from a vector, or adds its results to one."""
        lines, place = [], 0
        for block in blocks:
            b = f"%b{block}"
            lines += [
                f"{b}.at = getelementptr [{len(self._sizes)} x i32], ptr %starts, i64 %case, "
                f"i64 {block}",
                f"{b}.start = load i32, ptr {b}.at",
                f"{b} = getelementptr double, ptr {vector}, i32 {b}.start",
            ]
            for offset in range(self._sizes[block]):
                v = f"{b}.{offset}"
                lines += [
                    f"{v}.shared = getelementptr double, ptr {b}, i64 {offset}",
                    f"{v}.own = getelementptr double, ptr {own}, i64 {place + offset}",
                    f"{v} = load double, ptr {v}.shared",
                ]
                if block < self._first_result:
                    lines.append(f"store double {v}, ptr {v}.own")
                else:
                    lines += [
                        f"{v}.result = load double, ptr {v}.own",
                        f"{v}.sum = fadd double {v}, {v}.result",
                        f"store double {v}.sum, ptr {v}.shared",
                    ]
            place += self._sizes[block]
        return "\n".join(lines)


def are_linear(exprs: Iterable[Expr], varying: Sequence[str]) -> list[bool]:
    """Whether each expression is of the first degree in the symbols named `varying`."""
    g = Graph()
    translate = Translator(g, lambda name: g.load(Place(name, 0, stride=int(name in varying))))
    return [degree(translate(expr)) == 1 for expr in exprs]
