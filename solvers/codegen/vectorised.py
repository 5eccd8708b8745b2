"""Graphs evaluated with NumPy, for many runs at once."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .graph import Node, ordered

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "div": np.divide,
    "neg": operator.neg,
    "lt": lambda a, b: (a < b) * 1.0,
    "le": lambda a, b: (a <= b) * 1.0,
    "eq": lambda a, b: (a == b) * 1.0,
    "select": np.where,
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
}


class Vectorised:
    """Some nodes, as a function of the arrays that their ``load`` nodes name."""

    def __init__(self, roots: Sequence[Node]) -> None:
        places = {node: place for place, node in enumerate(ordered(roots))}
        self._roots = [places[root] for root in roots]
        self._constants = [node.data if node.op == "const" else None for node in places]
        self._loads = [(i, node.data.array) for node, i in places.items() if node.op == "load"]
        self._steps = [
            (i, _operation(node), [places[arg] for arg in node.args])
            for node, i in places.items()
            if node.args
        ]

    def __call__(self, variable: Callable[[str], Any]) -> list[Any]:
        values: list[Any] = self._constants.copy()
        for place, name in self._loads:
            values[place] = variable(name)
        read = values.__getitem__
        with np.errstate(all="ignore"):
            for place, operation, args in self._steps:
                values[place] = operation(*map(read, args))
        return [values[root] for root in self._roots]


def _operation(node: Node) -> Callable[..., Any]:
    if node.op == "segment":
        return lambda x: node.data[0].interval(x)
    if node.op == "cell":
        return lambda row: node.data[0].table[row, int(node.data[1])]
    return _OPERATIONS.get(node.op) or getattr(np, node.op)
