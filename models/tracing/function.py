"""A scenario from the arguments of a call to `scipy.integrate.solve_ivp`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import isinf, prod
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from ...core.errors import ScenarioError
from ...core.lambdified import lambdified
from ...core.model import TIME, Expr, Mode, Parameter, Symbol, Transition
from ...core.motion import Floats
from ...core.scenario import Scenario
from ...core.tables import brief
from ...core.units import in_si, unit_of
from ..equations.assembly import MAX_STATES, System
from ..equations.symbols import symbol_of
from .arguments import named, with_numbers, without_units
from .memory import LARGEST, Memory
from .trace import HAS_MEMORY, place_of, trace
from .values import Tape, Traced, Untraceable, expression, lifted

PROBES = 256
"""At so many points around the start, the formulas are held to the function itself."""

_TERMINATED = "terminated"
_DERIVED = ("jac", "jac_sparsity", "lband", "uband")
"""Options of `solve_ivp` that the formulas make needless."""


def from_function(
    fun: Callable[..., Any],
    t_span: Sequence[float],
    y0: ArrayLike,
    method: Any = None,
    t_eval: ArrayLike | None = None,
    dense_output: bool = False,
    events: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
    vectorized: bool = False,
    args: Sequence[Any] | None = None,
    *,
    names: Sequence[str] | None = None,
    **options: Any,
) -> Scenario:
    """A scenario from what `solve_ivp` takes, for `simulate` and every study.

    The functions are called with symbols, once for each way through their branches, and the
    formulas that result are compared with them at some points.

    Parameters
    ----------
    fun, t_span, y0, vectorized
        As for `solve_ivp`. Here and in `args`, pint's quantities are converted to SI.
    events
        Each becomes a transition that is named after it, with its `direction` and `terminal`.
    args
        The numbers in them become parameters, named as in `fun`.
    names
        Of the states; by default ``y0``, ``y1`` and so on.
    method, **options
        Become the scenario's solver settings, such as `rtol`, `atol` and `max_step`.
    t_eval, dense_output
        Are accepted and not needed: `Run.at` reads a run at any times.

    Raises
    ------
    ScenarioError
        With the line that cannot be traced.

    Notes
    -----
    Keys of a dict and fields of a dataclass in ``args`` keep their names, and the entries of a
    sequence ``p`` are ``p_0``, ``p_1`` and so on. Some numbers stay constants, as global variables
    do: one that serves as an index or a table, an array of over 100, and the fields of a dataclass
    with a ``__post_init__`` or a cached value, since what it derives would not follow a change.

    Unlike in SciPy, an event does not fire where its function changes sign through infinity.

    Examples
    --------
    >>> from_function(lambda t, y, k: [y[1], -k * y[0]], (0, 10), [1, 0], args=(4,)).parameters
    {'k': 4.0}
    """
    start, state_units = _numbers("y0", y0)
    span, time_units = _numbers("t_span", t_span)
    if set(time_units) - {"", "s"}:
        raise ScenarioError(f"t_span is {brief(t_span)}; give times, or plain numbers.")
    if len(span) != 2:
        raise ScenarioError(f"t_span is {brief(t_span)}; give the start and the end.")
    if not isinstance(args, tuple | list | None):
        raise ScenarioError(f"args is {brief(args)}; give a tuple, such as args=(value,).")
    names = [f"y{i}" for i in range(len(start))] if names is None else names
    names = names.replace(",", " ").split() if isinstance(names, str) else list(map(str, names))
    if len(set(names)) != len(names) or len(names) != len(start):
        raise ScenarioError(
            f"names is {brief(names)}; give {len(start)} different ones, as y0 has."
        )
    watched = [events] if callable(events) else list(events or ())
    args, units = without_units(fun, args or ())
    call = _Call(fun, [*map(symbol_of, names)], args, vectorized)
    for function in (fun, *watched):
        if not callable(function):
            raise ScenarioError(f"{brief(function)} is not a function; give one of t and y.")
    with Memory(fun, *watched, *call.args):
        probes = [list(call.probes(function, span, start)) for function in (fun, *watched)]
    tape, (rates, *guards) = call.traced(watched)
    for function, formulas, own in zip([fun, *watched], [rates, *guards], probes, strict=True):
        count = len(start) if function is fun else 1
        if len(formulas) != count:
            raise ScenarioError(
                f"{place_of(function)} returns {len(formulas)} values, not {count}."
            )
        call.verify(function, formulas, tape, own)

    transitions, counters = _transitions(watched, [guard for (guard,) in guards])
    modes = {"main": Mode(dict(zip(call.states, rates, strict=True)), transitions)}
    if any(transition.to for transition in transitions):
        modes[_TERMINATED] = Mode(ending=_TERMINATED)
    name = getattr(fun, "__name__", "")
    system = System(
        name=name if name.isidentifier() else "function",
        modes=modes,
        initial=dict(zip(names, start.tolist(), strict=True)),
        parameters=tuple(
            Parameter(s.name, value, units.get(s.name, "")) for s, value in tape.parameters.items()
        ),
        units={
            name: unit
            for name, unit in zip(("t", *names), (max(time_units), *state_units), strict=True)
            if unit
        },
        memory=dict.fromkeys(counters, 0),
    )
    t_end = None if isinf(span[1]) and span[1] > 0 else float(span[1])
    scenario = system.scenario(until_rest=t_end is None)
    scenario = replace(scenario, t_start=float(span[0]), t_end=t_end, curves=tape.curves)
    return scenario.with_settings(**_settings(method, options, names))


_Probe = tuple[float, Floats, Any]
"""A time, a state, and what the function returns there."""


@dataclass(frozen=True)
class _Call:
    """How `solve_ivp` would call the user's functions."""

    fun: Any
    states: Sequence[Symbol]
    args: Sequence[Any]
    vectorized: bool

    def traced(self, events: Sequence[Any]) -> tuple[Tape, list[list[Expr]]]:
        """The formulas of `fun` and of each event. A number that they need as such stays one."""
        parameters: dict[Symbol, float] = {}

        def declare(name: str, value: float) -> None:
            if symbol_of(name) in (*parameters, *self.states, TIME):
                raise ScenarioError(f"{name} names a number in args and something else; rename it.")
            parameters[symbol_of(name)] = float(value)

        for name, value in named(self.fun, self.args):
            with_numbers(value, name, declare)
        while True:
            tape = Tape(parameters)
            formulas = self._formulas([self.fun, *events], tape)
            if not tape.needed:
                return tape, formulas
            parameters = {s: value for s, value in parameters.items() if s not in tape.needed}

    def _formulas(self, functions: Sequence[Any], tape: Tape) -> list[list[Expr]]:
        """They must be the same from whatever a call leaves in the functions' variables."""

        def symbolic(name: str, value: float) -> Any:
            return Traced(symbol_of(name)) if symbol_of(name) in tape.parameters else value

        def call(function: Any) -> Any:
            y = lifted(np.array([Traced(state) for state in self.states], dtype=object))
            values = memory.call(function, Traced(TIME), self._shaped(function, y), *args)
            if [*map(expression, y)] != [*self.states]:
                raise Untraceable(
                    "it assigns to y, which changes the state under some of SciPy's methods; "
                    "begin it with y = y.copy()"
                )
            return values

        args = [with_numbers(value, name, symbolic) for name, value in named(self.fun, self.args)]
        with Memory(*functions, *args) as memory:
            formulas = [trace(function, call, tape) for function in functions]
            for _ in range(LARGEST):  # calls enough to pass through any store that is watched
                starts, memory.reached = memory.reached, []
                for memory.start in starts:
                    for function, own in zip(functions, formulas, strict=True):
                        if trace(function, call, tape) != own:
                            place = place_of(function)
                            raise ScenarioError(f"{place} cannot be traced: {HAS_MEMORY}.")
        return formulas

    def _shaped(self, function: Any, y: Any) -> Any:
        source = getattr(self.fun, "py_func", None)
        return y[:, None] if self.vectorized and function in (self.fun, source) else y

    def probes(self, function: Any, span: Floats, start: Floats) -> Iterator[_Probe]:
        """The function's values at the start, and ever further off, on both sides of zero."""
        random = np.random.default_rng(0)
        duration, size = np.nan_to_num(span[1] - span[0], posinf=1.0), abs(start).max() or 1.0
        for spread in np.linspace(0, 3, PROBES):
            t = span[0] + min(spread, 1) * duration * random.random()
            y = start + spread * random.normal(size=len(start)) * np.where(start, abs(start), size)
            try:
                with np.errstate(all="ignore"):
                    values = function(t, self._shaped(function, y.copy()), *self.args)
            except Exception:  # the point is outside its domain; tracing reports any other fault
                continue
            yield t, y, np.array(values, dtype=object)

    def verify(
        self, function: Any, formulas: Sequence[Expr], tape: Tape, probes: Sequence[_Probe]
    ) -> None:
        """Tracing cannot see chance, a test for NaN, or an exception that is caught."""
        formula = lambdified([TIME, *self.states, *tape.parameters], formulas)
        pairs = []
        for t, y, values in probes:
            right = np.array([np.asarray(value).item() for value in values.flat])
            if right.dtype.kind in "biuf":
                pairs.append((t, right.astype(float), formula(t, *y, *tape.parameters.values())))
        sizes = np.max([np.nan_to_num(abs(r), posinf=0) for _, r, _ in pairs] or [0], axis=0)
        for t, right, found in pairs:
            wrong = np.isfinite(right) & ~(abs(found - right) <= 1e-6 * abs(right) + 1e-9 * sizes)
            for index in np.flatnonzero(wrong):
                raise ScenarioError(
                    f"{place_of(function)} cannot be traced: at t = {t:g} its value {index} is "
                    f"{right[index]:g}, and the formula's {found[index]:g}; keep random numbers, "
                    "memory between calls, try, and tests of types or for NaN out of it."
                )


