"""Digests of code, by which a stored sweep is told from one that other code would compute."""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

_LAYERS = ("core", "models", "solvers", "audit", "storage", "experiments")
"""The folders whose code a sweep's rows depend on."""


@cache
def own_code() -> str:
    """Of this package's source, which may change while its version does not."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for layer in _LAYERS:
        for file in sorted((root / layer).rglob("*.py"), key=lambda path: path.parts):
            digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()


def users_code(*parts: Any) -> str:
    """Of solver classes and functions: their instructions, and the numbers that those read."""
    return hashlib.sha256(repr([*_contents(parts, set())]).encode()).hexdigest()


def _contents(part: Any, seen: set[int]) -> Iterator[Any]:
    """What is the same in every process for the same code, so no address."""
    if isinstance(part, str | bytes | int | float | complex | np.ndarray | np.generic):
        yield np.asarray(part).tolist()
    elif isinstance(part, tuple | list | dict):
        for item in part.items() if isinstance(part, dict) else part:
            yield from _contents(item, seen)
    elif isinstance(part, CodeType):
        yield from _contents((part.co_code, part.co_consts, part.co_names), seen)
    elif isinstance(part, FunctionType | type) and id(part) not in seen:
        seen.add(id(part))
        yield part.__qualname__
        if isinstance(part, FunctionType):
            named = [part.__globals__.get(name) for name in part.__code__.co_names]
            # Libraries are known by their versions.
            own = [x for x in named if getattr(x, "__module__", part.__module__) == part.__module__]
            held = [cell.cell_contents for cell in part.__closure__ or ()]
            defaults = (part.__defaults__, part.__kwdefaults__)
            yield from _contents((part.__code__, defaults, held, own), seen)
        else:
            members = {k: getattr(v, "__func__", v) for k, v in vars(part).items()}
            members.pop("__firstlineno__", None)
            yield from _contents((members, part.__bases__), seen)
