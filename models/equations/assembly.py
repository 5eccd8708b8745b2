"""One unnamed body from a user's modes: every name checked, every expression read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property, lru_cache, partial
from math import nan
from typing import Any, cast

import sympy

from ...core.errors import ScenarioError, suggestion
from ...core.expressions import known_curves, parse, parse_condition
from ...core.model import (
    TIME,
    Assignments,
    Expr,
    Kind,
    Mode,
    Model,
    Parameter,
    Symbol,
    Transition,
    Zeno,
)
from ...core.scenario import Body, Scenario
from ...core.tables import brief
from .names import Names, limited
from .symbols import plain, symbol_of

MAX_STATES = 1000
MAX_PARAMETERS = 10_000
MAX_MODES = 1000
MAX_TRANSITIONS = 10_000

RESERVED = ("t", "time", "body", "run", "solver", "status", "event_count")
"""Results use these names beside those of the states."""


@dataclass(frozen=True)
class System:
    """A user's equations as given: names may be text, and so may expressions.

    Attributes
    ----------
    memory
        Unreported values, with their start.
    inputs
        Loads that links will supply.
    definitions, quantities, invariants
        Named expressions, which any other may use. Results report the last two.
    signals
        Further names, such as ``pad.friction``. The solver supplies those that no alias replaces.
    aliases
        Symbols that stand for expressions. They are replaced once, and last.
    shared
        Transitions that belong to every mode.
    constraints
        By mode, what its flow keeps at zero and no reset may break.
    """

    name: str
    modes: Mapping[str, Mode]
    initial: Mapping[Any, Any]
    parameters: tuple[Parameter, ...] = ()
    mode: str | None = None
    memory: Assignments = field(default_factory=dict)
    inputs: tuple[Symbol, ...] = ()
    aliases: Assignments = field(default_factory=dict)
    definitions: Mapping[str, Any] = field(default_factory=dict)
    signals: tuple[Symbol, ...] = ()
    units: Mapping[Any, str] = field(default_factory=dict)
    quantities: Mapping[str, Any] = field(default_factory=dict)
    invariants: Mapping[str, Any] = field(default_factory=dict)
    exact: Mapping[Any, Any] = field(default_factory=dict)
    shared: tuple[Transition, ...] = ()
    constraints: Mapping[str, tuple[Expr, ...]] = field(default_factory=dict)

    def scenario(self, *, until_rest: bool) -> Scenario:
        """With `until_rest`, a mode in which nothing moves and nothing can happen ends the run."""
        self._check_size()
        self._check_names()
        names = (*self.definitions, *(symbol.name for symbol in self.signals))
        definitions = {name: self._names[name].xreplace(self.aliases) for name in names}
        modes = {name: self._mode(mode, f"modes.{name}") for name, mode in self.modes.items()}
        modes = _guarded(modes, self.constraints)
        if until_rest:
            modes = _resting(modes)
        kind = Kind(
            name=self.name,
            states=tuple(self._states.values()),
            modes=modes,
            memory=tuple(self.memory),
            inputs=self.inputs,
            shared=len(self.shared),
            definitions=definitions,
            units={self._measured(key): unit for key, unit in self.units.items()},
            quantities={
                str(name): self.value(expr, f"{table}.{name}")
                for table in ("quantities", "invariants")
                for name, expr in getattr(self, table).items()
            },
        )
        # The values go into the scenario, so that other values share the compiled model.
        declared = tuple(replace(parameter, default=nan) for parameter in self.parameters)
        model = shared_model(Model(self.name, (kind,), declared, (), (), tuple(self.invariants)))
        start = self._target(self.mode, "initial.mode") or next(iter(modes))
        initial = {**self.start, **{symbol.name: value for symbol, value in self.memory.items()}}
        exact = {
            self._state(key, "exact").name: self.constant(expr, f"exact.{key}", timed=True)
            for key, expr in self.exact.items()
        }
        return Scenario(
            model,
            (Body("", model.kinds[0], initial, start),),
            values={parameter.name: parameter.default for parameter in self.parameters},
            exact=exact,
            name=self.name,
        )

    @cached_property
    def start(self) -> dict[str, Expr]:
        """The initial value of each state: a float, or an expression of the parameters."""
        pairs = zip(self._states, self.initial.values(), strict=True)
        values = {name: self.constant(value, f"initial.state.{name}") for name, value in pairs}
        return {name: float(v) if v.is_number else v for name, v in values.items()}

    def has_name(self, name: str) -> bool:
        return name in self._names

    def value(self, given: Any, place: str) -> Expr:
        """An expression of time, states and parameters."""
        return self._unaliased(given, place).xreplace(self.aliases)

    def _unaliased(self, given: Any, place: str) -> Expr:
        if isinstance(given, str):
            return parse(given, self._names, place=place)
        expr = self._known(given, place)
        if not isinstance(expr, sympy.Expr):
            raise ScenarioError(f"{place} is {brief(given)}; give a number or an expression.")
        return expr

    def constant(self, given: Any, place: str, *, timed: bool = False) -> Expr:
        """An expression of the parameters, and if `timed` of time too."""
        expr = self.value(given, place)
        for name in sorted(symbol.name for symbol in expr.free_symbols):
            if name not in self._parameters and not (timed and name == TIME.name):
                allowed = "t and parameters" if timed else "parameters"
                raise ScenarioError(f"{place} depends on {name}; use only {allowed}.")
        return expr

    def _condition(self, given: Any, place: str) -> Expr:
        if isinstance(given, str):
            return parse_condition(given, self._names, place=place).xreplace(self.aliases)
        condition = self._known(given, place)
        if isinstance(condition, sympy.Expr):
            raise ScenarioError(f"{place} is {brief(given)}; give a comparison such as v < 0.")
        return True if condition is sympy.true else condition.xreplace(self.aliases)

    def _known(self, given: Any, place: str) -> Expr:
        try:
            expr = self._names.expanded(plain(given))
        except ScenarioError as error:
            raise ScenarioError(f"{place}: {error}") from None
        unnamed = {TIME, *self.memory, *self.inputs, *self.aliases}
        for name in sorted(s.name for s in expr.free_symbols - unnamed):
            if name not in self._names and name.removesuffix("_dot") in known_curves():
                raise ScenarioError(f"{place} uses the curve {name}; give lagrangian curves= too.")
            if name not in self._names:
                raise ScenarioError(f"{place} uses {name}; give it in parameters or in initial.")
        if expr.has(sympy.I, sympy.nan, sympy.zoo):
            raise ScenarioError(f"{place} is {brief(given)}; give a real, finite expression.")
        return expr

    @cached_property
    def _states(self) -> dict[str, Symbol]:
        return {symbol.name: symbol for symbol in map(symbol_of, self.initial)}

    @cached_property
    def _parameters(self) -> dict[str, Symbol]:
        return {parameter.name: parameter.symbol for parameter in self.parameters}

    @cached_property
    def _names(self) -> Names:
        """A quantity may share its name with a state or a parameter, which then comes first."""
        symbols = {**{s.name: s for s in self.signals}, **self._states, **self._parameters}
        for name in self.definitions:
            if not name.isidentifier() or name in {*symbols, *self.quantities, TIME.name, "pi"}:
                raise ScenarioError(f"definitions has {brief(name)}; give it a name of its own.")
        formulas = {
            str(name): partial(self._formula, given, f"{table}.{name}")
            for table in ("quantities", "invariants", "definitions")
            for name, given in getattr(self, table).items()
            if str(name) not in (*symbols, TIME.name, "pi")
        }
        return Names(symbols, formulas)

    def _formula(self, given: Any, place: str) -> Expr:
        return limited(self._unaliased(given, place), place)

    def _check_size(self) -> None:
        transitions = sum(len(mode.transitions) + len(self.shared) for mode in self.modes.values())
        for what, count, least, most in (
            ("states", len(self.initial), 1, MAX_STATES),
            ("modes", len(self.modes), 1, MAX_MODES),
            ("parameters", len(self.parameters), 0, MAX_PARAMETERS),
            ("transitions", transitions, 0, MAX_TRANSITIONS),
        ):
            if not least <= count <= most:
                raise ScenarioError(f"there are {count:,} {what}; give {least} to {most:,}.")

    def _check_names(self) -> None:
        seen = set()
        states = [symbol_of(key).name for key in self.initial]
        for name in (*states, *(parameter.name for parameter in self.parameters)):
            if name in seen:
                raise ScenarioError(f"{name} names two states or parameters; rename one.")
            if name == TIME.name or not name:
                raise ScenarioError(
                    f"a state or parameter is named {name!r}; t is time: rename it."
                )
            seen.add(name)
        for name in sorted({*states} & {*RESERVED}):
            raise ScenarioError(f"a state is named {name}, which results use; rename it.")
        for name in sorted({*self.quantities, *self.invariants} & {"time"}):
            raise ScenarioError(f"a quantity is named {name}, which results use; rename it.")
        for name in sorted(self.quantities.keys() & self.invariants.keys()):
            raise ScenarioError(f"{name} is both a quantity and an invariant; keep one.")

    def _mode(self, mode: Mode, place: str) -> Mode:
        if mode.ending in ("failed", "invalid"):
            raise ScenarioError(f"{place}.ending is {mode.ending}, which results use; rename it.")
        return replace(
            mode,
            flow=self._assignments(mode.flow, f"{place}.flow"),
            entry=self._assignments(mode.entry, f"{place}.entry"),
            transitions=tuple(
                self.transition(transition, f"{place}.transitions[{index}]")
                for index, transition in enumerate((*mode.transitions, *self.shared))
            ),
            zeno=mode.zeno and self._zeno(mode.zeno, f"{place}.zeno"),
        )

    def failing(self, mode: str, checks: Iterable[Transition]) -> "System":
        """This system with transitions that end the run from `mode`. Their names say why."""
        checks = tuple(replace(check, to=check.name, silent=True) for check in checks)
        own = replace(self.modes[mode], transitions=(*checks, *self.modes[mode].transitions))
        failures = {check.name: Mode(failure=check.name) for check in checks}
        return replace(self, modes={**self.modes, mode: own, **failures})

    def transition(self, transition: Transition, place: str) -> Transition:
        """A transition with its names checked and its expressions read."""
        if isinstance(transition.direction, bool) or transition.direction not in (-1, 0, 1):
            given = "missing" if transition.direction is None else brief(transition.direction)
            raise ScenarioError(
                f"{place}.direction is {given}; give 1 (rising), -1 (falling) or 0 (both)."
            )
        if transition.if_past and transition.direction == 0:
            raise ScenarioError(
                f"{place} has if_past, but with direction = 0 no side is past; give 1 or -1."
            )
        return replace(
            transition,
            direction=cast(Any, int(transition.direction)),
            guard=self.value(transition.guard, f"{place}.guard"),
            to=self._target(transition.to, f"{place}.to"),
            reset=self._assignments(transition.reset, f"{place}.reset"),
            condition=self._condition(transition.condition, f"{place}.condition"),
        )

    def _zeno(self, zeno: Zeno, place: str) -> Zeno:
        self._target(zeno.to, f"{place}.to")
        return replace(zeno, reset=self._assignments(zeno.reset, f"{place}.reset"))

    def _assignments(self, given: Mapping[Any, Any], place: str) -> Assignments:
        states = [key if key in self.memory else self._state(key, place) for key in given]
        pairs = zip(states, given.values(), strict=True)
        return {state: self.value(expr, f"{place}.{state.name}") for state, expr in pairs}

    def _state(self, key: Any, place: str) -> Symbol:
        name = symbol_of(key).name
        if name not in self._states:
            hint = suggestion(name, self._states)
            raise ScenarioError(f"{place}.{name} is not a state with an initial value. {hint}")
        return self._states[name]

    def _measured(self, key: Any) -> str:
        """The name of what a unit is given for: time, a quantity, a contact's signal or a state."""
        named = (*self.quantities, *self.invariants, *self.definitions)
        if key in (*named, *(signal.name for signal in self.signals)):
            return str(key)
        return str((TIME if symbol_of(key).name == TIME.name else self._state(key, "units")).name)

    def _target(self, name: str | None, place: str) -> str | None:
        if name is not None and name not in self.modes:
            hint = suggestion(str(name), self.modes)
            raise ScenarioError(f"{place} is {brief(name)}, which is not a mode. {hint}")
        return name