def _numbers(name: str, given: Any) -> tuple[Floats, list[str]]:
    """The numbers, with pint's quantities in SI, and the unit of each."""
    plain, unit = in_si(given) if unit_of(given) else (given, "")
    units = []
    if isinstance(given, list | tuple):
        pairs = [in_si(entry) if unit_of(entry) else (entry, "") for entry in given]
        plain, units = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    values = np.asarray(plain)
    if values.dtype.kind not in "iuf" or values.ndim != 1 or not 0 < len(values) <= MAX_STATES:
        raise ScenarioError(
            f"{name} is {brief(given)}; give a flat list of up to {MAX_STATES:,} real numbers."
        )
    return values.astype(float), units or [unit] * len(values)


def _transitions(
    events: Sequence[Any], guards: Sequence[Expr]
) -> tuple[tuple[Transition, ...], list[Symbol]]:
    """The transitions, and the memory that counts those that end the run at their n-th time."""
    names = [getattr(event, "__name__", "") for event in events]
    transitions, counters = [], []
    for index, (event, guard, name) in enumerate(zip(events, guards, names, strict=True)):
        name = name if name.isidentifier() and names.count(name) == 1 else f"event{index}"
        if 0 in _levels(guard):
            raise ScenarioError(
                f"{place_of(event)} can be 0 for a while, and an event needs a change of sign; "
                "return a value that passes through 0, such as y[0] - limit."
            )
        direction: Any = int(np.sign(getattr(event, "direction", 0)))
        terminal = int(getattr(event, "terminal", 0) or 0)
        transition = Transition(
            name, guard, direction, _TERMINATED if terminal else None, waits=True
        )
        if terminal <= 1:
            transitions.append(transition)
            continue
        counters.append(count := symbol_of(f"{name}.count"))
        transitions += [
            replace(transition, condition=count >= terminal - 1),
            replace(transition, to=None, condition=count < terminal - 1, reset={count: count + 1}),
        ]
    return tuple(transitions), counters


