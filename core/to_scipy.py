"""One mode of a scenario, as the functions that `scipy.integrate.solve_ivp` takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Any, TypeAlias

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from .errors import ScenarioError, suggestion
from .lambdified import jacobian, lambdified
from .model import OTHER, TIME, Assignments, Expr, Kind, Symbol, Transition
from .scenario import Body, Scenario, state_key

Function: TypeAlias = Callable[[float, ArrayLike], Any]


@dataclass(frozen=True)
class ScipyProblem:
    """The result of `Scenario.to_scipy`. Every function takes the time and the state.

    Attributes
    ----------
    fun, jac, t_span, y0
        As `solve_ivp` takes them. A scenario that runs until rest has an endless span.
    events
        The guard of each transition, with its name and `direction`. It is `terminal` if the
        transition changes the state or the mode.
    conditions, resets, targets
        For each event: whether a crossing counts, the state after it, and the next mode. Where
        the condition is false, the reset changes nothing. A target is None if the state decides.
    names
        Of the entries of y: the states, and then any memory that events change.
    """

    fun: Function
    jac: Function
    events: Sequence[Function]
    conditions: Sequence[Function]
    resets: Sequence[Function]
    targets: Sequence[str | None]
    t_span: tuple[float, float]
    y0: NDArray[np.float64]
    names: Sequence[str]


def _with_limits(jac: Function) -> Function:
    """Where a slope is 0/0, as that of abs(x)^1.5 at 0, it is taken from just beside the point."""
    nudge = np.finfo(float).tiny ** (1 / 3)  # its square does not underflow

    def limited(t: float, y: ArrayLike) -> Any:
        slopes = jac(t, y)
        if not np.isnan(slopes).any():
            return slopes
        return np.where(np.isnan(slopes), jac(t, np.nextafter(y, inf) + nudge), slopes)

    return limited


def to_scipy(scenario: Scenario, mode: str | None) -> ScipyProblem:
    """With several bodies, each is in `mode`, or else in its own at the start."""
    if scenario.model.contacts:
        raise ScenarioError(
            f"{scenario.name}: the forces of contacts are solved for as a run goes, so no function "
            "for solve_ivp has them. Use latex() for the equations, or solver='rk45' to run them "
            "through solve_ivp."
        )
    system = _System(scenario)
    start = system.start()
    modes = {body.name: mode or system.first_mode(body, start) for body in scenario.bodies}
    for body in scenario.bodies:
        if modes[body.name] not in body.kind.modes:
            hint = suggestion(str(mode), body.kind.modes)
            raise ScenarioError(f"{scenario.name}: there is no mode {mode}. {hint}")
        entry = system.assigned(body, body.kind.modes[modes[body.name]].entry)
        start = system.function(entry)(scenario.t_start, start)
    pairs = [(b, t) for b in scenario.bodies for t in b.kind.modes[modes[b.name]].transitions]
    fun, jac = system.flow(modes)
    return ScipyProblem(
        fun=fun,
        jac=_with_limits(jac),
        events=[system.event(*pair) for pair in pairs],
        conditions=[system.condition(body, t.condition) for body, t in pairs],
        resets=[system.reset(body, t, modes[body.name]) for body, t in pairs],
        targets=[t.to or (None if body.kind.choices else modes[body.name]) for body, t in pairs],
        t_span=(scenario.t_start, inf if scenario.t_end is None else scenario.t_end),
        y0=start,
        names=[symbol.name for symbol in system.y],
    )


class _System:
    """All bodies as one system of equations, in symbols that are named by their keys."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        memory = [_key(b, symbol) for b in scenario.bodies for symbol in _changing(b.kind)]
        self.y = [sympy.Symbol(key, real=True) for key in (*scenario.state_keys, *memory)]
        self._parameters = [parameter.symbol for parameter in scenario.declared.values()]
        self._meanings = {body.name: self._own_symbols(body) for body in scenario.bodies}
        loads = list(self._loads())
        for body, name, load in loads:
            self._meanings[body][name] += load

    def _own_symbols(self, body: Body) -> dict[str, Expr]:
        kind = body.kind
        return {
            **{symbol.name: sympy.S.Zero for symbol in kind.inputs},
            **{s.name: sympy.S(body.initial.get(s.name, 0)) for s in kind.memory},
            **{s.name: sympy.Symbol(_key(body, s), real=True) for s in kind.states},
            **{s.name: sympy.Symbol(_key(body, s), real=True) for s in _changing(kind)},
        }

    def _loads(self) -> Iterator[tuple[str, str, Expr]]:
        for link in self.scenario.links:
            first, second = link.bodies
            others = {OTHER + name: meaning for name, meaning in self._meanings[second].items()}
            for symbol, load in link.coupling.load.items():
                body = second if symbol.name.startswith(OTHER) else first
                meanings = {**self._meanings[first], **others, **link.constants}
                yield body, symbol.name.removeprefix(OTHER), _replaced(load, meanings)

    def of(self, body: Body, expr: Expr) -> Expr:
        return _replaced(expr, self._meanings[body.name])

    def assigned(self, body: Body, assignments: Assignments) -> list[Expr]:
        """All of y after some assignments to a body."""
        new = {_key(body, symbol): self.of(body, expr) for symbol, expr in assignments.items()}
        return [new.get(symbol.name, symbol) for symbol in self.y]

    def function(self, exprs: Sequence[Expr], further: Sequence[Symbol] = ()) -> Function:
        formula = lambdified([TIME, *self.y, *further, *self._parameters], exprs)
        values = self.scenario.parameters.values()
        return lambda t, y: formula(t, *np.asarray(y), *values)

    def start(self) -> Any:
        scenario = self.scenario
        given = {state_key(b.name, n): v for b in scenario.bodies for n, v in b.initial.items()}
        exprs = [_replaced({**given, **scenario.values}.get(s.name, 0), {}) for s in self.y]
        return self.function(exprs)(scenario.t_start, np.zeros(len(self.y)))

    def first_mode(self, body: Body, start: Any) -> str:
        t, choices = self.scenario.t_start, body.kind.choices
        fallback = choices[-1][1] if choices else next(iter(body.kind.modes))
        holding = (name for test, name in choices if self.condition(body, test)(t, start))
        return body.mode or next(holding, fallback)

    def flow(self, modes: Mapping[str, str]) -> tuple[Function, Function]:
        """The rates and their Jacobian. Where the flows give forces f, the rates solve M y' = f."""
        places = {symbol.name: index for index, symbol in enumerate(self.y)}
        size = len(self.y)
        forces = [sympy.S.Zero] * size
        entries: dict[tuple[int, int], Expr] = {}
        for body in self.scenario.bodies:
            for symbol, expr in body.kind.modes[modes[body.name]].flow.items():
                forces[places[_key(body, symbol)]] = self.of(body, expr)
            if (inertia := body.kind.inertia) and inertia.implicit:
                rows = [places[_key(body, speed)] for speed in inertia.speeds]
                entries |= {
                    (rows[i], rows[j]): self.of(body, m) for (i, j), m in inertia.matrix.items()
                }
        force = self.function(forces)
        if not entries:
            slopes = cache(lambda: self.function(jacobian(forces, self.y)))
            return force, lambda t, y: slopes()(t, y).reshape(size, size)
        matrix = sympy.Matrix(size, size, lambda i, j: entries.get((i, j), int(i == j)))
        mass, rates = self.function(list(matrix)), sympy.symbols(f"a:{size}", cls=sympy.Dummy)
        residual = list(sympy.Matrix(forces) - matrix * sympy.Matrix(rates))
        slopes = cache(lambda: self.function(jacobian(residual, self.y), rates))

        def fun(t: float, y: ArrayLike) -> Any:
            return np.linalg.solve(mass(t, y).reshape(size, size), force(t, y))

        def jac(t: float, y: ArrayLike) -> Any:
            right = slopes()(t, np.append(y, fun(t, y))).reshape(size, size)
            return np.linalg.solve(mass(t, y).reshape(size, size), right)

        return fun, jac

    def event(self, body: Body, transition: Transition) -> Function:
        guard = self.function([self.of(body, transition.guard)])

        def event(t: float, y: ArrayLike) -> float:
            return float(guard(t, y)[0])

        event.__name__ = state_key(body.name, transition.name)
        terminal = bool(transition.reset or transition.to or body.kind.choices)
        vars(event).update(direction=transition.direction, terminal=terminal)
        return event

    def condition(self, body: Body, condition: Expr) -> Function:
        holds = self.function([self.of(body, condition)])
        return lambda t, y: bool(holds(t, y)[0])

    def reset(self, body: Body, transition: Transition, mode: str) -> Function:
        holds = self.condition(body, transition.condition)
        jump = self.function(self.assigned(body, transition.reset))
        entry = self.function(self.assigned(body, body.kind.modes[transition.to or mode].entry))
        return lambda t, y: entry(t, jump(t, y)) if holds(t, y) else np.array(y, dtype=float)


def _key(body: Body, symbol: Symbol) -> str:
    return state_key(body.name, symbol.name)


def _changing(kind: Kind) -> list[Symbol]:
    """The memory that some event sets."""
    modes = kind.modes.values()
    changes = [*(mode.entry for mode in modes), *(t.reset for m in modes for t in m.transitions)]
    names = {symbol.name for assignments in changes for symbol in assignments}
    return [symbol for symbol in kind.memory if symbol.name in names]


def _replaced(expr: Expr, meanings: Mapping[str, Expr]) -> Expr:
    """Symbols are matched by name, whatever their assumptions."""
    expr = sympy.S(expr)
    new = {s: meanings.get(s.name, sympy.Symbol(s.name, real=True)) for s in expr.free_symbols}
    return expr.xreplace({old: sympy.S(meaning) for old, meaning in new.items()})
