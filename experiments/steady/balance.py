"""The balance of forces in one regime, as numbers: residuals, margins and the exact Jacobian.

A steady state is z(t) = z + w (t - t_start), with a drift w that leaves the equations unchanged.
The unknowns are z, the forces f, and those rates of drift that the equations leave free. The
residuals are F - M w and G.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray

from ...core.model import TIME, Expr
from ...core.motion import Floats
from ...core.scenario import Scenario
from .drift import drift_rates
from .regimes import Declaration, Margin, Regime, check_supported

ROUNDING = 1e-12
"""A sum is zero if it is below this share of its terms."""


class Balances(dict[Regime, "Balance"]):
    """The balance of each regime, derived when first asked for. The parameters `free` may vary."""

    def __init__(self, scenario: Scenario, free: Sequence[str] = ()) -> None:
        check_supported(scenario)
        self.scenario, self.free = scenario, tuple(free)
        self._declarations: dict[str, Declaration] = {}

    def declaration(self, mode: str) -> Declaration:
        if mode not in self._declarations:
            self._declarations[mode] = Declaration(self.scenario, mode)
        return self._declarations[mode]

    def __missing__(self, regime: Regime) -> "Balance":
        return self.setdefault(regime, Balance(self.declaration(regime.mode), regime, self.free))


class Balance:
    """The equations of a regime. Unless it is `steady`, they change in time at any drift."""

    def __init__(self, declaration: Declaration, regime: Regime, free: Sequence[str]) -> None:
        self.declaration, self.regime, self.scenario = declaration, regime, declaration.scenario
        self.equations = own = declaration.equations(regime.statuses)
        self.size = len(declaration.states)
        self.free = [self.scenario.declared[name].symbol for name in free]
        values = {p.symbol: self.scenario.parameters[n] for n, p in self.scenario.declared.items()}
        self._fixed = {symbol: value for symbol, value in values.items() if symbol not in self.free}
        parts = [*own.flow, *own.constraints, *declaration.mass.values()]
        drift = drift_rates(parts, declaration.states, self._fixed)
        self.steady = drift is not None
        self.rates, speeds = drift or ([], [])
        self.unknowns = [*declaration.states, *declaration.forces, *speeds]
        self.rows = self.size + len(own.constraints)

    @property
    def description(self) -> str:
        """Such as ``pad slipping``; empty for a model with no contact, switch or second mode."""
        modes = [f"mode {self.regime.mode}"] * (len(self.declaration.kind.modes) > 1)
        return ", ".join([*modes, *self.equations.words])

    def at(self, unknowns: Floats, values: Floats) -> "State":
        """The balance at these `unknowns`, with `values` for the free parameters."""
        function, places, shape = self._table
        table = np.zeros(shape)
        table[places] = function(unknowns, values)
        return State(self, unknowns, values, table)

    def function(self, expressions: Sequence[Expr]) -> Callable[[Floats, Floats], Floats]:
        """The expressions as a function of the unknowns and the free parameters."""
        symbols = [*self.unknowns, *self.free, TIME, *self._fixed]
        safe = {symbol: sympy.Symbol(f"v{i}", real=True) for i, symbol in enumerate(symbols)}
        renamed = [sympy.S(expression).xreplace(safe) for expression in expressions]
        function = sympy.lambdify(list(safe.values()), renamed, ["scipy", "numpy"], cse=True)
        constants = np.array([self.scenario.t_start, *self._fixed.values()])

        def evaluate(unknowns: Floats, values: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return np.array(function(*unknowns, *values, *constants), dtype=float)

        return evaluate

    @cached_property
    def drift(self) -> Callable[[Floats, Floats], Floats]:
        return self.function(self.rates)

    @cached_property
    def mass(self) -> Callable[[Floats, Floats], Floats]:
        mass, size = self.declaration.mass, range(self.size)
        entries = self.function([mass.get((i, j), 0) for i in size for j in size])
        return lambda unknowns, values: entries(unknowns, values).reshape(self.size, self.size)

    @cached_property
    def _table(self) -> tuple[Callable[[Floats, Floats], Floats], Any, tuple[int, int]]:
        """For each residual and margin: its value, the size of its terms, and its derivatives."""
        own, symbols = self.equations, [*self.unknowns, *self.free, TIME]
        rows = [*own.flow, *own.constraints, *(margin.value for margin in own.margins)]
        for (i, j), mass in self.declaration.mass.items():
            rows[i] -= mass * self.rates[j]
        columns = {symbol: column for column, symbol in enumerate(symbols, start=2)}
        entries = {}
        for i, row in enumerate(rows):
            entries[i, 0], entries[i, 1] = row, _size_of_terms(row)
            entries |= {(i, columns[s]): slope for s, slope in _gradient(row, columns).items()}
        places = tuple(np.transpose(list(entries)))
        return self.function(list(entries.values())), places, (len(rows), 2 + len(symbols))


@dataclass(frozen=True, eq=False)
class State:
    """A guess at a steady state. It is one if it is `balanced` and has no margin `violated`."""

    balance: Balance
    unknowns: Floats
    values: Floats
    table: Floats

    @property
    def states(self) -> Floats:
        return self.unknowns[: self.balance.size]

    @property
    def drift(self) -> Floats:
        return self.balance.drift(self.unknowns, self.values)

    @property
    def residual(self) -> Floats:
        return self.table[: self.balance.rows, 0]

    @property
    def jacobian(self) -> Floats:
        """Of the residual, by the unknowns and then the free parameters."""
        return self.table[: self.balance.rows, 2:-1]

    @property
    def margins(self) -> Floats:
        return self.table[self.balance.rows :, 0]

    @property
    def margin_jacobian(self) -> Floats:
        return self.table[self.balance.rows :, 2:-1]

    @cached_property
    def sizes(self) -> Floats:
        """Of the terms in each residual and margin, against which its rounding is judged."""
        arguments = np.abs(np.append(self.unknowns, self.values))
        return np.asarray(self.table[:, 1] + np.abs(np.nan_to_num(self.table[:, 2:-1])) @ arguments)

    @property
    def finite(self) -> bool:
        return bool(np.isfinite(self.table[: self.balance.rows, :-1]).all())

    @property
    def balanced(self) -> bool:
        return self.finite and bool(self._is_zero[: self.balance.rows].all())

    @cached_property
    def violated(self) -> list[Margin]:
        """The margins that are negative, or that the drift will use up."""
        balance, slopes = self.balance, self.table[self.balance.rows :, 2:]
        terms = np.column_stack([slopes[:, : balance.size] * self.drift, slopes[:, -1]])
        shrinking = terms.sum(axis=1) < -ROUNDING * np.abs(terms).sum(axis=1)
        signs = np.where(self._is_zero[balance.rows :], 0, np.sign(self.margins))
        return [
            margin
            for margin, sign, shrinks in zip(
                balance.equations.margins, signs, shrinking, strict=True
            )
            if shrinks or not (sign > 0 if margin.strict else sign >= 0)
        ]

    @property
    def _is_zero(self) -> NDArray[np.bool_]:
        return np.abs(self.table[:, 0]) <= ROUNDING * self.sizes


def _size_of_terms(expression: Expr) -> Expr:
    if expression.is_Add or expression.is_Mul:
        return expression.func(*map(_size_of_terms, expression.args))
    return sympy.Abs(expression, evaluate=expression.is_Number)


def _gradient(expression: Expr, symbols: Mapping[Any, int]) -> dict[Any, Expr]:
    """The derivatives between corners and jumps, where every step function is level."""
    plain = expression.replace(sympy.Mod, lambda a, b: a - b * sympy.floor(a / b))
    plain = plain.replace(sympy.Abs, lambda a: a * sympy.sign(a))
    steps = plain.atoms(sympy.floor, sympy.ceiling, sympy.sign)
    held = {step: sympy.Dummy(real=True) for step in steps}
    plain, released = plain.xreplace(held), {dummy: step for step, dummy in held.items()}
    own = sorted(plain.free_symbols & symbols.keys(), key=symbols.__getitem__)
    return {symbol: plain.diff(symbol).xreplace(released) for symbol in own}
