"""Fills the kernel's tables with the addresses of generated functions, once those are compiled.

A long model starts on plain code, which is quick to compile, and changes to optimised code once the
work warrants that. Both give the same bits, so the change may come in the middle of a run.
"""

import threading
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ..codegen.llvm import Module
from ..codegen.native import Effort, Library
from ..codegen.scope import Code
from ..kernel import tables
from .library import Arena, assign

SHORT = 2000
"""So many lines of LLVM text are optimised at once, in about a tenth of a second."""

LONG = 20_000
"""Beyond so many, all of LLVM's passes would take seconds, and gain about 1%."""

SECONDS_PER_LINE = 1e-5
"""Plain code may run for about as long as it took to compile."""


class Linker:
    """Owns one model's functions, the memory of its tables, and their labels.

    Attributes
    ----------
    labels, events
        The name of every mode, transition and event of a contact; and those that are recorded.
    work
        The most that any formula needs of a work array.
    optimised
        Whether the tables point to optimised code.
    """

    def __init__(self, directions: int) -> None:
        self.arena, self.module = Arena(), Module(directions)
        self.labels: tuple[str, ...] = ()
        self.events: set[str] = set()
        self.work = 0
        self.optimised = self._linked = False
        self._pointers: list[tuple[Any, str, str]] = []
        self._runs: set[Hashable] = set()
        self._seconds_left = 0.0
        self._lock = threading.Lock()

    def label(self, name: str, *, event: bool = True) -> int:
        self.labels += (name,)
        if event:
            self.events.add(name)
        return len(self.labels) - 1

    def point(self, struct: Any, **functions: str | None) -> None:
        """Give a structure the addresses of functions, at `link`."""
        self._pointers += [(struct, field, name) for field, name in functions.items() if name]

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
        """Compile the functions, unless that has been done."""
        with self._lock:
            if not self._linked:
                text = self.module.text()
                lines = text.count("\n")
                self._seconds_left = SECONDS_PER_LINE * lines
                self._point_to(self.compiled(text, Effort.PLAIN if lines > SHORT else Effort.FULL))

    def optimise(self) -> None:
        with self._lock:
            if not self.optimised:
                text = self.module.text()
                effort = Effort.LIGHT if text.count("\n") > LONG else Effort.FULL
                self._point_to(self.compiled(text, effort))

    def begin_run(self, method: Hashable) -> None:
        """A second run by one method is taken for the start of many; a check uses another."""
        if method in self._runs:
            self.optimise()
        self._runs.add(method)

    def count_time(self, seconds: float) -> None:
        """Note time spent in the kernel, by a run that goes on."""
        self._seconds_left -= seconds
        if self._seconds_left < 0:
            self.optimise()

    def compiled(self, text: str, effort: Effort = Effort.FULL) -> Library:
        library = Library(text, lambda: text, effort=effort)
        self.arena.keep(library)
        return library

    def _point_to(self, library: Library) -> None:
        for struct, field, name in self._pointers:
            assign(struct, **{field: library.address(name)})
        self.optimised, self._linked = library.optimised, True
