"""Calling a function once for each way through its branches, and joining what it returns."""

import dis
import inspect
import linecache
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any

import numpy as np
import sympy

from ...core.errors import ScenarioError
from ...core.model import Expr
from .memory import is_users
from .substitutes import substitute_in, substitute_in_cell
from .values import TAPE, Tape, Untraceable, boxed, expression

MAX_PATHS = 1024

HAS_MEMORY = "it changes from call to call; keep random numbers and memory out of it"


@dataclass(frozen=True)
class _Path:
    decisions: Sequence[tuple[Expr, bool]]
    values: Sequence[Expr] | Exception

    @property
    def answers(self) -> tuple[bool, ...]:
        return tuple(answer for _, answer in self.decisions)


def place_of(function: Any) -> str:
    """A function's name and where it is defined, for messages."""
    code = getattr(function, "__code__", None)
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name} ({code.co_filename}, line {code.co_firstlineno})" if code else name


def trace(function: Any, call: Callable[[Any], Any], tape: Tape) -> list[Expr]:
    """What ``call(function)`` returns, as a flat list of expressions.

    Meanwhile the modules that define it and its helpers see substitutes for math and NumPy.
    """
    with ExitStack() as undo:
        undo.callback(TAPE.reset, TAPE.set(tape))
        own = inspect.unwrap(getattr(function, "py_func", function))  # numba's keeps its source
        for cell in getattr(own, "__closure__", None) or ():
            substitute_in_cell(cell, undo)
        modules = [own.__globals__] if hasattr(own, "__globals__") else []
        prepared: list[dict[str, Any]] = []
        while True:
            for names in modules:
                substitute_in(names, undo)
            prepared += modules
            try:
                values = _joined(
                    _paths(partial(call, getattr(function, "py_func", function)), tape), 0
                )
                if isinstance(values, Exception):
                    raise values
                return list(values)
            except Exception as error:
                frames = [f for f in traceback.walk_tb(error.__traceback__) if _is_users(f[0])]
                # A helper in another module is found by its failing.
                found = {id(frame.f_globals): frame.f_globals for frame, _ in frames}
                modules = [names for key, names in found.items() if key not in map(id, prepared)]
                if not modules:
                    raise _refusal(function, error, frames) from error


def _paths(call: Callable[[], Any], tape: Tape) -> list[_Path]:
    paths: list[_Path] = []
    waiting: list[tuple[bool, ...]] = [()]
    while waiting:
        if len(paths) == MAX_PATHS:
            raise Untraceable(f"it has over {MAX_PATHS} ways through its ifs; use np.where")
        paths.append(_path(call, tape, waiting.pop()))
        taken = paths[-1].answers
        waiting += [(*taken[:depth], False) for depth in range(len(tape.forced), len(taken))]
    for path in reversed(paths):  # for chance, and for memory that cannot be watched
        again = _path(call, tape, path.answers)
        is_same = isinstance(path.values, Exception) or again.values == path.values
        if not is_same or again.decisions != path.decisions:
            raise Untraceable(HAS_MEMORY)
    return paths


def _path(call: Callable[[], Any], tape: Tape, answers: tuple[bool, ...]) -> _Path:
    """One call, whose first conditions get the given `answers`."""
    tape.decisions, tape.forced, tape.fault = {}, answers, None
    values: list[Expr] | Exception
    try:
        with np.errstate(all="ignore"):
            values = [expression(value) for value in boxed(call()).flat]
    except Exception as error:
        if not _is_deliberate(error):
            raise
        values = error
    if tape.fault:
        raise tape.fault
    return _Path([*tape.decisions.items()], values)


def _joined(paths: Sequence[_Path], depth: int) -> Sequence[Expr] | Exception:
    """The values of paths that share their first decisions, as choices between them."""
    if len(paths) == 1:
        return paths[0].values
    test = paths[0].decisions[depth][0]
    if any(len(path.decisions) <= depth or path.decisions[depth][0] != test for path in paths):
        raise Untraceable(HAS_MEMORY)
    yes, no = (
        _joined([path for path in paths if path.decisions[depth][1] is truth], depth + 1)
        for truth in (True, False)
    )
    # Where the function raises an error, the formula has no value, and a run stops.
    if isinstance(yes, Exception):
        return yes if isinstance(no, Exception) else [sympy.Piecewise((b, ~test)) for b in no]
    if isinstance(no, Exception):
        return [sympy.Piecewise((a, test)) for a in yes]
    if len(yes) != len(no):
        raise Untraceable(f"it returns {len(yes)} values in one branch and {len(no)} in another")
    return [_choice(test, a, b) for a, b in zip(yes, no, strict=True)]


def _choice(test: Expr, yes: Expr, no: Expr) -> Expr:
    """Terms that both branches have stay outside the choice, so that independent ifs add up."""
    shared = sympy.Add(*set(sympy.Add.make_args(yes)) & set(sympy.Add.make_args(no)))
    return yes if yes == no else shared + sympy.Piecewise((yes - shared, test), (no - shared, True))


def _is_users(frame: FrameType) -> bool:
    return is_users(frame.f_globals.get("__name__"))


def _is_deliberate(error: Exception) -> bool:
    """Whether the user's own ``raise`` or ``assert`` is its source."""
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    return _is_users(frame) and dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS"


def _refusal(
    function: Any, error: BaseException, frames: Sequence[tuple[FrameType, int]]
) -> ScenarioError:
    place = place_of(function)
    if frames:
        code, line = frames[-1][0].f_code, frames[-1][1]
        text = linecache.getline(code.co_filename, line).strip()
        place = f"{code.co_filename}, line {line}" + f", `{text}`," * bool(text)
    error = error.__cause__ if isinstance(error.__cause__, Untraceable) else error
    cause = str(error).rstrip(".")
    if not isinstance(error, Untraceable):
        cause = (
            f"with symbols for numbers it raises {type(error).__name__}: {cause}; use operators, "
            "if, the functions of numpy and math, and np.interp for data"
        )
    return ScenarioError(f"{place} cannot be traced: {cause}.")
