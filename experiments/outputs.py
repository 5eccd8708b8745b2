"""Users' outputs: expressions of the states, the parameters and the time ``t``."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import sympy

from ..core.errors import ScenarioError
from ..core.expressions import calling, parse
from ..core.model import Expr
from ..core.motion import Floats
from ..core.scenario import Scenario

Outputs: TypeAlias = str | Sequence[str] | Mapping[str, str]
"""Expressions, each perhaps with a name: ``"gap=red.x - white.x"``, or ``{"gap": "..."}``."""


@dataclass(frozen=True, eq=False)
class Output:
    """A named expression."""

    name: str
    text: str
    expression: Expr

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The states and parameters in the expression, and ``t`` if it is."""
        return tuple(symbol.name for symbol in self._symbols)

    def __call__(self, values: Mapping[str, Any]) -> Floats:
        """The output, from a number or an array for each of `inputs`."""
        return self._evaluate(self._value, values)

    def gradient(self, jets: Mapping[str, Floats], scales: Floats) -> Floats:
        """The chain rule. Each jet is an input's value, then its derivatives.

        NaN where the expression has a corner or a jump that the parameter moves it across, to
        within rounding at that parameter's scale.
        """
        values = {name: jets[name][0] for name in self.inputs}
        tangents = np.array([jets[name][1:] for name in self.inputs]).reshape(-1, len(scales))
        table = self._evaluate(self._table, values)
        with np.errstate(invalid="ignore"):
            terms = np.where(tangents == 0, 0.0, table[:, 1:, None] * tangents)
        slopes = terms.sum(axis=1)
        crossed = np.abs(table[1:, :1]) < 1e-12 * np.abs(slopes[1:]) * scales
        smooth = np.isfinite(table[0, 0]) & np.isfinite(slopes[0]) & ~crossed.any(axis=0)
        return np.where(smooth, slopes[0], np.nan)

    @cached_property
    def _symbols(self) -> list[Any]:
        return sorted(self.expression.free_symbols, key=str)

    @cached_property
    def _value(self) -> Callable[..., Any]:
        return self._function(self.expression)

    @cached_property
    def _table(self) -> Callable[..., Any]:
        """The expression and then each of its switches, with their partial derivatives."""
        rows = [self.expression, *_switches(self.expression)]
        return self._function([[row, *(_partial(row, s) for s in self._symbols)] for row in rows])

    def _function(self, expression: Expr) -> Callable[..., Any]:
        function: Callable[..., Any] = sympy.lambdify(
            self._symbols, expression, ["scipy", "numpy"], dummify=True
        )
        return function

    def _evaluate(self, function: Callable[..., Any], values: Mapping[str, Any]) -> Floats:
        with np.errstate(all="ignore"):
            arguments = (np.asarray(values[name], dtype=float) for name in self.inputs)
            return np.asarray(function(*arguments), dtype=float)


def read_outputs(scenario: Scenario, outputs: Outputs) -> tuple[Output, ...]:
    """Parse users' outputs. One without a name is called by its own text."""
    if isinstance(outputs, Mapping):
        pairs = list(outputs.items())
    else:
        pairs = [_named(text) for text in ([outputs] if isinstance(outputs, str) else outputs)]
    known = {"t", *scenario.state_keys, *scenario.declared}
    read: dict[str, Output] = {}
    for name, text in pairs:
        if name in read or (name in known and name != text) or not name:
            raise ScenarioError(f"an output cannot be called {name!r} too; give it another name.")
        names = [*scenario.state_keys, *scenario.declared]
        with calling(scenario.curves):
            read[name] = Output(name, text, parse(text, names, place="output"))
    return tuple(read.values())


def _named(text: str) -> tuple[str, str]:
    name, _, rest = (part.strip() for part in text.partition("="))
    if rest and name.replace(".", "_").isidentifier() and not rest.startswith("="):
        return name, rest
    return text.strip(), text.strip()


def _partial(expression: Expr, symbol: Any) -> Expr:
    """The derivative between the corners and jumps, where every step function is level."""
    steps = (sympy.floor, sympy.ceiling, sympy.sign, sympy.Heaviside)
    plain = expression.replace(sympy.Mod, lambda a, b: a - b * sympy.floor(a / b))
    plain = plain.replace(sympy.Abs, lambda a: a * sympy.sign(a))
    held = {step: sympy.Dummy(real=True) for step in plain.atoms(*steps)}
    return plain.xreplace(held).diff(symbol).xreplace({d: step for step, d in held.items()})


def _switches(expression: Expr) -> list[Expr]:
    """Expressions that are zero where `expression` may have a corner or a jump."""
    switches = []
    for part in sympy.preorder_traversal(expression):
        if isinstance(part, sympy.Abs | sympy.sign | sympy.Heaviside):
            switches.append(part.args[0])
        elif isinstance(part, sympy.Min | sympy.Max | sympy.Rel):
            switches += [a - b for a, b in combinations(part.args, 2)]
        elif isinstance(part, sympy.floor | sympy.ceiling):
            switches.append(sympy.sin(sympy.pi * part.args[0]))
        elif isinstance(part, sympy.Mod):
            switches.append(sympy.sin(sympy.pi * part.args[0] / part.args[1]))
    return switches
