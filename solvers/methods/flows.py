"""The flow of a whole system in its present modes, as the function that `solve_ivp` takes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import sympy
from sympy.printing.pycode import PythonCodePrinter

from ...core.model import PRESSED, Expr
from ...core.motion import Floats
from ..runtime.constants import Entry
from ..runtime.program import Program
from ..runtime.world import World

Flow: TypeAlias = Callable[[float, Floats], Floats]

FEW_BODIES = 8
"""Beyond this, a call into the kernel is cheaper than one into Python for each body."""

_LAMBDIFIED: WeakKeyDictionary[Program, dict[int, Callable[..., list[float]]]] = WeakKeyDictionary()


def flow_of(world: World, vector: Floats, rates: Floats) -> Flow:
    """The flow in the time since now. `vector` and `rates` are the kernel's buffers.

    A few free bodies use lambdified flows. Loads, derivatives and crowds are assembled by the
    kernel, from the same expressions.
    """
    c, step, origin = world.c, world.step, world.c.clock

    def assembled(t: float, y: Floats) -> Floats:
        step.time, vector[:] = origin + t, y
        world.call(Entry.RATES)
        return rates.copy()

    if c.group_count or c.blocks > 1 or c.body_count > FEW_BODIES:
        return assembled
    parameters = world.parameters[0, 1:].tolist()
    parts = []
    for index, body in enumerate(world.bodies):
        kind = world.program.kind_table[world.kinds[index]]
        constants = world.series[index][kind.size : kind.width].tolist() + parameters
        function = partial(_lambdified(world.program, body.mode_index), constants)
        parts.append((function, slice(body.column, body.column + kind.size)))

    def lambdified(t: float, y: Floats) -> Floats:
        states, values = y.tolist(), []
        try:
            for function, own in parts:
                values += function(origin + t, *states[own])
            return np.array(values, dtype=float)
        except (ArithmeticError, TypeError, ValueError):  # where IEEE gives infinity or NaN
            return assembled(t, y)

    return lambdified


def _lambdified(program: Program, mode: int) -> Callable[..., list[float]]:
    functions = _LAMBDIFIED.setdefault(program, {})
    if mode not in functions:
        kind = program.kinds[program.named_modes[mode][0]]
        constants = [s.name for s in (*kind.inputs, *kind.memory, PRESSED)] + [
            *program.parameters[1:]
        ]
        moving = [program.parameters[0], *(state.name for state in kind.states)]
        safe = {name: f"v{i}" for i, name in enumerate([*constants, *moving])}
        rates = {state.name: rate for state, rate in program.mode(mode).flow.items()}
        functions[mode] = sympy.lambdify(
            [[safe[name] for name in constants], *(safe[name] for name in moving)],
            [sympy.sympify(rates.get(state.name, 0), strict=True) for state in kind.states],
            modules="math",
            printer=_Printer(safe),
            use_imps=False,
            cse=partial(sympy.cse, symbols=sympy.numbered_symbols(cls=sympy.Dummy), order="none"),
            docstring_limit=0,
        )
    return functions[mode]


class _Printer(PythonCodePrinter):  # type: ignore[misc]
    """No name of the user's reaches the generated code, and no number loses a digit."""

    def __init__(self, names: Mapping[str, str]) -> None:
        super().__init__({"fully_qualified_modules": False, "order": "none"})
        self._names = names

    def _print_Symbol(self, symbol: Any) -> str:
        return self._names[symbol.name]

    def _print_Dummy(self, symbol: Any) -> str:
        return f"shared_{symbol.dummy_index}"

    def _print_Float(self, number: Expr) -> str:
        return repr(float(number))
