"""Entries of a scenario file that may be a number or an expression of the parameters."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import Annotated, Any, TypeAlias

import sympy
from pydantic import AfterValidator, PlainValidator

from ...core.errors import ScenarioError
from ...core.expressions import number, parse
from ...core.model import TIME, Expr, Parameter, Symbol
from ...core.tables import brief


def formula(value: Any) -> float | str:
    """`value`, if it is a finite number or text."""
    if isinstance(value, str):
        return value
    numeric = isinstance(value, int | float) and not isinstance(value, bool)
    if numeric and abs(value) < 1e308 and isfinite(value):
        return float(value)
    raise ValueError(
        f"{brief(value)} will not do; give a finite number or an expression in quotes."
    )


def _named(tables: Mapping[str, Any]) -> Mapping[str, Any]:
    for name in tables:
        if not name.replace("-", "").replace("_", "").isalnum():
            raise ValueError(f"{brief(name)} cannot be a name; use letters, digits, - and _.")
    return tables


Formula: TypeAlias = Annotated[float | str, PlainValidator(formula)]
Formulas: TypeAlias = tuple[Formula, ...]

NAMED = AfterValidator(_named)
"""Marks a table whose keys name bodies or events, and so become part of ``ball.x``."""


def symbols(names: str) -> tuple[Symbol, ...]:
    """Real symbols, from names parted by spaces."""
    return tuple(sympy.Symbol(name, real=True) for name in names.split())


def exact(value: Expr) -> Expr:
    """A number or an expression as SymPy, for use in a flow."""
    return number(value) if isinstance(value, int | float) else value


class _Matrix(sympy.ImmutableMatrix):  # type: ignore[misc]
    """SymPy's own product asks of every entry whether it is finite, which takes most of the time
    of deriving a model."""

    _op_priority = sympy.ImmutableMatrix._op_priority + 1

    def _eval_matrix_mul(self, other: Expr) -> Expr:
        return _product(self, other)

    def _eval_matrix_rmul(self, other: Expr) -> Expr:
        return _product(other, self)


def _product(left: Expr, right: Expr) -> Expr:
    def entry(row: list[Expr], column: list[Expr]) -> Expr:
        return sympy.Add(*(a * b for a, b in zip(row, column, strict=True) if a != 0 and b != 0))

    columns = right.T.tolist()
    entries = [entry(row, column) for row in left.tolist() for column in columns]
    return _Matrix(left.rows, right.cols, entries)


def vector(values: Iterable[Expr]) -> Expr:
    """A column that can be part of a cache's key."""
    return _Matrix([exact(value) for value in values])


def components(left: Iterable[Symbol], right: Iterable[Expr]) -> dict[Symbol, Expr]:
    """A vector equation as one assignment for each component."""
    return dict(zip(left, right, strict=True))


def named(left: Iterable[Symbol], right: Iterable[Expr]) -> dict[str, Expr]:
    """Like `components`, by name, as a body's initial values are given."""
    return {symbol.name: value for symbol, value in zip(left, right, strict=True)}


def selected(slot: Symbol, options: Sequence[Expr]) -> Expr:
    """Option number `slot`. With `slot` in memory, bodies that differ in a formula share a kind."""
    earlier = [(option, slot < place + 0.5) for place, option in enumerate(options[:-1])]
    return sympy.Piecewise(*earlier, (options[-1], True))


class Scope:
    """Reads the formulas of one scenario, and gathers what they require of its parameters.

    Parameters
    ----------
    parameters
        The model's own.
    constants
        The ``[constants]`` table, which declares further parameters.
    taken
        The model's other symbols, whose names no constant may have.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        constants: Mapping[str, float],
        taken: Iterable[Symbol],
    ) -> None:
        own = {parameter.name for parameter in parameters}
        reserved = {TIME.name, "pi", *(symbol.name for symbol in taken)}
        for name in constants:
            if name in own:
                raise ScenarioError(f"constants.{name} is built in; set it under [parameters].")
            if name in reserved or not name.isidentifier():
                raise ScenarioError(f"constants.{name} is taken or not a name; choose another.")
        self.parameters = (*parameters, *(Parameter(*item) for item in constants.items()))
        self._symbols = {parameter.name: parameter.symbol for parameter in self.parameters}
        self._requirements: dict[Expr, str] = {}

    @property
    def requirements(self) -> tuple[tuple[Expr, str], ...]:
        return tuple(self._requirements.items())

    def require(self, condition: Expr, complaint: str) -> None:
        """Refuse now if `condition` is false, and later for parameters that make it so."""
        if condition in (False, sympy.false):
            raise ScenarioError(complaint)
        if condition not in (True, sympy.true):
            self._requirements.setdefault(condition, complaint)

    def constant(self, given: float | str, place: str) -> Expr:
        """A float, or an expression of the parameters."""
        if not isinstance(given, str):
            return given
        value = _parsed(given, self._symbols, place)
        if value.has(TIME):
            raise ScenarioError(f"{place} = {brief(given)}: it cannot change with time; remove t.")
        return float(value) if value.is_number else value

    def positive(self, given: float | str, place: str) -> Expr:
        value = self.constant(given, place)
        self.require(value > 0, f"{place} is {brief(given)}; it must be above 0.")
        return value

    def non_negative(self, given: float | str, place: str) -> Expr:
        value = self.constant(given, place)
        self.require(value >= 0, f"{place} is {brief(given)}; it must be at least 0.")
        return value

    def constants(self, given: Formulas | None, size: int, place: str) -> tuple[Expr, ...]:
        """A constant vector; zero if not given."""
        return tuple(self.constant(entry, place) for entry in _sized(given, size, place))

    def varying(self, given: float | str, names: Mapping[str, Expr], place: str) -> Expr:
        """An expression of the parameters, of time and of `names`."""
        return _parsed(given, {**names, **self._symbols}, place)

    def field(
        self, given: Formulas | None, size: int, names: Mapping[str, Expr], place: str
    ) -> Expr:
        """A vector like `varying`; zero if not given."""
        return vector(self.varying(entry, names, place) for entry in _sized(given, size, place))

    def nominal(self, value: Expr) -> float:
        """`value` with every parameter at its default."""
        if isinstance(value, float):
            return value
        result = value.xreplace({p.symbol: number(p.default) for p in self.parameters})
        if not result.is_real:
            raise ScenarioError(f"{value} has no real value; check the constants in it.")
        return float(result)


def _parsed(given: float | str, names: Mapping[str, Expr], place: str) -> Expr:
    """Like `parse`. Users expect to declare a name under [parameters], as their equations do."""
    try:
        return parse(given, names, place=place)
    except ScenarioError as error:
        if " is not defined." not in str(error):
            raise
        raise ScenarioError(f"{error} A parameter of your own goes under [constants].") from None


def _sized(given: Formulas | None, size: int, place: str) -> Formulas:
    if given is None:
        return (0.0,) * size
    if len(given) != size:
        raise ScenarioError(f"{place} has {len(given)} component(s); give {size}.")
    return given
