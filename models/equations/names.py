"""What the names in a user's expressions stand for."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

from ...core.errors import ScenarioError
from ...core.model import Expr

MAX_TERMS = 20_000
"""In one formula, once the names in it are written out."""


class Names(Mapping[str, Expr]):
    """Symbols, and formulas that are read when first used, so that they may come in any order."""

    def __init__(
        self, symbols: Mapping[str, Expr], formulas: Mapping[str, Callable[[], Expr]]
    ) -> None:
        self._known, self._formulas = dict(symbols), formulas
        self._names = dict.fromkeys([*symbols, *formulas])
        self._reading: list[str] = []

    def __getitem__(self, name: str) -> Expr:
        if name not in self._known:
            self._known[name] = self._read(name, self._formulas[name])
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def expanded(self, expr: Expr) -> Expr:
        """`expr` with the formulas in it written out."""
        used = sorted((s for s in expr.free_symbols if s.name in self._formulas), key=str)
        return expr.xreplace({symbol: self[symbol.name] for symbol in used}) if used else expr

    def _read(self, name: str, formula: Callable[[], Expr]) -> Expr:
        if name in self._reading:
            circle = " needs ".join([*self._reading[self._reading.index(name) :], name])
            raise ScenarioError(
                f"{circle}; solve that circle by hand, or make one of them a state."
            )
        self._reading.append(name)
        try:
            return formula()
        finally:
            self._reading.pop()


def limited(expr: Expr, place: str) -> Expr:
    """`expr`, unless formulas that use each other have made it grow beyond use."""
    if _terms(expr) > MAX_TERMS:
        raise ScenarioError(f"written out, {place} has over {MAX_TERMS:,} terms; shorten it.")
    return expr


@lru_cache(maxsize=MAX_TERMS)
def _terms(expr: Expr) -> int:
    return 1 + sum(map(_terms, expr.args))
