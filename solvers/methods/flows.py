"""The flow of a whole system in its present modes, as the function that `solve_ivp` takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import sympy
from sympy.printing.pycode import PythonCodePrinter

from ...core.model import PRESSED, Expr, Mode
from ...core.motion import Floats
from ...core.scenario import Scenario
from ..kernel.constants import Entry
from ..runtime.program import Program
from ..runtime.system import System
from ..runtime.world import World
from .linked import LinkedFlow

Flow: TypeAlias = Callable[[float, Floats], Floats]

FEW_BODIES = 8
"""Beyond this, a call into the kernel is cheaper than one into Python for each body."""

MANY_LINKS = 1000
"""From here on, loops of their own repay what they cost to set up after each event."""

_LAMBDIFIED: WeakKeyDictionary[Program, dict[int, Callable[..., list[float]]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Linked:
    """The flow of a large network, in the time since `origin`."""

    flow: LinkedFlow
    origin: float

    def __call__(self, t: float, y: Floats) -> Floats:
        return self.flow(self.origin + t, y)

    def drift(self, t: float, y: Floats) -> Floats:
        return self.flow.drift(self.origin + t, y)


def modes_of(world: World) -> list[Mode]:
    """Each body's present mode, with its switches located."""
    return [world.program.mode(body.mode_index) for body in world.bodies]


def memory_of(world: World, smoothed: Scenario) -> list[Floats]:
    """Each body's present memory, as a view."""
    return [
        series[len(body.kind.states) + len(body.kind.inputs) :][: len(body.kind.memory)]
        for body, series in zip(smoothed.bodies, world.series, strict=True)
    ]


def flow_of(
    world: World, system: System, scenario: Scenario, vector: Floats, rates: Floats
) -> Flow:
    """The flow in the time since now. `vector` and `rates` are the kernel's buffers.

    A few free bodies use lambdified flows, and many links compiled loops. Contacts, derivatives and
    crowds are assembled by the kernel. All come from the same expressions.
    """
    c, step, origin = world.c, world.step, world.c.clock.t

    def assembled(t: float, y: Floats) -> Floats:
        step.time, vector[:] = origin + t, y
        world.call(Entry.RATES)
        return rates.copy()

    if c.link_count >= MANY_LINKS and not world.solves and c.blocks == 1:
        smoothed = system.smoothed
        memory = memory_of(world, smoothed)
        return Linked(LinkedFlow(smoothed, modes_of(world), scenario.parameters, memory), origin)
    if c.link_count or world.solves or c.blocks > 1 or c.body_count > FEW_BODIES:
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