def _guarded(
    modes: Mapping[str, Mode], constraints: Mapping[str, tuple[Expr, ...]]
) -> dict[str, Mode]:
    """Put before each reset a twin that ends the run instead, if it would break a constraint."""
    guarded = dict(modes)
    for name, mode in modes.items():
        twins = []
        for transition in mode.transitions:
            reset = {state: sympy.S(value) for state, value in transition.reset.items()}
            for zero in constraints.get(transition.to or name, ()) if reset else ():
                drift = abs(zero) if zero in constraints.get(name, ()) else 0
                broken = sympy.Gt(abs(zero.xreplace(reset)), 10 * drift + 1e-6, evaluate=False)
                complaint = (
                    f"the reset of {transition.name} breaks the constraint {brief(zero)} = 0"
                )
                guarded[complaint] = Mode(
                    failure=f"{complaint}; correct it so that it keeps to it."
                )
                condition = sympy.And(transition.condition, broken)
                twins.append(
                    replace(transition, to=complaint, reset={}, condition=condition, silent=True)
                )
        guarded[name] = replace(mode, transitions=(*twins, *mode.transitions))
    return guarded


def _resting(modes: Mapping[str, Mode]) -> dict[str, Mode]:
    def still(mode: Mode) -> bool:
        moves = any(rate != 0 for rate in mode.flow.values())
        return not (mode.transitions or mode.failure or moves)

    modes = {name: replace(m, at_rest=m.at_rest or still(m)) for name, m in modes.items()}
    if not any(mode.at_rest or mode.ending for mode in modes.values()):
        raise ScenarioError(
            "t_end is missing, and no mode is at rest or ends the run; give t_end (in a file, "
            "above the first [table])."
        )
    return modes


def shared_model(model: Model) -> Model:
    """The model itself, or an earlier one with the same equations, which may be compiled."""
    return _shared(_Keyed(model))


class _Keyed:
    """A model that equals any other with the same equations."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.key = _frozen(model)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self.key == other.key


@lru_cache(maxsize=128)
def _shared(keyed: _Keyed) -> Model:
    return keyed.model


def _frozen(value: Any) -> Any:
    parts: Iterable[Any]
    if is_dataclass(value):
        parts = (getattr(value, part.name) for part in fields(value))
    elif isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, tuple):
        parts = value
    else:
        return value
    return tuple(map(_frozen, parts))
