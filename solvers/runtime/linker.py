"""Fills the kernel's tables with the addresses of generated functions, once those are compiled."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..codegen.llvm import Module
from ..codegen.native import Library
from ..codegen.scope import Code
from ..kernel import tables
from .library import Arena, assign


class Linker:
    """Owns one model's functions, the memory of its tables, and their labels.

    Attributes
    ----------
    labels, events
        The name of every mode, transition and event of a contact; and those that are recorded.
    work
        The most that any formula needs of a work array.
    """

    def __init__(self, directions: int) -> None:
        self.arena, self.module = Arena(), Module(directions)
        self.labels: tuple[str, ...] = ()
        self.events: set[str] = set()
        self.work = 0
        self._unlinked: list[tuple[Any, str, str]] = []

    def label(self, name: str, *, event: bool = True) -> int:
        self.labels += (name,)
        if event:
            self.events.add(name)
        return len(self.labels) - 1

    def point(self, struct: Any, **functions: str | None) -> None:
        """Give a structure the addresses of functions, at `link`."""
        self._unlinked += [(struct, field, name) for field, name in functions.items() if name]

    def formula(self, code: Code) -> Any:
        self.work = max(self.work, code.work)
        formula = self.arena.new(
            tables.Formula,
            polynomial_degree=code.polynomial_degree,
            degree=code.degree,
            loaded=code.loaded,
            stateless=code.stateless,
        )
        self.point(formula, values=code.values, term=code.term, polynomial=code.polynomial)
        return formula

    def ints(self, values: Iterable[int]) -> Any:
        return self.arena.keep(np.array(list(values), dtype=np.int64))

    def link(self) -> None:
        library = self.compiled(self.module.text())
        for struct, field, name in self._unlinked:
            assign(struct, **{field: library.address(name)})
        self._unlinked.clear()

    def compiled(self, text: str) -> Library:
        library = Library(text, lambda: text)
        self.arena.keep(library)
        return library