def _levels(expr: Expr) -> set[float]:
    """The numbers at which an expression can stay while the state moves, as max(x, 0) does."""
    if expr.is_number:
        return {float(expr)}
    if isinstance(expr, sympy.Heaviside):
        return {0, 1}
    if isinstance(expr, sympy.Piecewise):
        return set().union(*(_levels(branch) for branch, _ in expr.args))
    if isinstance(expr, sympy.Max | sympy.Min):
        return set().union(*map(_levels, expr.args))
    if expr.is_Add:
        return reduce(
            lambda left, right: {*map(sum, product(left, right))}, map(_levels, expr.args)
        )
    if expr.is_Mul:
        factors = [*map(_levels, expr.args)]
        return {*map(prod, product(*factors)), *(0 for own in factors if 0 in own)}
    return set()


def _settings(method: Any, options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    settings = {key: value for key, value in options.items() if key not in _DERIVED}
    if isinstance(atol := settings.get("atol"), list | tuple | np.ndarray):
        if len(atol) != len(names):
            raise ScenarioError(f"atol has {len(atol)} entries; give one, or one for each state.")
        settings["atol"] = dict(zip(names, map(float, atol), strict=True))
    if settings.get("max_step") == np.inf:
        del settings["max_step"]
    return {"solver": method.lower() if isinstance(method, str) else method, **settings}
