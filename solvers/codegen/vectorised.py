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
    "lt": lambda a, b: np.less(a, b) * 1.0,
    "le": lambda a, b: np.less_equal(a, b) * 1.0,
    "eq": lambda a, b: np.equal(a, b) * 1.0,
    "select": np.where,
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
}


class Vectorised:
    """Some nodes, as a function of the arrays that their ``load`` nodes name."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self._roots = list(roots)
        self._nodes = list(ordered(roots))

    def __call__(self, variable: Callable[[str], Any]) -> list[Any]:
        values: dict[Node, Any] = {}
        with np.errstate(all="ignore"):
            for node in self._nodes:
                if node.op == "const":
                    values[node] = node.data
                elif node.op == "load":
                    values[node] = variable(node.data.array)
                elif node.op == "segment":
                    values[node] = node.data[0].interval(values[node.args[0]])
                elif node.op == "cell":
                    values[node] = node.data[0].table[values[node.args[0]], int(node.data[1])]
                else:
                    operation = _OPERATIONS.get(node.op) or getattr(np, node.op)
                    values[node] = operation(*(values[arg] for arg in node.args))
        return [values[root] for root in self._roots]
